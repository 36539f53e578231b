#pragma once

#include "strew/device.h"
#include "strew/dtype.h"
#include "strew/layout.h"

namespace strew {

/// Borrowed memory that operators read: a layout with an address, a dtype and a device.
///
/// `data` points at the element whose coordinates are all zero. On the CPU it must be aligned as
/// the dtype's real part is; on a GPU, to the whole element.
class ConstView : public Layout {
 public:
  ConstView(const void* data, DType dtype, const Layout& layout, Device device = {},
            bool conjugate = false)
      : Layout(layout), data_(data), dtype_(dtype), device_(device), conjugate_(conjugate) {}

  const void* data() const { return data_; }
  DType dtype() const { return dtype_; }
  Device device() const { return device_; }
  const Layout& layout() const { return *this; }
  /// Whether the values are the conjugates of what memory holds. Real and opaque dtypes ignore it.
  bool is_conjugate() const { return conjugate_; }

 private:
  const void* data_;
  DType dtype_;
  Device device_;
  bool conjugate_;
};

/// Borrowed memory that operators may also write.
class View : public ConstView {
 public:
  View(void* data, DType dtype, const Layout& layout, Device device = {}, bool conjugate = false)
      : ConstView(data, dtype, layout, device, conjugate) {}

  void* data() const { return const_cast<void*>(ConstView::data()); }
};

}  // namespace strew
