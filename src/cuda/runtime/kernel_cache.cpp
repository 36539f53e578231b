#include "cuda/runtime/kernel_cache.h"

#include <xxhash.h>

#include "cuda/runtime/compiler.h"
#include "cuda/runtime/scopes.h"
#include "profile/recording.h"

namespace strew::cuda {
namespace {

CUfunction load(const KernelId& kernel, const Limits& limits, int architecture) {
  const Driver& driver = Driver::get();
  const Binary binary =
      Compiler::get(driver.major_version()).build(kernel, architecture, limits.architecture);
  const OutsideCapture outside(driver);
  CUmodule module = nullptr;
  CUfunction function = nullptr;
  int fixed_bytes = 0;
  driver.check(driver.cuModuleLoadData(&module, binary.image.data()), "loading a kernel");
  driver.check(driver.cuModuleGetFunction(&function, module, binary.symbol.c_str()),
               "finding a kernel");
  driver.check(
      driver.cuFuncGetAttribute(&fixed_bytes, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, function),
      "asking about a kernel");
  driver.check(driver.cuFuncSetAttribute(function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                         limits.shared_bytes - fixed_bytes),
               "granting a kernel shared memory");
  if (limits.cluster_blocks() == kernels::kLargestCluster) {
    driver.check(
        driver.cuFuncSetAttribute(function, CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1),
        "granting a kernel large clusters");
  }
  return function;
}

}  // namespace

size_t KernelCache::Hash::operator()(const KernelId& kernel) const {
  static_assert(std::has_unique_object_representations_v<KernelId>);
  return XXH3_64bits(&kernel, sizeof(kernel));
}

CUfunction KernelCache::find(const KernelId& kernel) {
  const auto loaded = [&] {
    const std::shared_lock lock(table_mutex_);
    const auto entry = table_.find(kernel);
    return entry != table_.end() ? entry->second : nullptr;
  };
  if (CUfunction function = loaded()) return function;

  const std::lock_guard loading(loading_mutex_);
  if (CUfunction function = loaded()) return function;
  profile::note_cache_miss();
  CUfunction function = load(kernel, limits_, architecture_);
  const std::lock_guard lock(table_mutex_);
  table_.emplace(kernel, function);
  return function;
}

}  // namespace strew::cuda
