// Writes zip archives.
#include <algorithm>
#include <optional>

#include "core/fail.h"
#include "io/little_endian.h"
#include "io/zip.h"
#include "io/zip_format.h"

namespace plait::io {
namespace {

struct Field {
  std::size_t bytes;
  std::uint64_t value;
};

std::string record(std::string_view start, std::initializer_list<Field> fields) {
  std::string bytes(start);
  for (const Field& field : fields) bytes += to_little_endian(field.value, field.bytes);
  return bytes;
}

class Deflater {
 public:
  explicit Deflater(ReplacementFile& file) : file_(file) {}

  void write(std::string_view bytes) {
    for (std::size_t done = 0; done < bytes.size(); done += zip::kChunkBytes) {
      feed(bytes.substr(done, zip::kChunkBytes), Z_NO_FLUSH);
    }
  }
  void finish() { feed({}, Z_FINISH); }

 private:
  void feed(std::string_view chunk, int flush) {
    stream_.next_in = reinterpret_cast<const Bytef*>(chunk.data());
    stream_.avail_in = chunk.size();
    do {
      stream_.next_out = reinterpret_cast<Bytef*>(packed_.data());
      stream_.avail_out = packed_.size();
      deflate(&stream_, flush);  // It cannot fail, given room.
      file_.write({packed_.data(), packed_.size() - stream_.avail_out});
    } while (stream_.avail_out == 0);
  }

  ReplacementFile& file_;
  zip::Stream stream_{zip::Stream::deflating};
  std::string packed_ = std::string(zip::kChunkBytes, '\0');
};

// The fields that an entry's two headers share. As in NumPy's files, sizes are always in ZIP64.
std::string shared_fields(const ZipEntry& entry, std::size_t extra_bytes) {
  constexpr std::uint64_t kStartOf1980 = 0x21 << 16;
  return record("", {{2, zip::kZip64Version},
                     {2, zip::kUtf8Name},
                     {2, entry.deflated ? Z_DEFLATED : 0u},
                     {4, kStartOf1980},
                     {4, entry.crc},
                     {4, zip::kInZip64},
                     {4, zip::kInZip64},
                     {2, entry.name.size()},
                     {2, extra_bytes}});
}

std::string local_header(const ZipEntry& entry) {
  const std::string extra =
      record("", {{2, zip::kZip64Tag}, {2, 16}, {8, entry.bytes}, {8, entry.packed_bytes}});
  return std::string(zip::kLocalHeader) + shared_fields(entry, extra.size()) + entry.name + extra;
}

std::string directory_header(const ZipEntry& entry) {
  constexpr std::uint64_t kOnUnix = 3 << 8;
  constexpr std::uint64_t kPlainFile = 0100644u << 16;
  const std::string extra = record("", {{2, zip::kZip64Tag},
                                        {2, 24},
                                        {8, entry.bytes},
                                        {8, entry.packed_bytes},
                                        {8, entry.header_offset}});
  return record(zip::kDirectoryHeader, {{2, kOnUnix | zip::kZip64Version}}) +
         record(shared_fields(entry, extra.size()), {{6, 0}, {4, kPlainFile}, {4, zip::kInZip64}}) +
         entry.name + extra;
}

}  // namespace

void check_zip_name(std::string_view name) {
  if (name.size() > zip::kMaxText) fail<ValueError>("its name is too long for a zip archive");
  auto is_unsafe = [](unsigned char c) { return c < ' ' || c == 0x7f || c == '\\'; };
  if (std::any_of(name.begin(), name.end(), is_unsafe)) {
    fail<ValueError>("a name in a zip archive cannot have control characters or backslashes");
  }
  const bool has_drive = name.size() > 2 && name.substr(1, 2) == ":/";
  if (name.starts_with('/') || has_drive || name.starts_with("../") ||
      name.find("/../") != std::string_view::npos) {
    fail<ValueError>("a name in a zip archive cannot be an absolute path or go through '..'");
  }
}

void ZipWriter::add(const std::string& name, const std::function<void(const Output&)>& fill) {
  ZipEntry entry{.name = name, .deflated = deflates_, .header_offset = file_.size()};
  file_.write(local_header(entry));
  entry.data_offset = file_.size();
  std::optional<Deflater> deflater;
  if (deflates_) deflater.emplace(file_);
  fill([&](std::string_view part) {
    if (part.empty()) return;  // A null pointer would reset the CRC.
    entry.crc = crc32_z(entry.crc, reinterpret_cast<const Bytef*>(part.data()), part.size());
    entry.bytes += part.size();
    deflater ? deflater->write(part) : file_.write(part);
  });
  if (deflater) deflater->finish();
  entry.packed_bytes = file_.size() - entry.data_offset;
  file_.write_at(entry.header_offset, local_header(entry));
  directory_ += directory_header(entry);
  ++count_;
}

void ZipWriter::finish() {
  if (directory_.size() > zip::kMaxDirectoryBytes) {
    fail<ValueError>("its zip directory would have {} bytes, and the limit is {}",
                     directory_.size(), zip::kMaxDirectoryBytes);
  }
  const std::uint64_t offset = file_.size();
  file_.write(directory_);
  if (count_ > 0) {  // NumPy knows an empty archive only by a start of `kEnd`.
    const std::uint64_t end = file_.size();
    file_.write(record(zip::kEnd64, {{8, zip::kEnd64Bytes - 12},
                                     {2, zip::kZip64Version},
                                     {2, zip::kZip64Version},
                                     {8, 0},
                                     {8, count_},
                                     {8, count_},
                                     {8, directory_.size()},
                                     {8, offset}}));
    file_.write(record(zip::kEnd64Locator, {{4, 0}, {8, end}, {4, 1}}));
  }
  const std::uint64_t count = std::min<std::uint64_t>(count_, 0xffff);
  file_.write(record(zip::kEnd, {{4, 0},
                                 {2, count},
                                 {2, count},
                                 {4, directory_.size()},
                                 {4, std::min(offset, zip::kInZip64)},
                                 {2, 0}}));
}

}  // namespace plait::io
