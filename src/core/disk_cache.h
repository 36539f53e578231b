#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace strew {

/// A folder of disposable entries, shared by any number of threads and processes.
///
/// Entries appear atomically and carry a checksum, so a reader gets a whole one or none. The least
/// recently used go when the folder outgrows its capacity. Nothing here fails: a full or read-only
/// disk only causes misses.
class DiskCache {
 public:
  DiskCache(std::filesystem::path folder, uintmax_t capacity_bytes);

  /// A key that changes with any of `parts`.
  static std::string key_of(std::span<const std::string_view> parts);

  std::optional<std::string> load(const std::string& key) const;
  void store(const std::string& key, std::string_view contents) const;

 private:
  void trim() const;

  std::filesystem::path folder_;
  uintmax_t capacity_;
};

}  // namespace strew
