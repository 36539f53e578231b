// What strew's own Python module and PyTorch bridge need beyond the public API. It is exported,
// but may change in any release.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>

#include "strew/ops.h"

namespace strew::detail {

/// Every form of scatter and index_add.
struct ScatterCall {
  /// A string literal, for errors.
  const char* op = "scatter";
  const View& out;
  /// If set, `out` takes these values first, once every argument has passed its checks.
  const ConstView* start = nullptr;
  int dim = 0;
  const ConstView& index;
  /// Null for a scalar source.
  const ConstView* src = nullptr;
  /// The source if `src` is null, otherwise the alpha of a sum of whole slices.
  Scalar value = 1;
  /// Whether `index` is a list of slices, as in index_add.
  bool whole_slices = false;
  ScatterOptions options = {};
  /// Whether rows must be reduced in the documented order, and not just in a repeatable one.
  bool promises_order = true;
};
STREW_API void scatter(const ScatterCall& call, const Stream& stream);

/// The bincount that finds its own length. The result is in the last list that `allocate` gave.
STREW_API void bincount(const ConstView& x, int64_t minlength, const BincountOptions& options,
                        const std::function<View(int64_t length, DType dtype)>& allocate,
                        const Stream& stream);

/// The dtype in which that bincount sums such weights.
STREW_API DType dtype_of_sums(DType weights, const Stream& stream);

/// Of a list of integers. It is negative if any is, or if there is none. Waits for the stream.
STREW_API int64_t largest(const ConstView& x, const Stream& stream);

/// For when a value from the stream's device has reached the host by a way that is not strew's.
/// Throws what `Stream::synchronize` would, but waits only if there is an error.
STREW_API void raise_bad_index(const Stream& stream);

/// For when a value is about to leave with nobody waiting for it. If that is too late for an
/// `IndexError`, a CUDA stream that finds one unraised ends in a device-side assert.
STREW_API void assert_no_bad_index(const Stream& stream);

struct BackendStatus {
  bool available = false;
  /// The versions in use, or why there is no device.
  std::string detail;
};
STREW_API BackendStatus status_of(DeviceKind kind);

/// The hardware, in words.
STREW_API std::string describe(Device device);

/// Adds a folder in which to look for NVRTC, ahead of the system's. Too late once a GPU is in use.
STREW_API void add_compiler_folder(const std::filesystem::path& folder);

/// The folder `name` in the user's cache, made if need be. Nothing if it cannot be had or other
/// users could write to it, since what it holds will be run.
STREW_API std::optional<std::filesystem::path> cache_folder(const std::string& name);

/// How many kernels this process has compiled rather than found in a cache.
STREW_API int64_t kernels_compiled();

}  // namespace strew::detail
