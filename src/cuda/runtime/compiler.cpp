#include "cuda/runtime/compiler.h"

#include <atomic>
#include <memory>
#include <mutex>
#include <vector>

#include "cuda/runtime/sources.h"

namespace strew::cuda {
namespace {

namespace fs = std::filesystem;

constexpr int kOldestMajor = 12;
constexpr int kOldestMinor = 3;  // The first with __builtin_bit_cast.
constexpr int kOldestArchitecture = 70;
constexpr uintmax_t kCacheBytes = 256 << 20;
constexpr std::array kOptions{"--std=c++20", "--device-as-default-execution-space"};

std::atomic<int64_t> compiled_count;
std::mutex folders_mutex;
std::vector<fs::path> folders;

void* open_in(const fs::path& folder, const std::string& name) {
  void* library = dlopen((folder / name).c_str(), RTLD_NOW);
  if (library == nullptr) return nullptr;
  // NVRTC asks for its builtins by name alone, which finds them outside the system's folders only
  // if they are loaded already.
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, ignored)) {
    if (entry.path().filename().native().starts_with("libnvrtc-builtins.so.")) {
      dlopen(entry.path().c_str(), RTLD_NOW);
    }
  }
  return library;
}

void* open_nvrtc(int newest_major) {
  const std::lock_guard lock(folders_mutex);
  std::vector<fs::path> places = folders;
  places.insert(places.end(), {fs::path(), "/usr/local/cuda/lib64"});
  for (const fs::path& folder : places) {
    for (int major = newest_major; major >= kOldestMajor; --major) {
      if (void* library = open_in(folder, fmt::format("libnvrtc.so.{}", major))) return library;
    }
  }
  fail<DeviceError>(
      "CUDA is unavailable: libnvrtc.so.{0} was not found; install the CUDA {0} toolkit, "
      "or in Python a CUDA build of PyTorch or the package nvidia-cuda-nvrtc{1}",
      newest_major, newest_major == kOldestMajor ? "-cu12" : "");
}

}  // namespace

const Compiler& Compiler::get(int newest_major) {
  static const auto* const compiler = new Compiler(newest_major);
  return *compiler;
}

Compiler::Compiler(int newest_major) {
  void* library = open_nvrtc(newest_major);
  STREW_NVRTC_FUNCTIONS(STREW_BIND)
  int major = 0;
  int minor = 0;
  check(nvrtcVersion(&major, &minor));
  name_ = fmt::format("NVRTC {}.{}", major, minor);
  if (major == kOldestMajor && minor < kOldestMinor) {
    fail<DeviceError>("CUDA is unavailable: found {}, but strew needs {}.{} or newer", name_,
                      kOldestMajor, kOldestMinor);
  }

  // NVRTC does not tell its patch level, but its size does.
  Dl_info file{};
  dladdr(reinterpret_cast<void*>(nvrtcVersion), &file);
  std::error_code ignored;
  const std::string size = std::to_string(fs::file_size(file.dli_fname, ignored));
  std::vector<std::string_view> parts{name_, size};
  parts.insert(parts.end(), kOptions.begin(), kOptions.end());
  for (const Source& source : kernel_sources())
    parts.insert(parts.end(), {source.path, source.text});
  fingerprint_ = DiskCache::key_of(parts);
  if (const auto folder = detail::cache_folder("cuda")) cache_.emplace(*folder, kCacheBytes);
}

Binary Compiler::build(const KernelId& kernel, int architecture, int newest) const {
  const std::string target = target_for(architecture, newest);
  const std::string text = kernel.text();
  const std::string key = DiskCache::key_of({{fingerprint_, target, text}});
  if (const auto entry = cache_ ? cache_->load(key) : std::nullopt) {
    const size_t end = entry->find('\n');
    return {entry->substr(0, end), entry->substr(end + 1)};
  }
  Binary binary = compile(kernel, target);
  if (cache_) cache_->store(key, binary.symbol + '\n' + binary.image);
  return binary;
}

std::string Compiler::target_for(int architecture, int newest) const {
  int count = 0;
  check(nvrtcGetNumSupportedArchs(&count));
  std::vector<int> known(count);
  check(nvrtcGetSupportedArchs(known.data()));
  std::erase_if(
      known, [&](int a) { return a < kOldestArchitecture || a > std::min(architecture, newest); });
  if (known.empty()) {
    fail<UnsupportedError>("this GPU's architecture, sm_{}, is too old for strew with {}",
                           architecture, name_);
  }
  const int nearest = std::ranges::max(known);
  return fmt::format("{}_{}", nearest == architecture ? "sm" : "compute", nearest);
}

Binary Compiler::compile(const KernelId& kernel, const std::string& target) const {
  std::vector<const char*> paths;
  std::vector<const char*> texts;
  for (const Source& source : kernel_sources()) {
    paths.push_back(source.path);
    texts.push_back(source.text);
  }
  const std::string unit = fmt::format(
      "#include \"cuda/kernels/{}.cuh\"\nusing namespace strew;\nusing namespace kernels;\n",
      kernel.name);
  nvrtcProgram program = nullptr;
  check(nvrtcCreateProgram(&program, unit.c_str(), kernel.name, static_cast<int>(paths.size()),
                           texts.data(), paths.data()));
  const std::unique_ptr<nvrtcProgram, decltype(nvrtcDestroyProgram)> owner(&program,
                                                                           nvrtcDestroyProgram);
  const auto output = [&](auto get_size, auto get_bytes) {
    size_t size = 0;
    check(get_size(program, &size));
    std::string bytes(size, '\0');
    check(get_bytes(program, bytes.data()));
    return bytes;
  };

  const std::string text = kernel.text();
  const std::string architecture = "--gpu-architecture=" + target;
  std::vector<const char*> options(kOptions.begin(), kOptions.end());
  options.push_back(architecture.c_str());
  check(nvrtcAddNameExpression(program, text.c_str()));
  if (nvrtcCompileProgram(program, static_cast<int>(options.size()), options.data()) !=
      NVRTC_SUCCESS) {
    fail<DeviceError>("{} could not compile {} for {}:\n{}", name_, text, target,
                      output(nvrtcGetProgramLogSize, nvrtcGetProgramLog).c_str());
  }
  ++compiled_count;

  const char* symbol = nullptr;
  check(nvrtcGetLoweredName(program, text.c_str(), &symbol));
  return {symbol, target.starts_with("sm") ? output(nvrtcGetCUBINSize, nvrtcGetCUBIN)
                                           : output(nvrtcGetPTXSize, nvrtcGetPTX)};
}

void Compiler::check(nvrtcResult result) const {
  if (result != NVRTC_SUCCESS) fail<DeviceError>("NVRTC failed: {}", nvrtcGetErrorString(result));
}

}  // namespace strew::cuda

void strew::detail::add_compiler_folder(const std::filesystem::path& folder) {
  const std::lock_guard lock(cuda::folders_mutex);
  cuda::folders.push_back(folder);
}

int64_t strew::detail::kernels_compiled() { return cuda::compiled_count; }
