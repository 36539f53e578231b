#pragma once

#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <optional>
#include <string>

namespace strew::test {

/// Sets an environment variable for as long as it lives.
class Variable {
 public:
  Variable(const char* name, const std::string& value) : name_(name) {
    if (const char* before = std::getenv(name)) before_ = before;
    setenv(name, value.c_str(), 1);
  }
  Variable(const Variable&) = delete;
  Variable& operator=(const Variable&) = delete;
  ~Variable() { before_ ? setenv(name_, before_->c_str(), 1) : unsetenv(name_); }

 private:
  const char* name_;
  std::optional<std::string> before_;
};

/// Gives strew a cache of its own for as long as it lives.
class EmptyCache {
 public:
  EmptyCache() = default;
  EmptyCache(const EmptyCache&) = delete;
  EmptyCache& operator=(const EmptyCache&) = delete;
  ~EmptyCache() { std::filesystem::remove_all(root); }

  const std::filesystem::path root = new_folder();

 private:
  static std::string new_folder() {
    std::string pattern = std::filesystem::temp_directory_path() / "strew-XXXXXX";
    return mkdtemp(pattern.data());
  }

  Variable variable_{"STREW_CACHE_DIR", root};
};

}  // namespace strew::test
