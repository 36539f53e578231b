#include "backend/cuda/runtime/compiler.h"

#include <atomic>
#include <memory>
#include <mutex>
#include <vector>

#include "core/fail.h"
#include "strew/detail/host.h"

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

std::vector<fs::path> places() {
  const std::lock_guard lock(folders_mutex);
  std::vector<fs::path> all = folders;
  all.insert(all.end(), {fs::path(), "/usr/local/cuda/lib64"});
  return all;
}

}  // namespace

std::unique_ptr<Compiler> Compiler::find(int newest_major, const std::vector<int>& architectures) {
  // Each release drops old architectures, so the oldest GPU decides.
  int oldest = INT_MAX;
  for (const int architecture : architectures) {
    if (architecture >= kOldestArchitecture) oldest = std::min(oldest, architecture);
  }
  std::unique_ptr<Compiler> best;
  std::string failure = fmt::format(
      "CUDA is unavailable: libnvrtc.so.{0} was not found; install the CUDA {0} toolkit, "
      "or in Python a CUDA build of PyTorch or the package nvidia-cuda-nvrtc{1}",
      newest_major, newest_major == kOldestMajor ? "-cu12" : "");
  for (const fs::path& folder : places()) {
    for (int major = newest_major; major >= kOldestMajor; --major) {
      void* library = open_in(folder, fmt::format("libnvrtc.so.{}", major));
      if (library == nullptr) continue;
      try {
        std::unique_ptr<Compiler> found(new Compiler(library));
        if (!found->obstacle(oldest)) return found;
        if (best == nullptr || found->architectures_[0] < best->architectures_[0]) best.swap(found);
      } catch (const DeviceError& too_old) {
        failure = too_old.what();
      }
    }
  }
  if (best == nullptr) throw DeviceError(failure);
  return best;
}

Compiler::Compiler(void* library) {
  STREW_NVRTC_FUNCTIONS(STREW_BIND)
  int major = 0;
  int minor = 0;
  check(nvrtcVersion(&major, &minor));
  name_ = fmt::format("NVRTC {}.{}", major, minor);
  if (major == kOldestMajor && minor < kOldestMinor) {
    fail<DeviceError>("CUDA is unavailable: found {}, but strew needs {}.{} or newer", name_,
                      kOldestMajor, kOldestMinor);
  }
  int count = 0;
  check(nvrtcGetNumSupportedArchs(&count));
  architectures_.resize(count);
  check(nvrtcGetSupportedArchs(architectures_.data()));
  std::erase_if(architectures_,
                [](int architecture) { return architecture < kOldestArchitecture; });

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

std::optional<std::string> Compiler::obstacle(int architecture) const {
  if (architecture >= architectures_.front()) return std::nullopt;
  if (architecture < kOldestArchitecture) {
    return fmt::format("it is sm_{}, and strew needs sm_{} or newer", architecture,
                       kOldestArchitecture);
  }
  return fmt::format(
      "it is sm_{}, and {} starts at sm_{}; install the CUDA 12 toolkit, or in Python the package "
      "nvidia-cuda-nvrtc-cu12",
      architecture, name_, architectures_.front());
}

std::string Compiler::target_for(int architecture, int newest) const {
  const int allowed = std::min(architecture, newest);
  if (const auto cause = obstacle(allowed))
    fail<UnsupportedError>("this GPU is too old: {}", *cause);
  const int nearest = *std::prev(std::ranges::upper_bound(architectures_, allowed));
  return fmt::format("{}_{}", nearest == architecture ? "sm" : "compute", nearest);
}

Binary Compiler::compile(const KernelId& kernel, const std::string& target) const {
  std::vector<const char*> paths;
  std::vector<const char*> texts;
  const std::string file = fmt::format("/{}.cuh", kernel.name);
  std::string unit;
  for (const Source& source : kernel_sources()) {
    if (std::string_view(source.path).ends_with(file)) {
      unit = fmt::format("#include \"{}\"\nusing namespace strew;\nusing namespace kernels;\n",
                         source.path);
    }
    paths.push_back(source.path);
    texts.push_back(source.text);
  }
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
