// What a backend does with plans. Arguments have been checked by then, and nothing is empty.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "core/fail.h"
#include "plan/copy.h"
#include "plan/group.h"
#include "plan/softmax.h"
#include "strew/detail/host.h"

namespace strew {

/// Memory for the work that one call queues, from the stream's allocator or else from `fallback`.
class Scratch {
 public:
  Scratch(int64_t bytes, const Stream& stream, Allocator& fallback)
      : stream_(stream),
        allocator_(stream.allocator() != nullptr ? *stream.allocator() : fallback),
        memory_(bytes == 0 ? nullptr : allocator_.allocate(bytes, stream)) {
    if (bytes != 0 && memory_ == nullptr) {
      fail<MemoryError>("out of memory on {}: no room for {} bytes of scratch", stream.device(),
                        bytes);
    }
  }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() {
    if (memory_ != nullptr) allocator_.deallocate(memory_, stream_);
  }

  /// Null for 0 bytes.
  template <typename T = std::byte>
  T* data() const {
    return static_cast<T*>(memory_);
  }

 private:
  const Stream& stream_;
  Allocator& allocator_;
  void* memory_;
};

/// Gives a scatter's table its first values. A backend calls it once it holds all its scratch, so
/// that running out of memory leaves the table untouched.
using Start = std::function<void()>;

enum class Toward : uint8_t { Host, Device };

/// A backend is its own default source of scratch.
class Backend : public Allocator {
 public:
  virtual detail::BackendStatus status() = 0;
  virtual int device_count() = 0;
  virtual std::string describe(Device device) = 0;
  /// Whether the device computes in float64. Every device can move it.
  virtual bool has_float64(Device /*device*/) { return true; }

  /// Storage that any stream may use. Null if there is no room.
  virtual std::shared_ptr<void> create_storage(Device device, size_t bytes) = 0;
  /// Owns the new stream's native handle.
  virtual std::shared_ptr<void> create_stream(Device device) = 0;

  /// These three throw the `IndexError` that a device has recorded.
  virtual void synchronize() = 0;
  virtual void synchronize(const Stream& stream) = 0;
  virtual void raise_bad_index(const Stream& stream) = 0;

  /// Queues a copy of bytes, from the host or to it. Pointers alone do not tell which, since a
  /// device's addresses may be the host's too.
  virtual void transfer(void* dst, const void* src, size_t bytes, Toward toward,
                        const Stream& stream) = 0;

  virtual void copy(const CopyPlan& plan, const Stream& stream) = 0;
  virtual void fill(const FillPlan& plan, const Stream& stream) = 0;
  virtual void gather(const IndexPlan& plan, const Stream& stream) = 0;
  /// Also serves bincount, whose index may have any integer dtype.
  virtual void scatter(const ScatterPlan& plan, const Start& start, const Stream& stream) = 0;
  /// The same for one lane, except that a bad index is no error. If there is any, it leaves the
  /// table unspecified and returns what `largest` would. Waits for the stream.
  virtual std::optional<int64_t> try_scatter(const ScatterPlan& plan, const Start& start,
                                             const Stream& stream) = 0;
  virtual void group(const GroupPlan& plan, const Stream& stream) = 0;
  virtual void reduce(const ReductionPlan& plan, const Stream& stream) = 0;
  virtual void dot(const DotPlan& plan, const Stream& stream) = 0;
  virtual void softmax(const SoftmaxPlan& plan, const Stream& stream) = 0;
  virtual void softmax_groups(const GroupSoftmaxPlan& plan, const Stream& stream) = 0;
  /// The largest of the integers in `list`, a walk of one axis and operand, with negative ones
  /// counting as larger than any other. Waits for the stream.
  virtual int64_t largest(const Walk& list, const Stream& stream) = 0;
};

}  // namespace strew
