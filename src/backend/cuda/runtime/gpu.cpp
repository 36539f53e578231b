#include "backend/cuda/runtime/gpu.h"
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
std::atomic<bool> hides_pools;
std::atomic<bool> saves_launches = true;

std::atomic<BadIndexRecords*> records;
int records_generation;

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
  return {.shared_bytes = std::min<int>(shared_bytes, most_shared_bytes),
          .multiprocessors = ask(driver, handle, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
          .cache_bytes = ask(driver, handle, CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE),
          .architecture = std::min<int>(architecture_of(driver, handle), most_architecture),
          .saves_launches = saves_launches};
}

void print_unraised_errors() {
  if (Gpu::bad_indices() == nullptr) return;
  bool is_intact = true;
  Gpu::for_each_started([&](Gpu& gpu) {
    const InContext inside = gpu.enter();
    is_intact &= gpu.driver().cuCtxSynchronize() == CUDA_SUCCESS;
  });
  // If a context is gone, so may be the records' memory.
  if (is_intact) Gpu::bad_indices()->print_unraised();
}

// With unified addressing, every device reaches this memory by the same pointer.
void create_records(const Driver& driver) {
  void* memory = nullptr;
  driver.check(driver.cuMemHostAlloc(&memory, BadIndexRecords::kBytes,
                                     CU_MEMHOSTALLOC_DEVICEMAP | CU_MEMHOSTALLOC_PORTABLE),
               "allocating the records of bad indices");
  records_generation = fork_generation();
  records = new BadIndexRecords(memory);
  // Registered after the driver and the context, so it runs before they shut down.
  std::atexit(print_unraised_errors);
}

std::vector<int> architectures_of(const Driver& driver) {
  std::vector<int> architectures(std::min(driver.device_count, gpu::kMostDevices));
  for (int index = 0; index < std::ssize(architectures); ++index) {
    architectures[index] = architecture_of(driver, handle_of(driver, Device::cuda(index)));
  }
  return architectures;
}

}  // namespace

Gpu& Gpu::of(Device device) {
  if (Gpu* gpu = if_started(device)) return *gpu;
  const Driver& driver = Driver::get();
  return start_once(device, [&] { return start(driver, device); });
}

Gpu* Gpu::start(const Driver& driver, Device device) {
  const CUdevice handle = handle_of(driver, device);
  const OutsideCapture outside(driver);
  CUcontext context = nullptr;
  driver.check(driver.cuDevicePrimaryCtxRetain(&context, handle), "starting a GPU");
  const InContext inside(driver, context);
  if (records == nullptr) create_records(driver);
  return new Gpu(driver, device.index, handle, context);
}

Gpu::Gpu(const Driver& driver, int index, CUdevice handle, CUcontext context)
    : driver_(driver),
      index_(index),
      handle_(handle),
      limits_(limits_of(driver, handle)),
      context_(context),
      kernels_(handle, limits_, architecture_of(driver, handle)),
      has_pools_(!hides_pools &&
                 ask(driver, handle, CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED) != 0) {}

BadIndexRecords* Gpu::bad_indices() {
  BadIndexRecords* found = records;
  return found != nullptr && records_generation == fork_generation() ? found : nullptr;
}

const Compiler& Gpu::compiler() {
  const Driver& driver = Driver::get();
  static const auto* const compiler =
      Compiler::find(driver.major_version(), architectures_of(driver)).release();
  return *compiler;
}

Gpu::Census Gpu::census() {
  Census census;
  int index = 0;
  for (const int architecture : architectures_of(Driver::get())) {
    const Device device = Device::cuda(index++);
    if (const auto obstacle = compiler().obstacle(architecture)) {
      census.left_out += fmt::format("; {} is unavailable: {}", device, *obstacle);
    } else {
      census.usable.push_back(device);
    }
  }
  return census;
}

std::string Gpu::describe(Device device) {
  const Driver& driver = Driver::get();
  const CUdevice handle = handle_of(driver, device);
  std::array<char, 256> name{};
  driver.check(driver.cuDeviceGetName(name.data(), name.size(), handle), "asking about a GPU");
  const Limits limits = limits_of(driver, handle);
  return fmt::format("{}, sm_{}, {} multiprocessors", name.data(), limits.architecture,
                     limits.multiprocessors);
}

InContext Gpu::enter(CUstream stream) const {
  const bool is_default =
      stream == nullptr || stream == CU_STREAM_LEGACY || stream == CU_STREAM_PER_THREAD;
  return {driver_, context_, is_default ? std::optional(handle_) : std::nullopt};
}

void Gpu::wait() const {
  const InContext current = enter(nullptr);
  driver_.check(driver_.cuCtxSynchronize(), "waiting for a GPU");
  const InContext primary = enter();
  if (primary.has_changed()) driver_.check(driver_.cuCtxSynchronize(), "waiting for a GPU");
}

void* Gpu::allocate_at_once(size_t bytes) const {
  const InContext inside = enter();
  const OutsideCapture outside(driver_);
  CUdeviceptr memory = 0;
  const CUresult result = driver_.cuMemAlloc(&memory, bytes);
  if (result == CUDA_ERROR_OUT_OF_MEMORY) return nullptr;
  driver_.check(result, "allocating memory");
  return reinterpret_cast<void*>(memory);
}

void Gpu::free_at_once(void* memory) const noexcept {
  if (driver_.is_inherited()) return;
  const InContext inside = enter();
  const OutsideCapture outside(driver_);
  driver_.cuMemFree(device_pointer(memory));
}

std::shared_ptr<void> Gpu::create_storage(size_t bytes) const {
  void* memory = allocate_at_once(bytes);
  if (memory == nullptr) return nullptr;
  return {memory, [this](void* storage) { free_at_once(storage); }};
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
  const InContext inside = enter(stream);
  if (!has_pools_) {
    if (!driver_.is_capturing(stream)) return allocate_at_once(bytes);
    fail<UnsupportedError>(
        "{} has no memory pools, so a graph capture can get scratch only from a lent Allocator",
        Device::cuda(index_));
  }
  std::call_once(pool_once_, [this] { create_pool(); });
  CUdeviceptr memory = 0;
  const CUresult result = driver_.cuMemAllocFromPoolAsync(&memory, bytes, pool_, stream);
  if (result == CUDA_ERROR_OUT_OF_MEMORY) return nullptr;
  driver_.check(result, "allocating scratch");
  return reinterpret_cast<void*>(memory);
}

void Gpu::free_ordered(void* memory, CUstream stream) const noexcept {
  const InContext inside = enter(stream);
  if (has_pools_) {
    driver_.cuMemFreeAsync(device_pointer(memory), stream);
  } else {
    driver_.cuStreamSynchronize(stream);
    free_at_once(memory);
  }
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

void strew::detail::hide_memory_pools() { cuda::hides_pools = true; }

void strew::detail::forgo_single_launches() { cuda::saves_launches = false; }
