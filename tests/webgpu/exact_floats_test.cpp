// The shorter float code for devices that pass the probe, and the probe itself.
#include <cmath>

#include "backends/webgpu/probe.h"
#include "backends/webgpu/wgsl.h"
#include "core/fail.h"
#include "ir/driver_fixture.h"
#include "ir/reference.h"

namespace plait::webgpu {
namespace {

using ir::Space;
using ir::Value;
using test::Column;

constexpr ir::Target kExact = {
    .has_64_bit_types = true, .has_exact_fma = true, .converts_float16 = true};

// The CPU has all that `kExact` claims, so this runs where no GPU does.
class ExactFloatLowering : public test::DriverTest {
 protected:
  using Function = std::function<Value(Value, Value)>;

  // Holds the lowered `function` to the CPU's own operations, wherever `applies` to their result.
  void expect_same(DType dtype, const Function& function,
                   const std::function<bool(Bits)>& applies = nullptr) {
    constexpr std::uint32_t kRows = 400 * test::kGroupSize;
    Column a{dtype, test::random_values(dtype, kRows, 1)};
    Column b{dtype, test::random_values(dtype, kRows, 2)};
    std::vector<Bits> edges = test::edge_values(dtype);
    for (std::size_t i = 0; i < edges.size() * edges.size(); ++i) {
      a.bits.at(i) = edges[i / edges.size()];
      b.bits.at(i) = edges[i % edges.size()];
    }
    ir::Builder builder("pairs", test::kGroupSize);
    Value row = test::thread_id(builder);
    Value left = builder.load(builder.declare({Space::input}), dtype, row);
    Value right = builder.load(builder.declare({Space::input}), dtype, row);
    builder.store(builder.declare({Space::output}), row, function(left, right));
    ir::Program kernel = builder.finish();
    auto results = [&](const ir::Program& program) {
      Buffer first = upload(a);
      Buffer second = upload(b);
      Buffer output = upload(a);
      run(program, kRows / test::kGroupSize, {&first, &second, &output});
      return download(output, dtype, kRows);
    };
    std::vector<Bits> expected = results(kernel);
    std::vector<Bits> got = results(ir::lower(kernel, kExact));
    for (std::size_t i = 0; i < kRows; ++i) {
      if (applies && !applies(expected[i])) continue;
      ASSERT_TRUE(got[i] == expected[i] ||
                  (test::is_nan_bits(dtype, got[i]) && test::is_nan_bits(dtype, expected[i])))
          << fmt::format("{} {:#x} and {:#x} gave {:#x}, not {:#x}", dtype, a.bits[i], b.bits[i],
                         got[i], expected[i]);
    }
  }
};
INSTANTIATE_TEST_SUITE_P(, ExactFloatLowering, testing::Values("cpu"),
                         [](const auto& instance) { return instance.param; });

TEST_P(ExactFloatLowering, KeepsEveryRoundingAndTheSignOfZero) {
  for (DType dtype : {float16, bfloat16, float32, float64}) {
    expect_same(dtype, [](Value a, Value b) { return a + b; });
    expect_same(dtype, [](Value a, Value b) { return a - b; });
    expect_same(dtype, [](Value a, Value b) { return a * b; });
    expect_same(dtype, [](Value a, Value b) {
      ir::Variable sum(a * b);
      a.builder().if_(a < b, [&] { sum.set(select(a < 1, sum.get() - a, b * 0.0)); });
      return sum.get() + b;
    });
  }
}

TEST_P(ExactFloatLowering, RoundsQuotientsAndRootsCorrectly) {
  // A subnormal is rounded twice.
  auto is_normal = [](Bits x) { return !test::is_subnormal_bits(float32, x); };
  expect_same(
      float32, [](Value a, Value b) { return a / b; }, is_normal);
  expect_same(float32, [](Value a, Value) { return apply(ir::Op::sqrt, {a}); });
}

// Spoils the source of each kernel, as a worse driver would.
class SpoiledDevice final : public Device {
 public:
  SpoiledDevice(std::string_view builtin, std::string replacement)
      : builtin_(builtin), replacement_(std::move(replacement)) {}

  std::unique_ptr<Pipeline> create_pipeline(const std::string& name, const std::string& wgsl,
                                            const std::vector<bool>& writable) override {
    std::string source = wgsl;
    for (std::size_t at = 0; (at = source.find("= " + builtin_ + "(")) != std::string::npos;) {
      source.replace(at + 2, builtin_.size(), "spoiled");
    }
    return real_->create_pipeline(name, source + replacement_, writable);
  }
  const DeviceFacts& facts() const override { return real_->facts(); }
  std::unique_ptr<GpuBuffer> create_buffer(Usage usage, std::size_t bytes) override {
    return real_->create_buffer(usage, bytes);
  }
  std::unique_ptr<BindGroup> create_bind_group(const Pipeline& pipeline, const GpuBuffer& uniforms,
                                               std::size_t bytes,
                                               std::span<GpuBuffer* const> storage) override {
    return real_->create_bind_group(pipeline, uniforms, bytes, storage);
  }
  void dispatch(const Pipeline& pipeline, const BindGroup& group, std::uint32_t offset,
                std::uint32_t x, std::uint32_t y) override {
    real_->dispatch(pipeline, group, offset, x, y);
  }
  void copy(const GpuBuffer& from, std::size_t from_offset, const GpuBuffer& to,
            std::size_t to_offset, std::size_t bytes) override {
    real_->copy(from, from_offset, to, to_offset, bytes);
  }
  void write(const GpuBuffer& to, std::size_t offset, const void* from,
             std::size_t bytes) override {
    real_->write(to, offset, from, bytes);
  }
  Submission submit() override { return real_->submit(); }
  void wait(Submission submission) override { real_->wait(submission); }
  std::byte* map(const GpuBuffer& buffer, std::size_t bytes) override {
    return real_->map(buffer, bytes);
  }
  void unmap(const GpuBuffer& buffer) override { real_->unmap(buffer); }
  std::unique_ptr<QuerySet> create_query_set(std::uint32_t) override { return nullptr; }
  void write_timestamp(const QuerySet&, std::uint32_t) override {}
  void resolve_timestamps(const QuerySet&, std::uint32_t, const GpuBuffer&) override {}

 private:
  std::unique_ptr<Device> real_ = open_device(0, true);  // Every float is then a float32.
  std::string builtin_;
  std::string replacement_;
};

class FloatProbe : public test::DriverTest {};
INSTANTIATE_TEST_SUITE_P(, FloatProbe, testing::Values("webgpu"),
                         [](const auto& instance) { return instance.param; });

TEST_P(FloatProbe, RejectsAnFmaThatRoundsTwice) {
  SpoiledDevice device("fma", R"(fn spoiled(a: f32, b: f32, c: f32) -> f32 {
    return bitcast<f32>(bitcast<u32>(a * b) | launch.zero) + c; })");
  EXPECT_FALSE(probe_floats(device).has_exact_fma);
}

TEST_P(FloatProbe, RejectsInexactConversions) {
  // These truncate, flush subnormals, and saturate.
  for (const char* spoil :
       {"bitcast<f32>(bitcast<u32>(x.x) & 0xffffe000u)", "select(x.x, x.x * 1e-9, abs(x.x) < 6e-5)",
        "select(x.x, sign(x.x) * 65504.0, abs(x.x) > 65504.0 && abs(x.x) < 1e6)"}) {
    SpoiledDevice device(
        "pack2x16float",
        fmt::format("fn spoiled(x: vec2f) -> u32 {{ return pack2x16float(vec2({}, 0.0)); }}",
                    spoil));
    EXPECT_FALSE(probe_floats(device).converts_float16) << spoil;
  }
}

TEST_P(FloatProbe, PassesOnNvidiasDriver) {
  std::unique_ptr<Device> device = open_device(0, false);
  if (!device->facts().is_worth_probing) GTEST_SKIP() << "this is another driver";
  ir::Target target = probe_floats(*device);
  EXPECT_TRUE(target.has_exact_fma);
  EXPECT_TRUE(target.converts_float16);
}

}  // namespace
}  // namespace plait::webgpu
