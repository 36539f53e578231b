#include "backend/cuda/runtime/kernel_cache.h"

#include <xxhash.h>

#include "backend/cuda/runtime/gpu.h"
#include "profile/recording.h"

namespace strew::cuda {

CUkernel KernelCache::load(const KernelId& id) const {
  const Driver& driver = Driver::get();
  const Binary binary = Gpu::compiler().build(id, architecture_, limits_.architecture);
  const OutsideCapture outside(driver);
  CUlibrary library = nullptr;
  CUkernel kernel = nullptr;
  int fixed_bytes = 0;
  driver.check(driver.cuLibraryLoadData(&library, binary.image.data(), nullptr, nullptr, 0, nullptr,
                                        nullptr, 0),
               "loading a kernel");
  driver.check(driver.cuLibraryGetKernel(&kernel, library, binary.symbol.c_str()),
               "finding a kernel");
  driver.check(driver.cuKernelGetAttribute(&fixed_bytes, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES,
                                           kernel, device_),
               "asking about a kernel");
  driver.check(driver.cuKernelSetAttribute(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                           limits_.shared_bytes - fixed_bytes, kernel, device_),
               "granting a kernel shared memory");
  if (cluster_blocks(limits_) == kernels::kLargestCluster) {
    driver.check(driver.cuKernelSetAttribute(CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1,
                                             kernel, device_),
                 "granting a kernel large clusters");
  }
  return kernel;
}

size_t KernelCache::Hash::operator()(const KernelId& kernel) const {
  static_assert(std::has_unique_object_representations_v<KernelId>);
  return XXH3_64bits(&kernel, sizeof(kernel));
}

CUkernel KernelCache::find(const KernelId& id) {
  const auto loaded = [&] {
    const std::shared_lock lock(table_mutex_);
    const auto entry = table_.find(id);
    return entry != table_.end() ? entry->second : nullptr;
  };
  if (CUkernel kernel = loaded()) return kernel;

  const std::lock_guard loading(loading_mutex_);
  if (CUkernel kernel = loaded()) return kernel;
  profile::note_cache_miss();
  CUkernel kernel = load(id);
  const std::lock_guard lock(table_mutex_);
  table_.emplace(id, kernel);
  return kernel;
}

}  // namespace strew::cuda
