// Batches commands, stages transfers, and bounds what is queued.
#include "backends/webgpu/queue.h"

#include <algorithm>
#include <cstring>
#include <limits>

#include "backends/webgpu/wgsl.h"
#include "core/fail.h"
#include "core/waits.h"
#include "ir/builder.h"

namespace plait::webgpu {
namespace {

constexpr std::size_t kWordBytes = 4;
constexpr std::uint32_t kMaxGroupsPerDimension = 65535;

// A submission costs as much as several launches. An idle device gets its first command at once,
// and then batches double up to this size.
constexpr int kMaxBatchCommands = 64;
// This much work hides the cost of submitting it.
constexpr std::uint64_t kMaxBatchGroups = 8192;
// How far the host may run ahead of the device.
constexpr std::size_t kMaxSubmissionsInFlight = 32;
constexpr std::size_t kMaxHeldBytes = std::size_t{64} << 20;

// For all pipelines together. Enough for a long replay.
constexpr std::size_t kMaxBindGroups = 8192;

// A plain write never waits, but stages through fresh memory, which is slow for large ones.
constexpr std::size_t kMaxPlainWriteBytes = std::size_t{1} << 20;
constexpr std::size_t kChunkBytes = std::size_t{4} << 20;

// WebGPU's own copy reaches a quarter of a kernel's speed on an H100.
constexpr std::size_t kMaxPlainCopyBytes = std::size_t{4} << 20;
constexpr std::uint32_t kCopyGroupSize = 256;
constexpr int kCopyVectorWords = 4;
static_assert(Memory::kGranule % (kCopyVectorWords * kWordBytes) == 0);

// Its parameter is the number of words, which it rounds up to whole vectors.
ir::Program copy_kernel() {
  ir::Builder builder("copy", kCopyGroupSize);
  ir::StorageId from = builder.declare({ir::Space::input});
  ir::StorageId to = builder.declare({ir::Space::output});
  ir::Value first = (builder.group_id() * kCopyGroupSize + builder.local_id()) * kCopyVectorWords;
  builder.if_(first < builder.argument(uint32), [&] {
    builder.store(to, first, builder.load(from, uint32, first, kCopyVectorWords));
  });
  return builder.finish();
}

constexpr std::size_t align_up(std::size_t bytes, std::size_t unit) {
  return (bytes + unit - 1) / unit * unit;
}

// Kernels index with int32.
std::size_t largest_buffer(const Device& device) {
  return std::min<std::uint64_t>(device.facts().max_binding_bytes,
                                 std::numeric_limits<std::int32_t>::max());
}

}  // namespace

Queue::Queue(const std::string& name, Device& device)
    : Memory(name, largest_buffer(device)), name_(name), device_(device) {
  uniform_buffer_ = create_own_buffer(Usage::uniform, 2 * kUniformBytes);
  // Made now, so that results can still be read once memory has run out.
  download_stages_.push_back(create_stages(Usage::download));
}

Queue::~Queue() { trim(); }

void* Queue::allocate_block(std::size_t bytes) {
  submit_if_due();
  std::unique_ptr<GpuBuffer> buffer = device_.create_buffer(Usage::storage, bytes);
  return buffer ? new Block{std::move(buffer)} : nullptr;
}

void Queue::free_block(void* block, std::size_t bytes) noexcept {
  drop_bind_groups();  // They would keep its memory.
  delete static_cast<Block*>(block);
  batch_.held_bytes += bytes;
}

GpuBuffer& Queue::use(const Buffer& buffer) const {
  auto* block = static_cast<Block*>(buffer.block());
  block->last_batch = batch_.number;
  return *block->buffer;
}

std::unique_ptr<GpuBuffer> Queue::create_own_buffer(Usage usage, std::size_t bytes) {
  std::unique_ptr<GpuBuffer> buffer = device_.create_buffer(usage, bytes);
  if (!buffer) {
    trim();
    synchronize();
    buffer = device_.create_buffer(usage, bytes);
  }
  if (!buffer) fail<MemoryError>("{} is out of memory: it needs {} bytes to work", name_, bytes);
  return buffer;
}

Queue::Stages Queue::create_stages(Usage usage) {
  Stages stages;
  for (Stage& stage : stages) stage.buffer = create_own_buffer(usage, kChunkBytes);
  return stages;
}

void Queue::upload(const void* from, const Buffer& to, std::size_t bytes) {
  const auto* source = static_cast<const std::byte*>(from);
  if (bytes <= kMaxPlainWriteBytes) return write(source, to, bytes);
  if (!upload_stages_[0].buffer) upload_stages_ = create_stages(Usage::upload);
  for (std::size_t start = 0; start < bytes; start += kChunkBytes) {
    checkpoint();
    std::size_t size = std::min(kChunkBytes, bytes - start);
    std::size_t padded = align_up(size, kWordBytes);
    Stage& stage = upload_stages_[start / kChunkBytes % 2];
    wait(stage.submission);
    wait_for_turn();
    std::memcpy(device_.map(*stage.buffer, padded), source + start, size);
    device_.unmap(*stage.buffer);
    device_.copy(*stage.buffer, 0, use(to), start, padded);
    stage.submission = submit_without_waiting();
  }
}

void Queue::write(const std::byte* from, const Buffer& to, std::size_t bytes) {
  const auto* block = static_cast<const Block*>(to.block());
  // The write would overtake the open batch, which may use the block for its previous owner.
  if (block->last_batch == batch_.number) submit();
  if (!device_.can_write(bytes)) {
    trim();
    synchronize();
    if (!device_.can_write(bytes)) {
      fail<MemoryError>("{} is out of memory: it needs {} bytes for an upload", name_, bytes);
    }
  }
  std::size_t whole = bytes / kWordBytes * kWordBytes;
  if (whole > 0) device_.write(*block->buffer, 0, from, whole);
  if (whole < bytes) {
    std::array<std::byte, kWordBytes> last{};
    std::copy(from + whole, from + bytes, last.begin());
    device_.write(*block->buffer, whole, last.data(), kWordBytes);
  }
  batch_.held_bytes += bytes;
  ++batch_.commands;
  // A write alone gives the device nothing to start on.
  if (batch_.commands >= kMaxBatchCommands) submit();
}

void Queue::download(const Buffer& from, std::size_t offset, void* to, std::size_t bytes) {
  if (bytes == 0) return synchronize();
  if (download_stages_.empty()) download_stages_.push_back(create_stages(Usage::download));
  std::list<Stages> taken;
  taken.splice(taken.end(), download_stages_, download_stages_.begin());
  try {
    download(taken.front(), from, offset, to, bytes);
  } catch (...) {
    download_stages_.splice(download_stages_.begin(), taken);
    throw;
  }
  download_stages_.splice(download_stages_.begin(), taken);
  run_check();
}

void Queue::download(Stages& stages, const Buffer& from, std::size_t offset, void* to,
                     std::size_t bytes) {
  std::size_t first = offset / kWordBytes * kWordBytes;
  std::size_t last = align_up(offset + bytes, kWordBytes);
  auto request = [&](std::size_t chunk) {
    std::size_t start = first + chunk * kChunkBytes;
    if (start >= last) return;
    wait_for_turn();
    Stage& stage = stages[chunk % 2];
    device_.copy(use(from), start, *stage.buffer, 0, std::min(kChunkBytes, last - start));
    stage.submission = submit_without_waiting();
  };
  request(0);
  for (std::size_t chunk = 0, start = first; start < last; ++chunk, start += kChunkBytes) {
    if (chunk > 0) checkpoint();
    request(chunk + 1);
    const Stage& stage = stages[chunk % 2];
    wait(stage.submission);
    const std::byte* mapped = device_.map(*stage.buffer, std::min(kChunkBytes, last - start));
    std::size_t begin = std::max(start, offset);
    std::size_t end = std::min(start + kChunkBytes, offset + bytes);
    std::memcpy(static_cast<std::byte*>(to) + (begin - offset), mapped + (begin - start),
                end - begin);
    device_.unmap(*stage.buffer);
  }
}

void Queue::copy(const Buffer& from, const Buffer& to, std::size_t bytes) {
  if (bytes == 0 || from.block() == to.block()) return;
  if (bytes > kMaxPlainCopyBytes) return copy_by_kernel(from, to, bytes);
  device_.copy(use(from), 0, use(to), 0, align_up(bytes, kWordBytes));
  ++batch_.commands;
  submit_if_due();
}

void Queue::copy_by_kernel(const Buffer& from, const Buffer& to, std::size_t bytes) {
  if (!copier_) {
    Shader shader = emit_wgsl(ir::lower(copy_kernel(), device_.facts().target), false);
    copier_ = device_.create_pipeline("copy", shader.source, shader.writable);
  }
  auto words = static_cast<std::uint32_t>(align_up(bytes, kWordBytes) / kWordBytes);
  std::uint32_t groups = (words - 1) / (kCopyGroupSize * kCopyVectorWords) + 1;
  dispatch(*copier_, groups, std::array{groups, 0U, words}, std::array{&from, &to});
}

void Queue::synchronize() {
  wait_for_turn();
  if (batch_.commands > 0) submit_without_waiting();
  wait(in_flight_.empty() ? 0 : in_flight_.back().submission);
  run_check();
}

void Queue::run_check() {
  if (!check_results) return;
  if (batch_.commands > 0) submit_without_waiting();
  check_results();
}

void Queue::dispatch(const Pipeline& pipeline, std::uint32_t groups,
                     std::span<const std::uint32_t> uniforms,
                     std::span<const Buffer* const> buffers) {
  std::size_t bytes = align_up(uniforms.size_bytes(), device_.facts().uniform_alignment);
  if ((uniforms_.size() - written_uniforms_) * kWordBytes + bytes > kUniformBytes) submit();
  const BindGroup& group = bind_group(pipeline, bytes, buffers);
  std::size_t offset = place_uniforms(uniforms, bytes / kWordBytes) * kWordBytes;
  std::uint32_t rows = (groups - 1) / kMaxGroupsPerDimension + 1;
  device_.dispatch(pipeline, group, static_cast<std::uint32_t>(offset), (groups - 1) / rows + 1,
                   rows);
  ++batch_.commands;
  batch_.groups += groups;
  submit_if_due();
}

std::size_t Queue::place_uniforms(std::span<const std::uint32_t> words, std::size_t room) {
  std::uint64_t hash = 0;
  for (std::uint32_t word : words) hash = (hash + word) * 0x9E3779B97F4A7C15;
  std::size_t& place = uniform_places_[hash >> (64 - kUniformHashBits)];
  if (place + room > uniforms_.size() ||
      !std::equal(words.begin(), words.end(), &uniforms_[place])) {
    place = uniforms_.size();
    uniforms_.insert(uniforms_.end(), words.begin(), words.end());
    uniforms_.resize(place + room);
  }
  return place;
}

void Queue::write_uniforms() {
  if (written_uniforms_ < uniforms_.size()) {
    device_.write(*uniform_buffer_, written_uniforms_ * kWordBytes, &uniforms_[written_uniforms_],
                  (uniforms_.size() - written_uniforms_) * kWordBytes);
  }
  written_uniforms_ = uniforms_.size();
}

const BindGroup& Queue::bind_group(const Pipeline& pipeline, std::size_t uniform_bytes,
                                   std::span<const Buffer* const> buffers) {
  bound_.clear();
  for (const Buffer* buffer : buffers) bound_.push_back(&use(*buffer));
  if (bind_group_count_ >= kMaxBindGroups) drop_bind_groups();
  auto& kept = bind_groups_[&pipeline];
  if (auto found = kept.find(bound_); found != kept.end()) return *found->second;
  auto group = device_.create_bind_group(pipeline, *uniform_buffer_, uniform_bytes, bound_);
  auto added = kept.emplace(bound_, std::move(group)).first;
  ++bind_group_count_;
  return *added->second;
}

void Queue::drop_bind_groups() noexcept {
  bind_groups_.clear();
  bind_group_count_ = 0;
}

void Queue::forget(const Pipeline& pipeline) noexcept {
  if (auto kept = bind_groups_.extract(&pipeline)) bind_group_count_ -= kept.mapped().size();
}

void Queue::in_one_submission(const std::function<void()>& record) {
  keeps_batch_open_ = true;
  try {
    record();
  } catch (...) {
    keeps_batch_open_ = false;
    throw;
  }
  keeps_batch_open_ = false;
  submit_if_due();
}

void Queue::submit_if_due() {
  if (keeps_batch_open_) return;
  if (batch_.commands >= batch_limit_ || batch_.groups >= kMaxBatchGroups ||
      batch_.held_bytes > kMaxHeldBytes) {
    submit();
  }
}

Submission Queue::submit_without_waiting() {
  write_uniforms();
  in_flight_.push_back({device_.submit(), batch_.held_bytes});
  in_flight_bytes_ += batch_.held_bytes;
  // The next batch needs half the buffer. The device orders its write after earlier reads.
  if (uniforms_.size() * kWordBytes > kUniformBytes) {
    uniforms_.clear();
    written_uniforms_ = 0;
  }
  batch_ = {.number = batch_.number + 1};
  batch_limit_ = std::min(2 * batch_limit_, kMaxBatchCommands);
  return in_flight_.back().submission;
}

// On lavapipe a submission blocks until the one before has run, and nothing can interrupt that.
void Queue::wait_for_turn() {
  if (device_.facts().hardware != Hardware::software || in_flight_.empty()) return;
  wait(in_flight_.back().submission);
}

void Queue::submit() {
  wait_for_turn();
  submit_without_waiting();
  while (in_flight_.size() > kMaxSubmissionsInFlight || in_flight_bytes_ > kMaxHeldBytes) {
    wait(in_flight_.front().submission);
  }
}

void Queue::wait(Submission submission) {
  device_.wait(submission);
  while (!in_flight_.empty() && in_flight_.front().submission <= submission) {
    in_flight_bytes_ -= in_flight_.front().held_bytes;
    in_flight_.pop_front();
  }
  if (in_flight_.empty() && batch_.commands == 0) {
    batch_.held_bytes = 0;
    batch_limit_ = 1;
  }
}

}  // namespace plait::webgpu
