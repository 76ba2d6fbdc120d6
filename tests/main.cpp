// The entry point of plait_tests, whose exit status tells a skipped run from a passed one.
#include <gmock/gmock.h>

#include <cstdio>

namespace {

constexpr int kAllSkipped = 77;  // CTest's SKIP_RETURN_CODE in tests/CMakeLists.txt.

}  // namespace

int main(int argc, char** argv) {
  testing::InitGoogleMock(&argc, argv);
  if (const int status = RUN_ALL_TESTS(); status != 0) return status;

  const testing::UnitTest& run = *testing::UnitTest::GetInstance();
  const bool only_listed = run.start_timestamp() == 0;
  if (only_listed || run.successful_test_count() > 0) return 0;
  if (run.skipped_test_count() > 0) return kAllSkipped;
  std::fputs("plait_tests: the filter selects no test\n", stderr);
  return 1;
}
