#include "core/disk_cache.h"

#include <fcntl.h>
#include <linux/securebits.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <thread>

#include "support/backend.h"
#include "support/environment.h"

namespace strew::test {
namespace {

namespace fs = std::filesystem;

std::vector<uintmax_t> sizes_in(const fs::path& folder) {
  std::vector<uintmax_t> sizes;
  for (const auto& entry : fs::directory_iterator(folder)) sizes.push_back(entry.file_size());
  return sizes;
}

class Disk : public testing::Test {
 protected:
  static std::string key(std::string_view name) { return DiskCache::key_of({{name}}); }

  const EmptyCache empty;
  const fs::path& folder = empty.root;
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
  const fs::path made = detail::cache_folder("kernels").value_or("");
  ASSERT_EQ(made, folder / "kernels");
  EXPECT_EQ(fs::status(made).permissions(), fs::perms::owner_all);
  fs::permissions(made, fs::perms::all);
  EXPECT_FALSE(detail::cache_folder("kernels"));
}

TEST_F(Disk, WritersThatRaceKeepItWithinItsCapacity) {
  const DiskCache cache(folder, 10'000);
  std::ofstream(folder / (key("left by a killed process") + ".1f")) << std::string(5000, 'x');
  std::array<std::thread, 8> writers;
  for (int own = 0; std::thread & writer : writers) {
    writer = std::thread([&, first = own += 25] {
      for (int i = 0; i < 25; ++i) cache.store(key(std::to_string(first + i)), std::string(968, 0));
    });
  }
  for (std::thread& writer : writers) writer.join();
  cache.store(key("last"), std::string(968, 0));
  const auto sizes = sizes_in(folder);
  EXPECT_THAT(sizes, testing::AllOf(testing::Each(1000), testing::SizeIs(testing::Le(10))));
  EXPECT_TRUE(cache.load(key("last")));
}

// What each process of the tests below does on a GPU.
using CacheUser = OnEachBackend;
STREW_INSTANTIATE_ON(CacheUser, Device::cuda(), Device::vulkan());

TEST_P(CacheUser, Fills) {
  const Guarded x = poisoned(DType::Int32, {5});
  fill(x, 7, stream);
  EXPECT_TRUE(identical(x.read(), Array::full(DType::Int32, {5}, 7)));
}

struct Workload {
  const char* name;
  /// The cache's folder, which holds one entry once the test has run.
  const char* backend;
  const char* test;
};

std::ostream& operator<<(std::ostream& out, const Workload& work) { return out << work.name; }

// Runs one test of this program in a new process.
class Process {
 public:
  Process(const std::string& test, void (*restrict_it)()) {
    const std::string filter = "--gtest_filter=" + test;
    std::array<int, 2> ends{};
    EXPECT_EQ(pipe2(ends.data(), O_CLOEXEC), 0);
    id_ = fork();
    if (id_ == 0) {
      dup2(ends[1], STDOUT_FILENO);
      alarm(120);
      if (restrict_it != nullptr) restrict_it();
      execl("/proc/self/exe", "worker", filter.c_str(), "--gtest_color=no", nullptr);
      _exit(127);
    }
    ::close(ends[1]);
    output_ = ends[0];
  }

  /// Whether the test ran rather than being skipped. It must not fail.
  bool finish() const {
    std::string text;
    for (char c = 0; read(output_, &c, 1) == 1;) text += c;
    ::close(output_);
    int status = -1;
    waitpid(id_, &status, 0);
    EXPECT_EQ(status, 0) << text;
    return text.find("[  PASSED  ] 0 tests") == std::string::npos;
  }

 private:
  pid_t id_;
  int output_;
};

// Root then keeps no right to ignore permissions once it starts a program.
void obey_permissions() { prctl(PR_SET_SECUREBITS, SECBIT_NOROOT); }

// A write then stops inside an entry, and fails as on a full disk.
void fill_the_disk() {
  const rlimit limit{40, 40};
  setrlimit(RLIMIT_FSIZE, &limit);
  std::signal(SIGXFSZ, SIG_IGN);
}

class KernelCaches : public Disk, public testing::WithParamInterface<Workload> {};
INSTANTIATE_TEST_SUITE_P(Of, KernelCaches,
                         testing::Values(Workload{"nvrtc", "cuda",
                                                  "CudaCompile.AKernelIsMachineCodeForItsGpu"},
                                         Workload{"cuda", "cuda", "On/CacheUser.Fills/cuda"},
                                         Workload{"vulkan", "vulkan", "On/CacheUser.Fills/vulkan"}),
                         testing::PrintToStringParamName());

TEST_P(KernelCaches, SurviveARaceDamageNoRightToWriteAndAFullDisk) {
  const Variable one_shard("GTEST_TOTAL_SHARDS", "1");
  const Variable first_shard("GTEST_SHARD_INDEX", "0");
  const auto run = [&](void (*restrict_it)() = nullptr) {
    return Process(GetParam().test, restrict_it).finish();
  };
  const fs::path cache = folder / GetParam().backend;
  if (!run(fill_the_disk)) GTEST_SKIP() << GetParam().test << " cannot run here";
  EXPECT_TRUE(fs::is_empty(cache));

  std::vector<Process> together;
  while (together.size() < 8) together.emplace_back(GetParam().test, nullptr);
  for (const Process& process : together) EXPECT_TRUE(process.finish());
  const std::vector<uintmax_t> whole = sizes_in(cache);
  ASSERT_EQ(whole.size(), 1);

  // An entry that is stored again is another file.
  const fs::path entry = *fs::directory_iterator(cache);
  fs::create_hard_link(entry, folder / "first");
  EXPECT_TRUE(run());
  EXPECT_TRUE(fs::equivalent(entry, folder / "first"));

  fs::resize_file(entry, whole[0] - 9);
  fs::permissions(entry, fs::perms::owner_read);
  fs::permissions(cache, fs::perms::owner_read | fs::perms::owner_exec);
  EXPECT_TRUE(run(obey_permissions));
  EXPECT_THAT(sizes_in(cache), testing::ElementsAre(whole[0] - 9));

  fs::permissions(cache, fs::perms::owner_all);
  EXPECT_TRUE(run());
  EXPECT_FALSE(fs::equivalent(entry, folder / "first"));
}

}  // namespace
}  // namespace strew::test
