// The `Device` that wgpu-native supplies.
//
// wgpu-native reports errors before the failing call returns, but aborts the process if it is then
// asked to submit invalid commands, or if a submit or a poll finds the device lost. So every call
// is checked, those two are guarded, and a device that has lost work refuses all else.
#include <algorithm>
#include <chrono>
#include <cstring>
#include <optional>
#include <tuple>
#include <utility>

#include "backends/webgpu/wgpu_abort.h"
#include "backends/webgpu/wgpu_library.h"
#include "backends/webgpu/wgpu_staging.h"
#include "core/fail.h"
#include "core/fork.h"
#include "core/waits.h"

namespace plait::webgpu {
namespace {

constexpr std::uint32_t kLeastGroupSize = 256;
constexpr std::uint32_t kBaselineBuffers = 8;
constexpr std::size_t kStatusBytes = sizeof(std::uint32_t);

// Waking from a sleep takes longer than a small launch and its wait together.
constexpr std::chrono::microseconds kSpinTime(10'000);

constexpr const char* kLost =
    "it was lost. A kernel may have run longer than the system allows, or the driver was reset or "
    "ran out of memory";

using Owned = std::unique_ptr<void, void (*)(abi::Handle)>;

struct WgpuBuffer final : GpuBuffer {
  WgpuBuffer(Owned owned, Usage its_usage, std::size_t size)
      : handle(std::move(owned)), usage(its_usage), bytes(size) {}
  Owned handle;
  Usage usage;
  std::size_t bytes;
};

struct WgpuPipeline final : Pipeline {
  WgpuPipeline(Owned owned, Owned its_layout)
      : handle(std::move(owned)), layout(std::move(its_layout)) {}
  Owned handle;
  Owned layout;
};

struct WgpuBindGroup final : BindGroup {
  explicit WgpuBindGroup(Owned owned) : handle(std::move(owned)) {}
  Owned handle;
};

struct WgpuQuerySet final : QuerySet {
  explicit WgpuQuerySet(Owned owned) : handle(std::move(owned)) {}
  Owned handle;
};

const WgpuBuffer& native(const GpuBuffer& buffer) { return static_cast<const WgpuBuffer&>(buffer); }
const WgpuPipeline& native(const Pipeline& it) { return static_cast<const WgpuPipeline&>(it); }
const WgpuBindGroup& native(const BindGroup& it) { return static_cast<const WgpuBindGroup&>(it); }
const WgpuQuerySet& native(const QuerySet& it) { return static_cast<const WgpuQuerySet&>(it); }

abi::StringView view(std::string_view text) { return {text.data(), text.size()}; }

abi::Flags usage_flags(Usage usage) {
  switch (usage) {
    case Usage::storage:
      return abi::kStorageUsage | abi::kCopySourceUsage | abi::kCopyDestinationUsage;
    case Usage::uniform: return abi::kUniformUsage | abi::kCopyDestinationUsage;
    case Usage::upload: return abi::kMapWriteUsage | abi::kCopySourceUsage;
    case Usage::download: return abi::kMapReadUsage | abi::kCopyDestinationUsage;
    case Usage::queries: return abi::kQueryResolveUsage | abi::kCopySourceUsage;
  }
  return 0;
}

class WgpuDevice final : public Device {
 public:
  WgpuDevice(const Adapter& adapter, bool baseline) {
    facts_.description = adapter.description + (baseline ? ", baseline" : "");
    facts_.hardware = adapter.hardware;
    facts_.cuts_loops = adapter.description.starts_with("llvmpipe");
    facts_.target.nests_jumps = facts_.cuts_loops;
    facts_.is_worth_probing = adapter.has_nvidia_driver && !baseline;
    request_device(adapter, baseline);
    queue_.reset(api_.DeviceGetQueue(device_.get()));
    read_limits();
    if (facts_.cuts_loops) create_status();
    if (has_timestamps_) facts_.nanoseconds_per_tick = api_.QueueGetTimestampPeriod(queue_.get());
  }

  // Its release would poll.
  ~WgpuDevice() override {
    if (failure_) std::ignore = device_.release();
  }

  const DeviceFacts& facts() const override { return facts_; }

  std::unique_ptr<GpuBuffer> create_buffer(Usage usage, std::size_t bytes) override {
    if (!staging_.hold_reserve()) return nullptr;
    staging_.note_new_buffer();
    return try_buffer(usage, bytes);
  }

  std::unique_ptr<Pipeline> create_pipeline(const std::string& name, const std::string& wgsl,
                                            const std::vector<bool>& writable) override {
    check_usable();
    abi::ShaderSourceWGSL source{.code = view(wgsl)};
    abi::ShaderModuleDescriptor shader{.next = &source.chain, .label = view(name)};
    // This leaves out the counter that wgpu would add to every loop in case it never ends.
    Owned module(api_.DeviceCreateShaderModuleTrusted(device_.get(), &shader, abi::kBoundsChecks),
                 api_.ShaderModuleRelease);
    Owned group_layout = create_group_layout(writable);
    check("compile a kernel");
    abi::Handle groups = group_layout.get();
    abi::PipelineLayoutDescriptor shape{.layout_count = 1, .layouts = &groups};
    Owned layout(api_.DeviceCreatePipelineLayout(device_.get(), &shape),
                 api_.PipelineLayoutRelease);
    abi::ComputePipelineDescriptor descriptor{
        .label = view(name),
        .layout = layout.get(),
        .compute = {.module = module.get(), .entry_point = view("main")}};
    Owned pipeline(api_.DeviceCreateComputePipeline(device_.get(), &descriptor),
                   api_.ComputePipelineRelease);
    check("compile a kernel");
    return std::make_unique<WgpuPipeline>(std::move(pipeline), std::move(group_layout));
  }

  std::unique_ptr<BindGroup> create_bind_group(const Pipeline& pipeline, const GpuBuffer& uniforms,
                                               std::size_t uniform_bytes,
                                               std::span<GpuBuffer* const> storage) override {
    check_usable();
    std::vector<abi::BindGroupEntry> entries = {
        {.buffer = native(uniforms).handle.get(), .size = uniform_bytes}};
    for (const GpuBuffer* buffer : storage) {
      entries.push_back({.binding = static_cast<std::uint32_t>(entries.size()),
                         .buffer = native(*buffer).handle.get(),
                         .size = native(*buffer).bytes});
    }
    if (status_) {
      entries.push_back({.binding = kStatusBinding,
                         .buffer = native(*status_).handle.get(),
                         .size = kStatusBytes});
    }
    abi::BindGroupDescriptor descriptor{.layout = native(pipeline).layout.get(),
                                        .entry_count = entries.size(),
                                        .entries = entries.data()};
    Owned group(api_.DeviceCreateBindGroup(device_.get(), &descriptor), api_.BindGroupRelease);
    check("bind a kernel's buffers");
    return std::make_unique<WgpuBindGroup>(std::move(group));
  }

  void dispatch(const Pipeline& pipeline, const BindGroup& group, std::uint32_t uniform_offset,
                std::uint32_t x, std::uint32_t y) override {
    check_usable();
    if (!pass_) pass_.reset(api_.CommandEncoderBeginComputePass(encoder(), nullptr));
    api_.ComputePassEncoderSetPipeline(pass_.get(), native(pipeline).handle.get());
    api_.ComputePassEncoderSetBindGroup(pass_.get(), 0, native(group).handle.get(), 1,
                                        &uniform_offset);
    api_.ComputePassEncoderDispatchWorkgroups(pass_.get(), x, y, 1);
    check_queue();
  }

  void copy(const GpuBuffer& from, std::size_t from_offset, const GpuBuffer& to,
            std::size_t to_offset, std::size_t bytes) override {
    end_pass();
    api_.CommandEncoderCopyBufferToBuffer(encoder(), native(from).handle.get(), from_offset,
                                          native(to).handle.get(), to_offset, bytes);
    check_queue();
  }

  void write(const GpuBuffer& to, std::size_t offset, const void* from,
             std::size_t bytes) override {
    check_usable();
    if (!staging_.fits(bytes)) {
      LongWork work;
      poll(true);  // Earlier writes give their room back.
      if (!staging_.fits(bytes)) staging_.release_reserve();
    }
    staging_.note_write(bytes);
    api_.QueueWriteBuffer(queue_.get(), native(to).handle.get(), offset, from, bytes);
    check_queue();
  }

  bool can_write(std::size_t bytes) override {
    return staging_.hold_reserve() && staging_.fits(bytes);
  }

  Submission submit() override {
    end_pass();
    Owned commands(api_.CommandEncoderFinish(encoder(), nullptr), api_.CommandBufferRelease);
    encoder_.reset();
    check_queue();
    abi::Handle handle = commands.get();
    guarded([&] { api_.QueueSubmitForIndex(queue_.get(), 1, &handle); });
    auto count = [](abi::Enum, abi::StringView, void* context, void*) {
      ++static_cast<WgpuDevice*>(context)->finished_;
    };
    api_.QueueOnSubmittedWorkDone(queue_.get(), {.callback = count, .context = this});
    return ++submitted_;
  }

  void wait(Submission submission) override {
    auto has_finished = [this, submission] {
      check_queue();
      if (finished_ < submission) poll(false);
      return finished_ >= submission;
    };
    // A software adapter needs the core.
    bool spins = facts_.hardware != Hardware::software;
    wait_until(has_finished, spins ? kSpinTime : std::chrono::microseconds(0));
  }

  std::byte* map(const GpuBuffer& buffer, std::size_t bytes) override {
    check_queue();
    abi::Handle handle = native(buffer).handle.get();
    abi::Flags mode = native(buffer).usage == Usage::upload ? abi::kMapWrite : abi::kMapRead;
    auto record = [](abi::Enum status, abi::StringView, void* context, void*) {
      static_cast<WgpuDevice*>(context)->map_status_ = status;
    };
    map_status_.reset();
    api_.BufferMapAsync(handle, mode, 0, bytes, {.callback = record, .context = this});
    check_queue();
    poll(false);
    if (!map_status_) {
      LongWork work;
      poll(true);
    }
    if (map_status_ != abi::kMapSuccess && !error_) error_ = "a buffer could not be mapped";
    check_queue();
    void* mapped = nullptr;
    guarded([&] { mapped = api_.BufferGetMappedRange(handle, 0, bytes); });
    return static_cast<std::byte*>(mapped);
  }

  void unmap(const GpuBuffer& buffer) override {
    api_.BufferUnmap(native(buffer).handle.get());
    check_queue();
  }

  std::uint32_t take_status() override {
    if (!status_) return 0;
    copy(*status_, 0, *status_copy_, 0, kStatusBytes);
    submit();
    std::uint32_t status = 0;
    std::memcpy(&status, map(*status_copy_, kStatusBytes), kStatusBytes);
    unmap(*status_copy_);
    constexpr std::uint32_t kClear = 0;
    if (status != kClear) write(*status_, 0, &kClear, kStatusBytes);
    return status;
  }

  std::unique_ptr<QuerySet> create_query_set(std::uint32_t timestamps) override {
    abi::QuerySetDescriptor descriptor{.count = timestamps};
    Owned set(api_.DeviceCreateQuerySet(device_.get(), &descriptor), api_.QuerySetRelease);
    check("make timestamp queries");
    return std::make_unique<WgpuQuerySet>(std::move(set));
  }

  // Standard WebGPU writes timestamps only at the edges of a pass, so this makes an empty one.
  void write_timestamp(const QuerySet& set, std::uint32_t index) override {
    end_pass();
    abi::PassTimestampWrites writes{.set = native(set).handle.get(), .end = index};
    abi::ComputePassDescriptor descriptor{.timestamps = &writes};
    pass_.reset(api_.CommandEncoderBeginComputePass(encoder(), &descriptor));
    end_pass();
    check_queue();
  }

  void resolve_timestamps(const QuerySet& set, std::uint32_t count, const GpuBuffer& to) override {
    end_pass();
    api_.CommandEncoderResolveQuerySet(encoder(), native(set).handle.get(), 0, count,
                                       native(to).handle.get(), 0);
    check_queue();
  }

 private:
  std::unique_ptr<GpuBuffer> try_buffer(Usage usage, std::size_t bytes) {
    abi::BufferDescriptor descriptor{.usage = usage_flags(usage), .size = bytes};
    check_usable();
    // wgpu-native 29 files both a lack of memory and a lost device under validation. Nothing else
    // can be invalid here.
    constexpr std::array kFilters = {abi::kOutOfMemoryFilter, abi::kValidationFilter};
    for (abi::Enum filter : kFilters) api_.DevicePushErrorScope(device_.get(), filter);
    Owned buffer(api_.DeviceCreateBuffer(device_.get(), &descriptor), api_.BufferRelease);
    auto record = [](abi::Enum, abi::Enum type, abi::StringView why, void* context, void*) {
      if (type != abi::kNoError) static_cast<WgpuDevice*>(context)->note_error(why);
    };
    for (std::size_t i = 0; i < kFilters.size(); ++i) {
      api_.DevicePopErrorScope(device_.get(), {.callback = record, .context = this});
    }
    bool failed = std::exchange(error_, std::nullopt).has_value();
    check_usable();
    if (failed) return nullptr;
    return std::make_unique<WgpuBuffer>(std::move(buffer), usage, bytes);
  }

  void create_status() {
    status_ = create_buffer(Usage::storage, kStatusBytes);
    status_copy_ = create_buffer(Usage::download, kStatusBytes);
    if (!status_ || !status_copy_) fail<MemoryError>("{} is out of memory", facts_.description);
    --facts_.max_storage_buffers;
  }

  std::vector<abi::Enum> choose_features(const Adapter& adapter) {
    std::vector<abi::Enum> features;
    auto take_all = [&](std::initializer_list<abi::Enum> wanted) {
      bool offered = std::all_of(wanted.begin(), wanted.end(), [&](abi::Enum feature) {
        return abi::is_true(api_.AdapterHasFeature(adapter.handle, feature));
      });
      if (offered) features.insert(features.end(), wanted);
      return offered;
    };
    facts_.target.has_64_bit_types =
        take_all({abi::kShaderF64, abi::kShaderInt64, abi::kShaderInt64AtomicAllOps});
    facts_.target.has_float_atomics = take_all({abi::kShaderFloat32Atomic});
    facts_.target.has_subgroups =
        take_all({abi::kSubgroup}) && adapter.subgroup_size == ir::kSubgroupSize;
    has_timestamps_ = take_all({abi::kTimestampQuery});
    return features;
  }

  void request_device(const Adapter& adapter, bool baseline) {
    auto on_lost = [](const abi::Handle*, abi::Enum, abi::StringView, void* context, void*) {
      static_cast<WgpuDevice*>(context)->failure_ = kLost;
    };
    auto on_error = [](const abi::Handle*, abi::Enum, abi::StringView why, void* context, void*) {
      static_cast<WgpuDevice*>(context)->note_error(why);
    };
    auto on_device = [](abi::Enum, abi::Handle device, abi::StringView why, void* context, void*) {
      static_cast<WgpuDevice*>(context)->device_.reset(device);
      if (device == nullptr) static_cast<WgpuDevice*>(context)->error_ = to_string(why);
    };
    abi::DeviceDescriptor descriptor{.on_lost = {.callback = on_lost, .context = this},
                                     .on_error = {.callback = on_error, .context = this}};
    std::vector<abi::Enum> features;
    abi::Limits limits;
    if (!baseline) {
      features = choose_features(adapter);
      api_.AdapterGetLimits(adapter.handle, &limits);
      descriptor.feature_count = features.size();
      descriptor.features = features.data();
      descriptor.limits = &limits;
    } else if (facts_.cuts_loops) {
      std::memset(static_cast<void*>(&limits), 0xff, sizeof limits);  // Each asks for its default.
      limits.next = nullptr;
      limits.max_storage_buffers = kBaselineBuffers + 1;  // The status word takes one.
      descriptor.limits = &limits;
    }
    api_.AdapterRequestDevice(adapter.handle, &descriptor,
                              {.callback = on_device, .context = this});
    if (!device_) {
      fail<DeviceError>("{} could not be opened: {}. Update its driver, or choose another device.",
                        facts_.description, error_.value_or("no reason was given"));
    }
  }

  void read_limits() {
    abi::Limits limits;
    api_.DeviceGetLimits(device_.get(), &limits);
    if (limits.max_invocations < kLeastGroupSize) {
      fail<DeviceError>(
          "{} runs {} threads in a workgroup, and {} are needed. Choose another device.",
          facts_.description, limits.max_invocations, kLeastGroupSize);
    }
    facts_.target.shared_bytes = static_cast<int>(limits.max_workgroup_storage_size);
    facts_.max_binding_bytes = std::min(limits.max_storage_binding_size, limits.max_buffer_size);
    facts_.max_storage_buffers = limits.max_storage_buffers;
    facts_.max_group_size = std::min(limits.max_invocations, limits.max_group_width);
    facts_.uniform_alignment = limits.uniform_alignment;
  }

  Owned create_group_layout(const std::vector<bool>& writable) {
    std::vector<abi::BindGroupLayoutEntry> entries = {
        {.buffer = {.type = abi::kUniformBinding, .has_dynamic_offset = 1}}};
    for (bool is_output : writable) {
      entries.push_back(
          {.binding = static_cast<std::uint32_t>(entries.size()),
           .buffer = {.type = is_output ? abi::kStorageBinding : abi::kReadOnlyStorageBinding}});
    }
    if (status_)
      entries.push_back({.binding = kStatusBinding, .buffer = {.type = abi::kStorageBinding}});
    abi::BindGroupLayoutDescriptor descriptor{.entry_count = entries.size(),
                                              .entries = entries.data()};
    return {api_.DeviceCreateBindGroupLayout(device_.get(), &descriptor),
            api_.BindGroupLayoutRelease};
  }

  abi::Handle encoder() {
    if (!encoder_) encoder_.reset(api_.DeviceCreateCommandEncoder(device_.get(), nullptr));
    return encoder_.get();
  }

  void end_pass() {
    check_usable();
    if (pass_) api_.ComputePassEncoderEnd(pass_.get());
    pass_.reset();
  }

  void guarded(const std::function<void()>& call) {
    if (!returns_without_abort(call)) failure_ = kLost;
    check_queue();
  }

  void poll(bool waits) {
    guarded([&] { api_.DevicePoll(device_.get(), waits ? 1 : 0, nullptr); });
  }

  // Only the text of an error tells its cause.
  void note_error(abi::StringView why) {
    if (!error_) error_ = to_string(why);
    if (to_string(why).find("device is lost") != std::string::npos) failure_ = kLost;
  }

  void check_usable() const {
    check_not_inherited("webgpu");
    if (!failure_) return;
    fail<DeviceError>("{} cannot be used until the program restarts, because {}",
                      facts_.description, *failure_);
  }

  // After a call whose failure harms nothing else.
  void check(std::string_view action) {
    std::optional<std::string> error = std::exchange(error_, std::nullopt);
    check_usable();
    if (!error) return;
    if (error->find("Not enough memory") != std::string::npos) {
      fail<MemoryError>("{} has no memory left to {}", facts_.description, action);
    }
    fail<DeviceError>("{} could not {}: {}", facts_.description, action, *error);
  }

  // After a call whose failure takes earlier commands with it.
  void check_queue() {
    if (error_ && !failure_) failure_ = "queued work failed: " + *error_;
    check("queue work");
  }

  const abi::Functions& api_ = wgpu();
  DeviceFacts facts_;
  bool has_timestamps_ = false;
  // The callbacks write these, so they outlive the handles.
  std::optional<std::string> error_;
  std::optional<std::string> failure_;
  std::optional<abi::Enum> map_status_;
  Submission submitted_ = 0;
  Submission finished_ = 0;

  Owned device_{nullptr, api_.DeviceRelease};
  Owned queue_{nullptr, api_.QueueRelease};
  Owned encoder_{nullptr, api_.CommandEncoderRelease};
  Owned pass_{nullptr, api_.ComputePassEncoderRelease};
  StagingRoom staging_{[this](std::size_t bytes) { return try_buffer(Usage::upload, bytes); }};
  std::unique_ptr<GpuBuffer> status_;
  std::unique_ptr<GpuBuffer> status_copy_;
};

}  // namespace

std::unique_ptr<Device> open_device(int ordinal, bool baseline) {
  return std::make_unique<WgpuDevice>(wgpu().adapters.at(static_cast<std::size_t>(ordinal)),
                                      baseline);
}

}  // namespace plait::webgpu
