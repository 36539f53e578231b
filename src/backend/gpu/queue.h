// All that a family's host code sees of a GPU. Tests stand in a queue that only records.
#pragma once

#include "backend/gpu/kernels/bad_index.h"
#include "backend/gpu/launch.h"
#include "backend/gpu/limits.h"
#include "backend/runtime.h"

namespace strew::gpu {

class Strategies;

/// One stream of one GPU, for the length of one call.
class Queue {
 public:
  Queue(const Limits& limits, const Strategies& strategies)
      : limits_(limits), strategies_(strategies) {}
  Queue(const Queue&) = delete;
  Queue& operator=(const Queue&) = delete;
  virtual ~Queue() = default;

  const Limits& limits() const { return limits_; }
  const Strategies& strategies() const { return strategies_; }

  /// Queues blocks that see all that earlier launches wrote.
  virtual void launch(const Launch& launch) = 0;
  /// The same for blocks that must run at once. False, with nothing queued, if the stream's
  /// multiprocessors cannot hold them.
  virtual bool try_launch(const Launch& /*launch*/) { return false; }
  /// These two queue the driver's own memcpy and memset. False if a kernel does as well.
  virtual bool copy_bytes(void* /*dst*/, const void* /*src*/, size_t /*bytes*/) { return false; }
  virtual bool set_bytes(void* /*dst*/, uint8_t /*value*/, size_t /*bytes*/) { return false; }
  virtual Scratch scratch(int64_t bytes) = 0;
  /// For a call that can do without. Null if there is no room, or if a graph would keep it for
  /// good.
  Scratch spare_scratch(int64_t bytes) try {
    return scratch(bytes == 0 || is_capturing() ? 0 : bytes);
  } catch (const MemoryError&) {
    return scratch(0);
  }

  /// Whether work goes into a graph, and so cannot be waited for.
  virtual bool is_capturing() const { return false; }
  /// Waits for the stream, and then throws any `IndexError` that is due to its caller.
  virtual void wait(Whose whose) = 0;
  /// Copies, and then waits as above for anyone's error.
  virtual void download(void* host, const void* device, size_t bytes) = 0;

  /// The device's address of the record that belongs to the stream's caller.
  virtual kernels::BadIndex* open_record() = 0;
  /// Call it before any launch that follows an index. With an `op`, errors name that.
  void report_to(kernels::BadIndex* record, const char* op = nullptr) {
    record_ = record;
    op_ = op;
  }
  kernels::BadIndex* record() const { return record_; }
  /// The operator to name for a plan of `op`.
  const char* blamed(const char* op) const { return op_ != nullptr ? op_ : op; }

 private:
  const Limits& limits_;
  const Strategies& strategies_;
  kernels::BadIndex* record_ = nullptr;
  const char* op_ = nullptr;
};

}  // namespace strew::gpu
