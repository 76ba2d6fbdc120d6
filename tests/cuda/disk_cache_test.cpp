// The cache of compiled kernels, between processes and after damage.
#include "core/disk_cache.h"

#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "backends/cuda/compiler.h"
#include "support/support.h"

namespace plait::test {
namespace {

namespace fs = std::filesystem;

class Cache : public testing::Test {
 protected:
  void SetUp() override {
    root_ = testing::TempDir() + "plait-cache-XXXXXX";
    ASSERT_NE(mkdtemp(root_.data()), nullptr);
  }
  void TearDown() override { fs::remove_all(root_); }

  std::string folder() const { return root_ + "/kernels"; }
  std::vector<fs::path> entries() const { return {fs::directory_iterator(folder()), {}}; }

  // Runs `Worker` in several new processes at once, and counts those that succeed.
  int run_workers(int count) const {
    std::string program = fs::read_symlink("/proc/self/exe");
    std::string setting = "PLAIT_CACHE_DIR=" + folder();
    std::vector<pid_t> children;
    for (int i = 0; i < count; ++i) {
      pid_t child = fork();
      if (child == 0) {
        execlp("env", "env", "-uGTEST_TOTAL_SHARDS", "-uGTEST_SHARD_INDEX", setting.c_str(),
               "PLAIT_TEST_CUDA_SOURCE=0", program.c_str(), "--gtest_also_run_disabled_tests",
               "--gtest_filter=CacheWorker.*", "--gtest_brief=1", nullptr);
        _exit(1);
      }
      children.push_back(child);
    }
    int succeeded = 0;
    for (pid_t child : children) {
      int status = 1;
      if (child > 0 && waitpid(child, &status, 0) == child && status == 0) ++succeeded;
    }
    return succeeded;
  }

 private:
  std::string root_;
};

constexpr int kNvrtcMajor = 13;

// Not disabled for good: the test below runs it in processes of its own.
TEST(CacheWorker, DISABLED_CompilesAndComputes) {
  const cuda::NvrtcApi& nvrtc = cuda::nvrtc_api(kNvrtcMajor);
  cuda::Compiler cached(nvrtc, 90, DiskCache(DiskCache::default_folder()));
  cuda::Compiler fresh(nvrtc, 90, DiskCache(""));
  std::string source = R"(extern "C" __global__ void fill(int* p) { *p = 7; })";
  EXPECT_EQ(cached.compile(source), fresh.compile(source));
  // On cuda, if there is one.
  EXPECT_THAT(sum(array({1, 2, 3}) * 2), HasValues({12}));
}

TEST_F(Cache, SixteenProcessesShareAnEmptyCacheAndThenATruncatedOne) {
  try {
    cuda::nvrtc_api(kNvrtcMajor);
  } catch (const DeviceError& error) {
    GTEST_SKIP() << error.what();
  }
  ASSERT_EQ(run_workers(16), 16);
  ASSERT_FALSE(entries().empty());
  std::uintmax_t whole = fs::file_size(entries()[0]);
  for (const fs::path& entry : entries()) fs::resize_file(entry, fs::file_size(entry) / 2);
  fs::path first = entries()[0];
  EXPECT_EQ(run_workers(16), 16);
  EXPECT_EQ(fs::file_size(first), whole);
}

TEST_F(Cache, FindsWhatWasInsertedUnderThatKeyOnly) {
  std::string bytes("with\0zero", 9);
  DiskCache(folder()).insert(digest_of("a"), bytes);
  EXPECT_EQ(DiskCache(folder()).find(digest_of("a")), bytes);
  EXPECT_EQ(DiskCache(folder()).find(digest_of("b")), std::nullopt);
  fs::rename(entries()[0], folder() + '/' + digest_of("b").hex());
  EXPECT_EQ(DiskCache(folder()).find(digest_of("b")), std::nullopt);
  EXPECT_EQ(fs::status(folder()).permissions(), fs::perms::owner_all);
}

TEST_F(Cache, AChangedByteIsAMiss) {
  DiskCache cache(folder());
  cache.insert(digest_of("a"), "contents");
  std::fstream(entries()[0]).seekp(-1, std::ios::end).put('!');
  EXPECT_EQ(cache.find(digest_of("a")), std::nullopt);
}

TEST_F(Cache, AnUnwritableFolderIsNoError) {
  std::ofstream(folder()) << "a file in the way";
  DiskCache cache(folder());
  cache.insert(digest_of("a"), "contents");
  EXPECT_EQ(cache.find(digest_of("a")), std::nullopt);
}

}  // namespace
}  // namespace plait::test
