#include "core/disk_cache.h"

#include <gtest/gtest.h>

#include <cstdlib>
#include <fstream>
#include <thread>

#include "strew/detail/host.h"

namespace strew {
namespace {

namespace fs = std::filesystem;

class Disk : public testing::Test {
 protected:
  void SetUp() override {
    std::string pattern = testing::TempDir() + "strew-XXXXXX";
    folder = mkdtemp(pattern.data());
  }
  void TearDown() override { fs::remove_all(folder); }

  static std::string key(std::string_view name) { return DiskCache::key_of({{name}}); }

  fs::path folder;
};

TEST_F(Disk, KeysTellPartsApart) {
  EXPECT_NE(DiskCache::key_of({{"ab", "c"}}), DiskCache::key_of({{"a", "bc"}}));
}

TEST_F(Disk, ADamagedEntryIsAMiss) {
  const DiskCache cache(folder, 1000);
  const std::string contents("machine\0code", 12);
  EXPECT_FALSE(cache.load(key("a")));
  cache.store(key("a"), contents);
  EXPECT_EQ(cache.load(key("a")), contents);

  fs::copy(folder / key("a"), folder / key("b"));
  EXPECT_FALSE(cache.load(key("b")));
  fs::resize_file(folder / key("a"), fs::file_size(folder / key("a")) - 1);
  EXPECT_FALSE(cache.load(key("a")));
  cache.store(key("a"), contents);
  EXPECT_EQ(cache.load(key("a")), contents);
}

TEST_F(Disk, TheLeastRecentlyUsedEntryGoesFirst) {
  const DiskCache cache(folder, 2500);
  std::ofstream(folder / "notes.txt") << std::string(5000, 'x');
  auto time = fs::file_time_type::clock::now() - std::chrono::hours(9);
  for (const char* name : {"a", "b"}) {
    cache.store(key(name), std::string(1000, 'x'));
    fs::last_write_time(folder / key(name), time += std::chrono::hours(1));
  }
  EXPECT_TRUE(cache.load(key("a")));
  cache.store(key("c"), std::string(1000, 'x'));
  EXPECT_TRUE(cache.load(key("a")));
  EXPECT_FALSE(cache.load(key("b")));
  EXPECT_TRUE(fs::exists(folder / "notes.txt"));
}

TEST_F(Disk, ReadersNeverSeeHalfAnEntry) {
  const DiskCache cache(folder, 1 << 30);
  const std::string contents(1 << 20, 'x');
  cache.store(key("a"), contents);
  std::thread writer([&] {
    for (int i = 0; i < 30; ++i) cache.store(key("a"), contents);
  });
  for (int i = 0; i < 60; ++i) EXPECT_TRUE(cache.load(key("a")) == contents);
  writer.join();
}

TEST_F(Disk, AFolderThatOthersCanWriteIsNotUsed) {
  const auto refuses_shared_folder = [&] {
    setenv("STREW_CACHE_DIR", folder.c_str(), 1);
    const fs::path made = detail::cache_folder("kernels").value_or("");
    const bool is_private = fs::status(made).permissions() == fs::perms::owner_all;
    fs::permissions(made, fs::perms::all);
    return is_private && !detail::cache_folder("kernels");
  };
  // In a child, which keeps the variable from other tests.
  EXPECT_EXIT(_exit(refuses_shared_folder() ? 0 : 1), testing::ExitedWithCode(0), "");
}

}  // namespace
}  // namespace strew
