// What zip's reader and writer share: the numbers of PKWARE's APPNOTE, and zlib's streams.
#pragma once

#define ZLIB_CONST
#include <zlib.h>

#include <cstddef>
#include <cstdint>
#include <new>
#include <string_view>

namespace plait::io::zip {

inline constexpr std::string_view kLocalHeader = "PK\3\4";
inline constexpr std::string_view kDirectoryHeader = "PK\1\2";
inline constexpr std::string_view kEnd = "PK\5\6";
inline constexpr std::string_view kEnd64 = "PK\6\6";
inline constexpr std::string_view kEnd64Locator = "PK\6\7";
inline constexpr std::size_t kLocalHeaderBytes = 30;
inline constexpr std::size_t kEndBytes = 22;
inline constexpr std::size_t kEnd64Bytes = 56;
inline constexpr std::size_t kLocatorBytes = 20;

inline constexpr std::uint64_t kMaxText = 0xffff;  // The bytes of a name or a comment.
inline constexpr std::uint64_t kInZip64 =
    0xffffffff;  // In place of a size or offset that is there.
inline constexpr std::uint64_t kZip64Tag = 1;
inline constexpr std::uint64_t kZip64Version = 45;
inline constexpr std::uint64_t kEncrypted = 1;
inline constexpr std::uint64_t kUtf8Name = 1 << 11;

inline constexpr std::uint64_t kMaxDirectoryBytes = 100'000'000;
// Small enough to stay in cache between a read and its CRC, and to fit zlib's 32-bit counts.
inline constexpr std::size_t kChunkBytes = 1 << 18;

/// One of zlib's streams, without the wrapper that zip leaves out.
class Stream : public z_stream {
 public:
  enum Direction { inflating, deflating };

  explicit Stream(Direction direction) : z_stream{}, direction_(direction) {
    constexpr int kMemoryLevel = 8;  // zlib's default.
    const int status = direction == inflating
                           ? inflateInit2(this, -MAX_WBITS)
                           : deflateInit2(this, Z_DEFAULT_COMPRESSION, Z_DEFLATED, -MAX_WBITS,
                                          kMemoryLevel, Z_DEFAULT_STRATEGY);
    if (status != Z_OK) throw std::bad_alloc();
  }
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  ~Stream() { direction_ == inflating ? inflateEnd(this) : deflateEnd(this); }

 private:
  Direction direction_;
};

}  // namespace plait::io::zip
