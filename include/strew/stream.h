#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "strew/detail/caller.h"
#include "strew/device.h"

namespace strew {

class Stream;

/// A source of scratch memory, so that a host can lend its own pool.
class STREW_API Allocator {
 public:
  virtual ~Allocator() = default;

  /// Memory on the stream's device, aligned to 16 bytes, for work queued on `stream` from now on.
  /// Returns null if there is none.
  virtual void* allocate(size_t bytes, const Stream& stream) = 0;
  /// Takes the memory back. Work already queued on `stream` may still be using it.
  virtual void deallocate(void* memory, const Stream& stream) noexcept = 0;
};

/// A source of CPU threads, so that a host can lend its own pool.
class STREW_API Executor {
 public:
  using Task = void (*)(void* context, int task) noexcept;

  virtual ~Executor() = default;

  /// How many tasks can run at once.
  virtual int concurrency() const = 0;
  /// Calls `task(context, i)` for each i in [0, count), in any order and on any threads, and
  /// returns when all are done. Tasks never wait for one another.
  virtual void run(int count, Task task, void* context) = 0;
};

/// An ordered queue of work on one device. Work on the CPU is done when the call returns.
/// Copies of a stream name the same queue, and any thread may use one.
class STREW_API Stream {
 public:
  /// The CPU.
  Stream() = default;
  /// Borrows a native stream, a `cudaStream_t`. Null is the default stream: that of the thread's
  /// current context if it is on the device, as for the CUDA runtime, or else the primary
  /// context's. A Vulkan device has only that one.
  explicit Stream(Device device, void* handle = nullptr) : device_(device), handle_(handle) {}

  /// A new queue that runs independently of the default stream, and lives as long as its copies.
  /// On a Vulkan device, all streams share one order.
  static Stream create(Device device);

  /// The same queue with lent scratch memory or threads. The lender must outlive the calls.
  Stream with(Allocator& allocator) const {
    Stream stream = *this;
    stream.allocator_ = &allocator;
    return stream;
  }
  Stream with(Executor& executor) const {
    Stream stream = *this;
    stream.executor_ = &executor;
    return stream;
  }
  Stream with(detail::Caller caller) const {
    Stream stream = *this;
    stream.caller_ = caller;
    return stream;
  }

  Device device() const { return device_; }
  void* handle() const { return handle_; }
  /// What was lent, or null.
  Allocator* allocator() const { return allocator_; }
  Executor* executor() const { return executor_; }
  detail::Caller caller() const { return caller_; }

  /// Waits for the queued work, then throws any `IndexError` that is due to this thread.
  void synchronize() const;

 private:
  Device device_;
  void* handle_ = nullptr;
  Allocator* allocator_ = nullptr;
  Executor* executor_ = nullptr;
  detail::Caller caller_;
  std::shared_ptr<void> owner_;
};

}  // namespace strew
