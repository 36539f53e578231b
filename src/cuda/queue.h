// All that a family's strategies see of a GPU. Tests stand in a queue that only records.
#pragma once

#include <array>
#include <string>

#include "cuda/kernels/arguments.h"
#include "plan/backend.h"

namespace strew::cuda {

struct Limits {
  /// 90 for compute capability 9.0.
  int architecture;
  int multiprocessors;
  /// The most that one block may have.
  int shared_bytes;
  int l2_bytes;

  /// The most blocks in a cluster, or 1 if there are none. Only data-centre chips allow over 8. A
  /// small chip, or a share of one, may have room for fewer: see `Queue::has_room`.
  int cluster_blocks() const {
    if (architecture < 90) return 1;
    return architecture < 110 ? kernels::kLargestCluster : 8;
  }
};

/// A type, named by a string literal, or a number.
struct TemplateArgument {
  const char* type = nullptr;
  int64_t number = INT64_MIN;

  TemplateArgument() = default;
  TemplateArgument(const char* name) : type(name) {}
  TemplateArgument(int value) : number(value) {}
  TemplateArgument(bool value) : type(value ? "true" : "false") {}
  /// The element type. An opaque dtype is a plain word.
  TemplateArgument(DType dtype);
  /// The reducer that accumulates it.
  TemplateArgument(Reduce reduce);

  friend bool operator==(const TemplateArgument&, const TemplateArgument&) = default;
};

/// The kernel `name` or an instance of that template, which `cuda/kernels/<name>.cuh` defines.
struct KernelId {
  const char* name;
  std::array<TemplateArgument, 8> arguments;

  /// Such as "copy_rows<Half, float, 4, MatrixWalk>".
  std::string text() const;

  friend bool operator==(const KernelId&, const KernelId&) = default;
};

struct Grid {
  int64_t blocks;
  int threads = kernels::kThreads;
  /// The second dimension.
  int parts = 1;
  int shared_bytes = 0;
  /// Whether the parts form a cluster.
  bool clustered = false;
};

/// One stream of one GPU, for the length of one call.
class Queue {
 public:
  Queue(const Limits& limits, BadIndex* record) : limits_(limits), record_(record) {}
  Queue(const Queue&) = delete;
  Queue& operator=(const Queue&) = delete;
  virtual ~Queue() = default;

  const Limits& limits() const { return limits_; }
  /// Where later launches report a bad index.
  BadIndex* record() const { return record_; }
  void set_record(BadIndex* record) { record_ = record; }

  /// `arguments` points to the kernel's first parameter.
  virtual void launch(const KernelId& kernel, const Grid& grid, const void* arguments,
                      const kernels::AnyWalk& walk) = 0;
  /// Whether the stream's multiprocessors can hold one of `grid`'s clusters.
  virtual bool has_room(const KernelId& kernel, const Grid& grid) = 0;
  /// Either side may be on the host.
  virtual void copy_bytes(void* dst, const void* src, size_t bytes) = 0;
  virtual void set_bytes(void* dst, uint8_t value, size_t bytes) = 0;
  virtual Scratch scratch(int64_t bytes) = 0;
  virtual void wait() = 0;

 private:
  const Limits& limits_;
  BadIndex* record_;
};

}  // namespace strew::cuda
