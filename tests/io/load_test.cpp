// Loading .npy files: every form that NumPy has written, and the ways that a file can be wrong.
#include <sys/stat.h>
#include <unistd.h>

#include "io/npy_files.h"
#include "ops/access.h"
#include "support/support.h"

namespace plait::test {
namespace {

using namespace std::string_literals;

Array load_bytes(const std::string& bytes, const LoadOptions& options = {}) {
  const TemporaryFolder folder;
  return load(folder.write("x.npy", bytes), options);
}

Array load_npy(const std::string& descr, const std::string& shape, const std::string& data) {
  return load_bytes(npy_bytes(npy_dictionary(descr, shape), data));
}

const std::string two_floats = bytes_of<float>({1.5f, -2.f});

PLAIT_FUSED_AND_UNFUSED_SUITE(Load);

TEST_P(Load, ReadsEveryVersion) {
  for (int version : {1, 2, 3}) {
    const Array x = load_bytes(npy_bytes(npy_dictionary("<f4", "(2,)"), two_floats, version));
    EXPECT_THAT(x, IsArray(float32, {2}, {1.5, -2})) << "version " << version;
    EXPECT_EQ(x.device(), device());
  }
}

TEST_P(Load, PutsTheArrayOnTheDeviceAskedFor) {
  const std::string bytes = npy_bytes(npy_dictionary("<f4", "(2,)"), two_floats);
  EXPECT_EQ(load_bytes(bytes, {.device = "cpu"}).device(), Device("cpu"));
}

TEST_P(Load, ReadsLongHeaders) {
  std::string dictionary = npy_dictionary("<f4", "(2,)");
  dictionary.resize(512 - 10, ' ');
  EXPECT_THAT(load_bytes(npy_bytes(dictionary, two_floats)), HasValues({1.5, -2}));
  dictionary.resize(70000, ' ');
  EXPECT_THAT(load_bytes(npy_bytes(dictionary, two_floats, 2)), HasValues({1.5, -2}));
}

TEST_P(Load, ReadsOtherSpellingsOfTheDictionary) {
  for (const char* dictionary : {
           "{'descr': '<f4', 'fortran_order': False, 'shape': (2L,), }",
           "{u'descr': u'<f4', u'fortran_order': False, u'shape': (2,)}",
           R"({"shape":(2,),"fortran_order":False,"descr":"=f4"})",
           " {'descr' : 'f4',\n\t'fortran_order' : True , 'shape' : ( 2 , ) }\n",
       }) {
    EXPECT_THAT(load_bytes(npy_bytes(dictionary, two_floats)), IsArray(float32, {2}, {1.5, -2}))
        << dictionary;
  }
}

TEST_P(Load, SwapsBigEndianElements) {
  EXPECT_THAT(load_npy(">i1", "(2,)", "\x01\xfe"), IsArray(int8, {2}, {1, -2}));
  EXPECT_THAT(load_npy(">i2", "(2,)", "\x01\x02\xff\xfe"), IsArray(int16, {2}, {0x0102, -2}));
  EXPECT_THAT(load_npy(">f2", "(1,)", "\x3e\x00"s), IsArray(float16, {1}, {1.5}));
  EXPECT_THAT(load_npy(">f4", "(1,)", "\x3f\xc0\x00\x00"s), IsArray(float32, {1}, {1.5}));
  EXPECT_THAT(load_npy(">u8", "(1,)", "\x01\x02\x03\x04\x05\x06\x07\x08"),
              IsArray(uint64, {1}, {0x0102030405060708}));
}

TEST_P(Load, ReadsFortranOrder) {
  const std::string columns = bytes_of<std::int32_t>({0, 6, 2, 8, 4, 10, 1, 7, 3, 9, 5, 11});
  EXPECT_THAT(load_bytes(npy_bytes(npy_dictionary("<i4", "(2, 3, 2)", true), columns)),
              IsArray(int32, {2, 3, 2}, {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11}));
  EXPECT_THAT(load_bytes(npy_bytes(npy_dictionary("|u1", "(2, 3)", true), "\1\4\2\5\3\6")),
              IsArray(uint8, {2, 3}, {1, 2, 3, 4, 5, 6}));
}

TEST_P(Load, TakesAnyNonZeroByteAsTrue) {
  const Array x = load_npy("|b1", "(4,)", "\x00\x01\x02\xff"s);
  EXPECT_THAT(sum(x), HasValues({3}));
  EXPECT_THAT(x ^ array({true, true, true, true}), HasValues({1, 0, 0, 0}));
}

TEST_P(Load, ReadsSingleValuesAndEmptyArrays) {
  for (bool fortran : {false, true}) {
    EXPECT_THAT(load_bytes(npy_bytes(npy_dictionary("|u1", "()", fortran), "\7")),
                IsArray(uint8, {}, {7}));
    EXPECT_THAT(load_bytes(npy_bytes(npy_dictionary("<f4", "(0, 5)", fortran), "")),
                IsArray(float32, {0, 5}, {}));
  }
}

TEST_P(Load, KeepsFloat64OrRefusesItByName) {
  const std::string tenth = bytes_of<double>({0.1});
  if (device().supports(float64)) {
    EXPECT_THAT(load_npy("<f8", "(1,)", tenth), IsArray(float64, {1}, {0.1}));
  } else {
    EXPECT_ERROR(load_npy("<f8", "(1,)", tenth), TypeError, "load:", "x.npy", "float64",
                 device().name());
  }
}

TEST_P(Load, RefusesAnArrayBeyondTheDeviceBeforeReadingIt) {
  const std::size_t limit = ops::Access::backend(device()).memory().max_buffer_bytes();
  if (limit > std::size_t{1} << 40) GTEST_SKIP() << "no file can exceed this device's limit";
  const std::string header =
      npy_bytes(npy_dictionary("|u1", "(" + std::to_string(limit + 1) + ",)"), "");
  const TemporaryFolder folder;
  const std::string path = folder.write("sparse.npy", header);
  ASSERT_EQ(::truncate(path.c_str(), header.size() + limit + 1), 0);
  EXPECT_ERROR(load(path), MemoryError, "load:", "sparse.npy", "at most");
}

// A bad file fails in the same way on every device.

TEST(LoadRefuses, WhatIsNotAReadableFile) {
  const TemporaryFolder folder;
  EXPECT_ERROR(load(folder.path("absent.npy")), FileError, "load:", "absent.npy", "No such file");
  EXPECT_ERROR(load(folder.path("")), FileError, "load:", "directory");
  ASSERT_EQ(::mkfifo(folder.path("pipe.npy").c_str(), 0600), 0);
  EXPECT_ERROR(load(folder.path("pipe.npy")), FileError, "load:", "not a regular file");
  EXPECT_ERROR(load(folder.write("a", "") + "\0.npy"s), FileError, "load:", "zero byte");
}

TEST(LoadRefuses, OtherFormats) {
  EXPECT_ERROR(load_bytes(""), ValueError, "load:", "x.npy", "empty");
  EXPECT_ERROR(load_bytes("1.0,2.0\n"), ValueError, "not a .npy file");
  EXPECT_ERROR(load_bytes("PK\3\4 and so on"), ValueError, ".npz", "load_all");
  EXPECT_ERROR(load_bytes("\x80\x04 and so on"), ValueError, "pickle");
  EXPECT_ERROR(load_bytes(npy_bytes(npy_dictionary("<f4", "(2,)"), two_floats, 4)), ValueError,
               "version 4.0");
}

TEST(LoadRefuses, AFileCutAtAnyByte) {
  const std::string whole = npy_bytes(npy_dictionary("<f4", "(2,)"), two_floats);
  for (std::size_t length = 1; length < whole.size(); ++length) {
    EXPECT_ERROR(load_bytes(whole.substr(0, length)), ValueError, "load:", "x.npy", "truncated")
        << length << " bytes";
  }
}

TEST(LoadRefuses, MoreDataThanTheHeaderDescribes) {
  EXPECT_ERROR(load_npy("<f4", "(1,)", two_floats), ValueError, "inconsistent", "4 bytes, but 8");
}

TEST(LoadRefuses, HugeClaimsWithoutAllocating) {
  EXPECT_ERROR(load_npy("<f4", "(1000000000000000,)", two_floats), ValueError, "truncated",
               "4000000000000000 bytes");
  // The first product wraps round to 2 elements.
  EXPECT_ERROR(load_npy("<f4", "(6, 3074457345618258603)", two_floats), ValueError, "too large");
  EXPECT_ERROR(load_npy("<f4", "(0, 4611686018427387904, 4)", ""), ValueError, "too large");
  EXPECT_ERROR(load_npy("|u1", "(0, 288230376151711745)", ""), ValueError, "x.npy': its", "2^58");
  EXPECT_ERROR(load_bytes("\x93NUMPY\2\0\xff\xff\xff\xff{}"s), ValueError, "4294967295", "limit");
}

TEST(LoadRefuses, TooManyAxes) {
  std::string ones;
  for (int axis = 0; axis < max_ndim; ++axis) ones += "1, ";
  EXPECT_EQ(load_npy("|u1", "(" + ones + ")", "\1").ndim(), max_ndim);
  EXPECT_ERROR(load_npy("|u1", "(" + ones + "1)", "\1"), ValueError, "more than 32 axes");
}

TEST(LoadRefuses, DTypesThatPlaitLacks) {
  EXPECT_ERROR(load_npy("|O", "(2,)", "\x80\x04"), TypeError, "load:", "x.npy", "pickled");
  EXPECT_ERROR(load_npy("<c32", "(1,)", two_floats), TypeError, "complex", "'<c32'");
  EXPECT_ERROR(load_npy("<U2", "(1,)", two_floats), TypeError, "strings");
  EXPECT_ERROR(load_npy("<M8[ns]", "(1,)", two_floats), TypeError, "dates");
  EXPECT_ERROR(load_npy("<V2", "(4,)", two_floats), TypeError, "raw bytes");
  EXPECT_ERROR(load_npy("<f16", "(1,)", two_floats + two_floats), TypeError, "'<f16'");
  EXPECT_ERROR(load_npy("", "(1,)", ""), TypeError, "''");
  EXPECT_ERROR(load_npy("\x1b[2J", "(1,)", ""), TypeError, "'\\x1b[2J'");
  const std::string fields = "{'descr': [('a', '<f4')], 'fortran_order': False, 'shape': (2,)}";
  EXPECT_ERROR(load_bytes(npy_bytes(fields, two_floats)), TypeError, "structured");
}

TEST(LoadRefuses, MalformedDictionaries) {
  const std::pair<std::string, const char*> cases[] = {
      {"", "expected '{' at the end"},
      {"{'descr", "expected a string"},
      {"{'descr' '<f4'}", "expected ':'"},
      {"{'descr': '<f4' 'shape': (2,)}", "expected '}'"},
      {"{'fortran_order': False, 'shape': (2,)}", "lacks 'descr'"},
      {"{'descr': '<f4', 'shape': (2,)}", "lacks 'fortran_order'"},
      {"{'descr': '<f4', 'fortran_order': False}", "lacks 'shape'"},
      {"{'fortran_order': 0}", "True or False"},
      {"{'shape': (2,), 'shape': (2,)}", "repeated key 'shape'"},
      {"{'strides': (4,)}", "key 'strides'"},
      {npy_dictionary("<f4", "(2,)") + " junk", "nothing more at \"junk\""},
      {npy_dictionary("<f4", "2"), "expected '('"},
      {npy_dictionary("<f4", "(-2,)"), "an extent"},
      {npy_dictionary("<f4", "(2.0,)"), "expected ')'"},
      {npy_dictionary("<f4", "(9223372036854775808,)"), "an extent"},
  };
  for (const auto& entry : cases) {
    EXPECT_ERROR(load_bytes(npy_bytes(entry.first, two_floats)), ValueError, "load:", entry.second)
        << entry.first;
  }
}

}  // namespace
}  // namespace plait::test
