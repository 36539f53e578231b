#include "vulkan/runtime/pipeline_store.h"

#include <vector>

#include "vulkan/runtime/modules.h"

namespace strew::vulkan {
namespace {

constexpr uintmax_t kFolderBytes = 4 * PipelineStore::kMostEntryBytes;

std::string key_for(const Hardware& hardware) {
  std::vector<std::string_view> parts{hardware.identity};
  for (const Module& module : modules()) {
    parts.emplace_back(reinterpret_cast<const char*>(module.words.data()),
                       module.words.size_bytes());
  }
  return DiskCache::key_of(parts);
}

}  // namespace

PipelineStore::PipelineStore(Context& context)
    : context_(context), key_(key_for(context.hardware())) {
  std::string entry;
  if (const auto folder = detail::cache_folder("vulkan")) {
    entry = disk_.emplace(*folder, kFolderBytes).load(key_).value_or("");
  }
  cache_ = context.create(context.vk.vkCreatePipelineCache, context.vk.vkDestroyPipelineCache,
                          {.sType = VK_STRUCTURE_TYPE_PIPELINE_CACHE_CREATE_INFO,
                           .initialDataSize = entry.size(),
                           .pInitialData = entry.data()},
                          "loading compiled pipelines");
  saved_bytes_ = entry.empty() ? 0 : size();
}

size_t PipelineStore::size() const {
  size_t bytes = 0;
  context_.vk.vkGetPipelineCacheData(context_.handle(), handle(), &bytes, nullptr);
  return bytes;
}

void PipelineStore::save() {
  if (!disk_) return;
  size_t bytes = size();
  if (bytes == saved_bytes_) return;
  saved_bytes_ = bytes;
  if (bytes > kMostEntryBytes) return disk_->store(key_, "");
  std::string entry(bytes, '\0');
  if (context_.vk.vkGetPipelineCacheData(context_.handle(), handle(), &bytes, entry.data()) ==
      VK_SUCCESS) {
    disk_->store(key_, {entry.data(), bytes});
  }
}

}  // namespace strew::vulkan
