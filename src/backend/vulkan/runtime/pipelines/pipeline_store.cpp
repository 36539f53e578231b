#include "backend/vulkan/runtime/pipelines/pipeline_store.h"

#include "backend/vulkan/runtime/pipelines/modules.h"

namespace strew::vulkan {
namespace {

constexpr uintmax_t kFolderBytes = 4 * PipelineStore::kMostEntryBytes;

}  // namespace

PipelineStore::PipelineStore(Context& context)
    : context_(context),
      key_(DiskCache::key_of({{context.hardware().identity, modules_digest()}})) {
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
