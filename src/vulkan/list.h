#pragma once

#include "vulkan/index_args.h"

namespace strew::vulkan {

/// One launch's worth of a list, as kernels/list.glsl streams through it.
class List {
 public:
  /// `walk` has one axis. Operand `kValues` is read only if it is `weighted`.
  List(const Walk& walk, bool weighted, int64_t windows, const Limits& limits);

  int64_t workgroups() const { return shares_ * windows_; }
  /// The entries that each one takes.
  int64_t share() const { return ceil_div(walk_.count(), shares_); }

  /// `first` and `second` are the kernel's constants beyond the list's.
  void launch(const char* name, Variant variant, Constant first, Constant second,
              kernels::ListArgs args, Queue& queue) const;

 private:
  const Walk& walk_;
  bool weighted_;
  int64_t windows_;
  int count_;
  int64_t head_;
  int64_t packs_;
  int64_t rounds_;
  int64_t shares_;
};

}  // namespace strew::vulkan
