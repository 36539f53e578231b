#include "cuda/runtime/gpu.h"
#include "strew/detail/testing.h"

#include <atomic>
#include <climits>
#include <cstdlib>

namespace strew::cuda {
namespace {

// Scratch that the pool keeps between synchronisations rather than returning it to the system.
constexpr cuuint64_t kKeptScratch = 256 << 20;

std::atomic<int> most_architecture = INT_MAX;
std::atomic<int> most_shared_bytes = INT_MAX;

CUdevice handle_of(const Driver& driver, Device device) {
  if (device.index < 0 || device.index >= std::min(driver.device_count, gpu::kMostDevices)) {
    fail<DeviceError>("{} does not exist; this machine has {} CUDA devices", device,
                      driver.device_count);
  }
  CUdevice handle = 0;
  driver.check(driver.cuDeviceGet(&handle, device.index), "finding a GPU");
  return handle;
}

int ask(const Driver& driver, CUdevice handle, CUdevice_attribute attribute) {
  int value = 0;
  driver.check(driver.cuDeviceGetAttribute(&value, attribute, handle), "asking about a GPU");
  return value;
}

int architecture_of(const Driver& driver, CUdevice handle) {
  return 10 * ask(driver, handle, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
         ask(driver, handle, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
}

Limits limits_of(const Driver& driver, CUdevice handle) {
  const int shared_bytes =
      ask(driver, handle, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
  return {.architecture = std::min<int>(architecture_of(driver, handle), most_architecture),
          .multiprocessors = ask(driver, handle, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
          .shared_bytes = std::min<int>(shared_bytes, most_shared_bytes),
          .l2_bytes = ask(driver, handle, CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE)};
}

// With unified addressing, the device reaches this memory by the same pointer.
void* allocate_record(const Driver& driver) {
  void* memory = nullptr;
  driver.check(driver.cuMemHostAlloc(&memory, sizeof(BadIndex), CU_MEMHOSTALLOC_DEVICEMAP),
               "allocating the record of bad indices");
  return memory;
}

void print_unraised_errors() {
  Gpu::for_each_started([](Gpu& gpu) {
    const InContext inside = gpu.enter();
    // If the context is gone, so is the record's memory.
    if (gpu.driver().cuCtxSynchronize() == CUDA_SUCCESS) gpu.bad_index().print_unraised();
  });
}

}  // namespace

Gpu& Gpu::of(Device device) {
  if (Gpu* gpu = if_started(device)) return *gpu;
  const Driver& driver = Driver::get();
  return start_once(device, [&] {
    Gpu* gpu = start(driver, device);
    // Registered after the driver and the context, so it runs before they shut down.
    std::atexit(print_unraised_errors);
    return gpu;
  });
}

Gpu* Gpu::start(const Driver& driver, Device device) {
  const CUdevice handle = handle_of(driver, device);
  const OutsideCapture outside(driver);
  CUcontext context = nullptr;
  driver.check(driver.cuDevicePrimaryCtxRetain(&context, handle), "starting a GPU");
  const InContext inside(driver, context);
  return new Gpu(driver, device.index, handle, context);
}

Gpu::Gpu(const Driver& driver, int index, CUdevice handle, CUcontext context)
    : driver_(driver),
      index_(index),
      limits_(limits_of(driver, handle)),
      context_(context),
      bad_index_(allocate_record(driver)),
      kernels_(limits_, architecture_of(driver, handle)) {}

std::string Gpu::describe(Device device) {
  const Driver& driver = Driver::get();
  const CUdevice handle = handle_of(driver, device);
  std::array<char, 256> name{};
  driver.check(driver.cuDeviceGetName(name.data(), name.size(), handle), "asking about a GPU");
  const Limits limits = limits_of(driver, handle);
  return fmt::format("{}, sm_{}, {} multiprocessors", name.data(), limits.architecture,
                     limits.multiprocessors);
}

void Gpu::wait() const {
  const InContext inside = enter();
  driver_.check(driver_.cuCtxSynchronize(), "waiting for a GPU");
}

std::shared_ptr<void> Gpu::create_storage(size_t bytes) const {
  const InContext inside = enter();
  const OutsideCapture outside(driver_);
  CUdeviceptr memory = 0;
  const CUresult result = driver_.cuMemAlloc(&memory, bytes);
  if (result == CUDA_ERROR_OUT_OF_MEMORY) return nullptr;
  driver_.check(result, "allocating a tensor");
  return {reinterpret_cast<void*>(memory), [this](void* storage) {
            if (driver_.is_inherited()) return;
            const InContext again = enter();
            const OutsideCapture still(driver_);
            driver_.cuMemFree(device_pointer(storage));
          }};
}

void Gpu::create_pool() {
  const OutsideCapture outside(driver_);
  CUmemPoolProps properties{};
  properties.allocType = CU_MEM_ALLOCATION_TYPE_PINNED;
  properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
  properties.location.id = index_;
  driver_.check(driver_.cuMemPoolCreate(&pool_, &properties), "creating a pool for scratch");
  cuuint64_t kept = kKeptScratch;
  driver_.check(driver_.cuMemPoolSetAttribute(pool_, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &kept),
                "creating a pool for scratch");
}

void* Gpu::allocate_ordered(size_t bytes, CUstream stream) {
  const InContext inside = enter();
  std::call_once(pool_once_, [this] { create_pool(); });
  CUdeviceptr memory = 0;
  const CUresult result = driver_.cuMemAllocFromPoolAsync(&memory, bytes, pool_, stream);
  if (result == CUDA_ERROR_OUT_OF_MEMORY) return nullptr;
  driver_.check(result, "allocating scratch");
  return reinterpret_cast<void*>(memory);
}

void Gpu::free_ordered(void* memory, CUstream stream) const noexcept {
  const InContext inside = enter();
  driver_.cuMemFreeAsync(device_pointer(memory), stream);
}

std::shared_ptr<void> Gpu::create_stream() const {
  const InContext inside = enter();
  CUstream stream = nullptr;
  driver_.check(driver_.cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING), "creating a stream");
  return {stream, [this](CUstream owned) {
            if (driver_.is_inherited()) return;
            const InContext again = enter();
            driver_.cuStreamDestroy(owned);
          }};
}

}  // namespace strew::cuda

void strew::detail::cap_gpus(int architecture, int shared_bytes) {
  cuda::most_architecture = architecture;
  cuda::most_shared_bytes = shared_bytes;
}
