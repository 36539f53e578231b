#include "backend/vulkan/runtime/device/instance.h"

#include <algorithm>
#include <atomic>

#include "backend/vulkan/runtime/device/result.h"
#include "backend/vulkan/runtime/pipelines/modules.h"
#include "core/fork.h"
#include "strew/detail/testing.h"

namespace strew::vulkan {
namespace {

constexpr const char* kValidationLayer = "VK_LAYER_KHRONOS_validation";

std::atomic<void (*)(const char*)> validation_listener;
// 0 if there is no cap.
std::atomic<int> most_workgroups;
std::atomic<bool> always_stages;
std::atomic<bool> flushes_subnormals;

VKAPI_ATTR VkBool32 VKAPI_CALL pass_on(VkDebugUtilsMessageSeverityFlagBitsEXT /*severity*/,
                                       VkDebugUtilsMessageTypeFlagsEXT /*types*/,
                                       const VkDebugUtilsMessengerCallbackDataEXT* data,
                                       void* /*context*/) {
  validation_listener.load()(data->pMessage);
  return VK_FALSE;
}

// General messages are left out: they are the loader's, about the other drivers it tried.
constexpr VkDebugUtilsMessengerCreateInfoEXT kMessenger{
    .sType = VK_STRUCTURE_TYPE_DEBUG_UTILS_MESSENGER_CREATE_INFO_EXT,
    .messageSeverity = VK_DEBUG_UTILS_MESSAGE_SEVERITY_WARNING_BIT_EXT |
                       VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT,
    .messageType = VK_DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT |
                   VK_DEBUG_UTILS_MESSAGE_TYPE_PERFORMANCE_BIT_EXT,
    .pfnUserCallback = pass_on};
constexpr auto kSynchronisation = VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT;
constexpr VkValidationFeaturesEXT kValidation{.sType = VK_STRUCTURE_TYPE_VALIDATION_FEATURES_EXT,
                                              .pNext = &kMessenger,
                                              .enabledValidationFeatureCount = 1,
                                              .pEnabledValidationFeatures = &kSynchronisation};

constexpr const char* kDriverAdvice =
    "install your GPU's (on Debian or Ubuntu: NVIDIA's own, or apt install mesa-vulkan-drivers)";

void open_loader() {
  if (volkInitialize() != VK_SUCCESS) {
    fail<DeviceError>(
        "Vulkan is unavailable: no loader is installed (on Debian or Ubuntu: apt install "
        "libvulkan1)");
  }
  if (volkGetInstanceVersion() < VK_API_VERSION_1_2) {
    fail<DeviceError>(
        "Vulkan is unavailable: the loader is older than 1.2; install a newer libvulkan");
  }
}

VkInstance create_instance(bool validates) {
  const VkApplicationInfo application{.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                      .pEngineName = "strew",
                                      .apiVersion = VK_API_VERSION_1_2};
  VkInstanceCreateInfo info{.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                            .pApplicationInfo = &application};
  // The loader provides this one itself, whatever the driver.
  std::vector<const char*> extensions{VK_EXT_DEBUG_UTILS_EXTENSION_NAME};
  // The loader hides MoltenVK from those who do not ask for it.
  if (offers(list_of<VkExtensionProperties>(vkEnumerateInstanceExtensionProperties, nullptr),
             VK_KHR_PORTABILITY_ENUMERATION_EXTENSION_NAME)) {
    extensions.push_back(VK_KHR_PORTABILITY_ENUMERATION_EXTENSION_NAME);
    info.flags = VK_INSTANCE_CREATE_ENUMERATE_PORTABILITY_BIT_KHR;
  }
  if (validates) {
    extensions.push_back(VK_EXT_VALIDATION_FEATURES_EXTENSION_NAME);
    info.pNext = &kValidation;
    info.enabledLayerCount = 1;
    info.ppEnabledLayerNames = &kValidationLayer;
  }
  info.enabledExtensionCount = extensions.size();
  info.ppEnabledExtensionNames = extensions.data();

  VkInstance instance = VK_NULL_HANDLE;
  const VkResult result = vkCreateInstance(&info, nullptr, &instance);
  if (result == VK_ERROR_INCOMPATIBLE_DRIVER) {
    fail<DeviceError>("Vulkan is unavailable: no driver is installed; {}", kDriverAdvice);
  }
  if (result == VK_ERROR_LAYER_NOT_PRESENT && validates) {
    fail<DeviceError>("Vulkan is unavailable: {} is not installed", kValidationLayer);
  }
  check(result, "starting the loader");
  return instance;
}

// Vulkan's functions are those of the last one to be made.
class Connection {
 public:
  Connection() {
    open_loader();
    const bool validates = validation_listener != nullptr;
    instance_ = create_instance(validates);
    volkLoadInstanceOnly(instance_);
    if (validates) {
      check(vkCreateDebugUtilsMessengerEXT(instance_, &kMessenger, nullptr, &messenger_),
            "listening to the validation layer");
    }
  }
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection() {
    if (messenger_ != VK_NULL_HANDLE)
      vkDestroyDebugUtilsMessengerEXT(instance_, messenger_, nullptr);
    vkDestroyInstance(instance_, nullptr);
  }

  std::vector<VkPhysicalDevice> handles() const {
    return list_of<VkPhysicalDevice>(vkEnumeratePhysicalDevices, instance_);
  }

 private:
  VkInstance instance_;
  VkDebugUtilsMessengerEXT messenger_ = VK_NULL_HANDLE;
};

Hardware capped(Hardware hardware) {
  if (always_stages) hardware.is_unified = false;
  if (flushes_subnormals) {
    hardware.limits.keeps_float16_subnormals = false;
    hardware.limits.keeps_float64_subnormals = false;
    hardware.limits.has_float64_atomics = false;
  }
  if (most_workgroups == 0) return hardware;
  hardware.most_workgroups = std::min<int64_t>(hardware.most_workgroups, most_workgroups);
  hardware.limits.shared_bytes = 32 << 10;
  hardware.limits.fragments = {};
  hardware.limits.has_float64 = false;
  hardware.limits.has_float_atomics = false;
  hardware.limits.has_float64_atomics = false;
  return hardware;
}

}  // namespace

const Instance& Instance::get() {
  static const auto* const instance = new Instance;
  if (instance->generation_ != fork_generation()) {
    fail<DeviceError>(
        "Vulkan is unavailable: this process was forked from one that had started it; "
        "start workers with spawn instead of fork");
  }
  return *instance;
}

Instance::Instance() : generation_(fork_generation()) {
  const Connection connection;
  const std::vector<VkPhysicalDevice> handles = connection.handles();
  for (size_t position = 0; position < handles.size(); ++position) {
    try {
      Hardware found = capped(Hardware::inspect(handles[position]));
      found.position = position;
      devices_.insert(std::ranges::upper_bound(devices_, found.rank(), {}, &Hardware::rank), found);
    } catch (const UnsupportedError& unsuitable) {
      left_out_.emplace_back(unsuitable.what());
    }
  }
}

std::vector<VkPhysicalDevice> Instance::open_all() {
  static const auto* const connection = new Connection;
  return connection->handles();
}

VkPhysicalDevice Instance::open(const Hardware& hardware) {
  const std::vector<VkPhysicalDevice> handles = open_all();
  if (hardware.position < handles.size()) {
    VkPhysicalDeviceProperties core{};
    vkGetPhysicalDeviceProperties(handles[hardware.position], &core);
    if (hardware.name == core.deviceName) return handles[hardware.position];
  }
  fail<DeviceError>("{} is gone: Vulkan's devices have changed since they were listed",
                    hardware.name);
}

const Hardware& Instance::hardware(Device device) const {
  if (device.index < 0 || device.index >= std::ssize(devices_)) {
    fail<DeviceError>("{} does not exist; this machine has {} usable Vulkan devices ({})", device,
                      devices_.size(), describe());
  }
  return devices_[device.index];
}

std::string Instance::describe() const {
  const uint32_t version = volkGetInstanceVersion();
  std::string text = fmt::format("loader for Vulkan {}.{}.{}", VK_API_VERSION_MAJOR(version),
                                 VK_API_VERSION_MINOR(version), VK_API_VERSION_PATCH(version));
  if (devices_.empty()) {
    text = fmt::format("Vulkan is unavailable: no driver has a suitable device; {}", kDriverAdvice);
  }
  if (!is_built(Variant::Float16Fragments)) {
    text += "; built without cooperative matrices, which need glslc 2025.2 or newer";
  }
  for (const std::string& reason : left_out_) text += "; " + reason;
  return text;
}

}  // namespace strew::vulkan

namespace strew {

void detail::cap_vulkan(int workgroups) { vulkan::most_workgroups = workgroups; }

void detail::stage_vulkan_transfers() { vulkan::always_stages = true; }

void detail::distrust_vulkan_subnormals() { vulkan::flushes_subnormals = true; }

void detail::validate_vulkan(void (*listener)(const char* message)) {
  vulkan::validation_listener = listener;
}

}  // namespace strew
