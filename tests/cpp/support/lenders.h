// Scratch and threads that tell a test what was asked of them.
#pragma once

#include <algorithm>
#include <thread>
#include <vector>

#include "strew/strew.h"

namespace strew::test {

// Lends up to `limit` bytes at a time, and remembers the largest loan.
class Lender : public Allocator {
 public:
  explicit Lender(size_t limit) : limit_(limit) {}

  void* allocate(size_t bytes, const Stream& stream) override {
    if (bytes > limit_ - lent_) return nullptr;
    lent_ += bytes;
    largest = std::max(largest, bytes);
    ++outstanding;
    return loans_
        .emplace_back(
            Tensor::allocate({static_cast<int64_t>(bytes)}, DType::UInt8, stream.device()))
        .data();
  }
  void deallocate(void* memory, const Stream& /*stream*/) noexcept override {
    lent_ -= std::ranges::find(loans_, memory, &Tensor::data)->count();
    --outstanding;
  }

  size_t largest = 0;
  int outstanding = 0;

 private:
  size_t limit_;
  size_t lent_ = 0;
  std::vector<Tensor> loans_;
};

// Claims any number of threads, but runs the tasks on one, from the last to the first.
class Backwards : public Executor {
 public:
  explicit Backwards(int threads) : threads_(threads) {}

  int concurrency() const override { return threads_; }
  void run(int count, Task task, void* context) override {
    tasks += count;
    while (count-- > 0) task(context, count);
  }

  int tasks = 0;

 private:
  int threads_;
};

// Starts a thread for each task, which a race detector can follow, unlike a prebuilt pool.
class NewThreads : public Executor {
 public:
  int concurrency() const override { return 5; }
  void run(int count, Task task, void* context) override {
    std::vector<std::thread> threads;
    for (int i = 1; i < count; ++i) threads.emplace_back(task, context, i);
    task(context, 0);
    for (std::thread& thread : threads) thread.join();
  }
};

/// If set, the threads of every test's stream.
inline Executor* suite_threads = nullptr;

inline Stream new_stream(Device device) {
  const Stream stream = Stream::create(device);
  return suite_threads != nullptr ? stream.with(*suite_threads) : stream;
}

}  // namespace strew::test
