#include "core/disk_cache.h"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <random>
#include <sstream>
#include <utility>
#include <vector>

#include "strew/detail/host.h"

namespace strew {
namespace {

namespace fs = std::filesystem;

constexpr size_t kDigestLength = 32;

std::string digest(std::string_view bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

// Covers the key, so that an entry under another's name counts as damaged.
std::string checksum(const std::string& key, std::string_view contents) {
  return digest(key + digest(contents));
}

std::optional<fs::path> path_from(const char* variable) {
  const char* value = std::getenv(variable);
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

std::optional<fs::path> cache_root() {
  if (auto root = path_from("STREW_CACHE_DIR")) return root;
  if (const auto cache = path_from("XDG_CACHE_HOME")) return *cache / "strew";
  if (const auto home = path_from("HOME")) return *home / ".cache" / "strew";
  return std::nullopt;
}

}  // namespace

std::optional<fs::path> detail::cache_folder(const std::string& name) {
  const auto root = cache_root();
  if (!root) return std::nullopt;
  std::error_code ignored;
  fs::path folder = fs::absolute(*root / name, ignored);
  fs::create_directories(*root, ignored);
  mkdir(folder.c_str(), S_IRWXU);

  struct stat status{};
  const bool is_private = lstat(folder.c_str(), &status) == 0 && S_ISDIR(status.st_mode) &&
                          status.st_uid == geteuid() && (status.st_mode & (S_IWGRP | S_IWOTH)) == 0;
  if (!is_private) return std::nullopt;
  return folder;
}

DiskCache::DiskCache(fs::path folder, uintmax_t capacity_bytes)
    : folder_(std::move(folder)), capacity_(capacity_bytes) {}

std::string DiskCache::key_of(std::span<const std::string_view> parts) {
  std::string digests;
  for (const std::string_view part : parts) digests += digest(part);
  return digest(digests);
}

std::optional<std::string> DiskCache::load(const std::string& key) const {
  std::ostringstream entry;
  entry << std::ifstream(folder_ / key, std::ios::binary).rdbuf();
  if (entry.view().size() < kDigestLength) return std::nullopt;
  const std::string_view contents = entry.view().substr(kDigestLength);
  if (!entry.view().starts_with(checksum(key, contents))) return std::nullopt;

  std::error_code ignored;
  fs::last_write_time(folder_ / key, fs::file_time_type::clock::now(), ignored);
  return std::string(contents);
}

void DiskCache::store(const std::string& key, std::string_view contents) const {
  const fs::path draft = folder_ / fmt::format("{}.{:x}", key, std::random_device{}());
  std::ofstream file(draft, std::ios::binary);
  file << checksum(key, contents) << contents;
  file.close();

  std::error_code ignored;
  if (file) fs::rename(draft, folder_ / key, ignored);
  fs::remove(draft, ignored);
  trim();
}

void DiskCache::trim() const {
  struct Entry {
    fs::file_time_type used;
    uintmax_t bytes;
    fs::path path;
  };
  std::vector<Entry> entries;
  uintmax_t total = 0;
  std::error_code error;
  for (fs::directory_iterator it(folder_, error), end; it != end; it.increment(error)) {
    const uintmax_t bytes = it->file_size(error);
    // A file that is gone, or is not named as ours are, is not ours to count or remove.
    if (error || it->path().stem().native().size() != kDigestLength) continue;
    entries.push_back({it->last_write_time(error), bytes, it->path()});
    total += bytes;
  }

  std::ranges::sort(entries, {}, &Entry::used);
  for (const Entry& entry : entries) {
    if (total <= capacity_) break;
    fs::remove(entry.path, error);
    total -= entry.bytes;
  }
}

}  // namespace strew
