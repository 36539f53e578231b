// What a device is, apart from what it computes: memory, streams and transfers.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/fail.h"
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

enum class Toward : uint8_t { Host, Device };

/// Whose errors a caller gets. Starting a call brings only its own. A value that reaches the host
/// brings anyone's, since another thread may have made the tensor.
enum class Whose : uint8_t { Own, Any };

/// All the devices of one kind. A runtime is its own default source of scratch.
class Runtime : public Allocator {
 public:
  virtual detail::BackendStatus status() = 0;
  /// Those that strew can use.
  virtual std::vector<Device> devices() = 0;
  virtual std::string describe(Device device) = 0;
  /// Whether the device computes in float64. Every device can move it.
  virtual bool has_float64(Device /*device*/) { return true; }

  /// Storage that any stream may use. Null if there is no room.
  virtual std::shared_ptr<void> create_storage(Device device, size_t bytes) = 0;
  /// Owns the new stream's native handle.
  virtual std::shared_ptr<void> create_stream(Device device) = 0;

  /// These two then throw any thread's `IndexError`.
  virtual void synchronize() = 0;
  virtual void synchronize(const Stream& stream) = 0;
  /// Waits only if there is an error to throw.
  virtual void raise_bad_index(const Stream& stream, Whose whose) = 0;
  /// As `detail::assert_no_bad_index`. A device that cannot assert waits.
  virtual void assert_no_bad_index(const Stream& stream) { synchronize(stream); }

  /// Queues a copy of bytes, from the host or to it. Pointers alone do not tell which, since a
  /// device's addresses may be the host's too.
  virtual void transfer(void* dst, const void* src, size_t bytes, Toward toward,
                        const Stream& stream) = 0;
};

}  // namespace strew
