// Reads and checks zip archives. Zip libraries hide where entries lie, which the check for overlaps
// needs.
#include <algorithm>
#include <new>
#include <utility>

#include "core/fail.h"
#include "io/errors.h"
#include "io/little_endian.h"
#include "io/zip.h"
#include "io/zip_format.h"

namespace plait::io {
namespace {

// Two bits of a deflate stream can stand for 258 bytes, and no fewer can.
constexpr std::uint64_t kMaxExpansion = 1032;
// A claim beyond both is tested before it is believed. Such data is the quickest to inflate twice.
constexpr std::uint64_t kTrustedExpansion = 16;
constexpr std::uint64_t kTrustedBytes = 64 << 20;

// Reads the fields of a record in turn.
class Fields {
 public:
  explicit Fields(std::string_view bytes) : rest_(bytes) {}

  std::size_t bytes_left() const { return rest_.size(); }
  std::string_view text(std::size_t bytes) {
    if (bytes > rest_.size()) fail<ValueError>("its zip directory is malformed");
    return std::exchange(rest_, rest_.substr(bytes)).substr(0, bytes);
  }
  std::uint64_t number(std::size_t bytes) { return from_little_endian(text(bytes)); }
  void skip(std::size_t bytes) { text(bytes); }
  void expect(std::string_view signature) {
    if (text(signature.size()) != signature) fail<ValueError>("its zip directory is malformed");
  }

 private:
  std::string_view rest_;
};

std::string read_at(InputFile& file, std::uint64_t offset, std::size_t bytes) {
  if (offset > file.size() || bytes > file.size() - offset) {
    fail<ValueError>("it is truncated: it refers to byte {}, and has {}", offset, file.size());
  }
  file.seek(offset);
  return file.read_text(bytes);
}

// Only a comment may follow the last record.
std::uint64_t find_end(InputFile& file) {
  const std::uint64_t start = file.size() - std::min(file.size(), zip::kEndBytes + zip::kMaxText);
  const std::string tail = read_at(file, start, file.size() - start);
  for (std::size_t stop = tail.size(); stop >= zip::kEndBytes; --stop) {
    const std::string_view end =
        std::string_view(tail).substr(stop - zip::kEndBytes, zip::kEndBytes);
    if (end.starts_with(zip::kEnd) && from_little_endian(end.substr(20)) == tail.size() - stop) {
      return start + stop - zip::kEndBytes;
    }
  }
  fail<ValueError>("it is truncated, or is no zip archive: it does not end with a zip directory");
}

struct Directory {
  std::uint64_t count;
  std::uint64_t bytes;
  std::uint64_t offset;
};

Directory find_directory(InputFile& file) {
  std::uint64_t end = find_end(file);
  const std::string locator =
      end >= zip::kLocatorBytes ? read_at(file, end - zip::kLocatorBytes, zip::kLocatorBytes) : "";
  const bool is_zip64 = locator.starts_with(zip::kEnd64Locator);
  if (is_zip64) end = from_little_endian(locator.substr(8, 8));

  const std::string bytes = read_at(file, end, is_zip64 ? zip::kEnd64Bytes : zip::kEndBytes);
  Fields fields(bytes);
  fields.expect(is_zip64 ? zip::kEnd64 : zip::kEnd);
  fields.skip(is_zip64 ? 12 : 0);  // Its size and versions.
  if (fields.number(is_zip64 ? 8 : 4) != 0) fail<ValueError>("it is one part of a split archive");
  fields.skip(is_zip64 ? 8 : 2);  // The count of this part.
  const Directory directory{fields.number(is_zip64 ? 8 : 2), fields.number(is_zip64 ? 8 : 4),
                            fields.number(is_zip64 ? 8 : 4)};
  if (directory.offset > end || directory.bytes != end - directory.offset) {
    fail<ValueError>("it is inconsistent: its zip directory is not where it says");
  }
  if (directory.bytes > zip::kMaxDirectoryBytes) {
    fail<ValueError>("its zip directory has {} bytes, and the limit is {}", directory.bytes,
                     zip::kMaxDirectoryBytes);
  }
  return directory;
}

void read_zip64_fields(Fields extras, ZipEntry& entry) {
  while (extras.bytes_left() >= 4) {
    const std::uint64_t tag = extras.number(2);
    Fields extra(extras.text(extras.number(2)));
    for (std::uint64_t* value : {&entry.bytes, &entry.packed_bytes, &entry.header_offset}) {
      if (tag == zip::kZip64Tag && *value == zip::kInZip64) *value = extra.number(8);
    }
  }
}

ZipEntry read_entry(Fields& fields) {
  ZipEntry entry;
  fields.expect(zip::kDirectoryHeader);
  fields.skip(4);  // Versions.
  const std::uint64_t flags = fields.number(2);
  const std::uint64_t method = fields.number(2);
  fields.skip(4);  // The time.
  entry.crc = fields.number(4);
  entry.packed_bytes = fields.number(4);
  entry.bytes = fields.number(4);
  const std::uint64_t name_bytes = fields.number(2);
  const std::uint64_t extra_bytes = fields.number(2);
  const std::uint64_t comment_bytes = fields.number(2);
  fields.skip(8);  // The part, and attributes.
  entry.header_offset = fields.number(4);
  entry.name = fields.text(name_bytes);
  read_zip64_fields(Fields(fields.text(extra_bytes)), entry);
  fields.skip(comment_bytes);

  if ((flags & zip::kEncrypted) != 0) fail<ValueError>("{} is encrypted", quote(entry.name));
  if (method != 0 && method != Z_DEFLATED) {
    fail<ValueError>("{} is compressed by zip's method {}, and Plait reads only deflate",
                     quote(entry.name), method);
  }
  entry.deflated = method == Z_DEFLATED;
  if (entry.deflated ? entry.bytes / kMaxExpansion > entry.packed_bytes
                     : entry.bytes != entry.packed_bytes) {
    fail<ValueError>("it is inconsistent: {} claims {} bytes, which its {} cannot hold",
                     quote(entry.name), entry.bytes, entry.packed_bytes);
  }
  return entry;
}

// The sizes in a local header may be left for later, so only the directory's count.
void find_data(InputFile& file, ZipEntry& entry) {
  const std::string header =
      read_at(file, entry.header_offset, zip::kLocalHeaderBytes + entry.name.size());
  if (!header.starts_with(zip::kLocalHeader) || !header.ends_with(entry.name) ||
      from_little_endian(header.substr(26, 2)) != entry.name.size()) {
    fail<ValueError>("it is inconsistent: {} is not where the directory says", quote(entry.name));
  }
  entry.data_offset =
      entry.header_offset + header.size() + from_little_endian(header.substr(28, 2));
}

// Entries that shared their data could make a small file claim any amount of memory.
void check_apart(std::vector<ZipEntry> entries, std::uint64_t directory_offset) {
  std::sort(entries.begin(), entries.end(),
            [](const ZipEntry& a, const ZipEntry& b) { return a.header_offset < b.header_offset; });
  for (std::size_t i = 0; i < entries.size(); ++i) {
    const ZipEntry& entry = entries[i];
    const bool is_last = i + 1 == entries.size();
    const std::uint64_t limit = is_last ? directory_offset : entries[i + 1].header_offset;
    if (entry.data_offset > limit || entry.packed_bytes > limit - entry.data_offset) {
      fail<ValueError>("it is inconsistent: the {} bytes of {} overlap {}", entry.packed_bytes,
                       quote(entry.name), is_last ? "the directory" : quote(entries[i + 1].name));
    }
  }
}

class EntryInput : public Input {
 public:
  EntryInput(InputFile& file, const ZipEntry& entry)
      : file_(file), entry_(entry), bytes_left_(entry.bytes), packed_left_(entry.packed_bytes) {
    file.seek(entry.data_offset);
  }

  std::uint64_t bytes_left() const override { return bytes_left_; }

  void read(void* to, std::size_t bytes) override {
    for (std::size_t done = 0; done < bytes; done += zip::kChunkBytes) {
      Bytef* chunk = static_cast<Bytef*>(to) + done;
      const std::size_t count = std::min(zip::kChunkBytes, bytes - done);
      if (!entry_.deflated) {
        file_.read(chunk, count);
      } else if (!inflate_to(chunk, count)) {
        fail<ValueError>("it is truncated: it inflates to fewer than its {} bytes", entry_.bytes);
      }
      crc_ = crc32_z(crc_, chunk, count);
    }
    bytes_left_ -= bytes;
    if (bytes_left_ > 0) return;
    if (Bytef extra = 0; entry_.deflated && inflate_to(&extra, 1)) {
      fail<ValueError>("it is inconsistent: it inflates to more than its {} bytes", entry_.bytes);
    }
    if (crc_ != entry_.crc) {
      fail<ValueError>("it is corrupt: its CRC is {:08x}, and should be {:08x}", crc_, entry_.crc);
    }
  }

 private:
  // False if the data ends first.
  bool inflate_to(Bytef* to, std::size_t bytes) {
    stream_.next_out = to;
    stream_.avail_out = bytes;
    while (stream_.avail_out > 0) {
      if (stream_.avail_in == 0) {
        packed_ = file_.read_text(std::min<std::uint64_t>(zip::kChunkBytes, packed_left_));
        packed_left_ -= packed_.size();
        stream_.next_in = reinterpret_cast<const Bytef*>(packed_.data());
        stream_.avail_in = packed_.size();
      }
      const int status = inflate(&stream_, Z_NO_FLUSH);
      if (status == Z_STREAM_END || status == Z_BUF_ERROR) break;
      if (status == Z_MEM_ERROR) throw std::bad_alloc();
      if (status != Z_OK) fail<ValueError>("it is corrupt: its deflated data is not valid");
    }
    return stream_.avail_out == 0;
  }

  InputFile& file_;
  ZipEntry entry_;
  std::uint64_t bytes_left_;
  std::uint64_t packed_left_;
  std::uint32_t crc_ = 0;
  zip::Stream stream_{zip::Stream::inflating};
  std::string packed_;
};

}  // namespace

std::vector<ZipEntry> read_zip_directory(InputFile& file) {
  const Directory directory = find_directory(file);
  const std::string bytes = read_at(file, directory.offset, directory.bytes);
  std::vector<ZipEntry> entries;
  for (Fields fields(bytes); fields.bytes_left() > 0;) {
    find_data(file, entries.emplace_back(read_entry(fields)));
  }
  if (entries.size() != directory.count) {
    fail<ValueError>("it is inconsistent: it claims {} entries, and lists {}", directory.count,
                     entries.size());
  }
  check_apart(entries, directory.offset);
  return entries;
}

std::unique_ptr<Input> open_zip_entry(InputFile& file, const ZipEntry& entry) {
  return std::make_unique<EntryInput>(file, entry);
}

void check_bold_claim(InputFile& file, const ZipEntry& entry) {
  if (entry.bytes <= kTrustedBytes || entry.bytes / kTrustedExpansion <= entry.packed_bytes) return;
  EntryInput content(file, entry);
  std::string chunk(zip::kChunkBytes, '\0');
  while (content.bytes_left() > 0) {
    content.read(chunk.data(), std::min<std::uint64_t>(chunk.size(), content.bytes_left()));
  }
}

}  // namespace plait::io
