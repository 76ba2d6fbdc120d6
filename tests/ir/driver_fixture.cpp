// Opens the drivers, and moves columns to and from them.
#include "ir/driver_fixture.h"

#include <cstring>
#include <fstream>
#include <map>

#include "backends/check/check.h"
#include "backends/cuda/cuda.h"
#include "backends/registry.h"
#include "backends/webgpu/webgpu.h"
#include "core/environment.h"
#include "core/fail.h"
#include "cpu/host_driver.h"
#include "plan/executor.h"

namespace plait::test {
namespace {

kernels::Driver& open(const std::string& name) {
  static auto* const kOpened = new std::map<std::string, std::unique_ptr<kernels::Driver>>;
  std::unique_ptr<kernels::Driver>& driver = (*kOpened)[name];
  if (!driver && name == "cpu") driver = open_host_driver();
  if (driver) return *driver;
  if (name == "check") return *(driver = check::open_driver(0, name));
  bool is_cuda = name == "cuda";
  (is_cuda ? cuda::device_count : webgpu::device_count)();  // Throws if there is none.
  driver = (is_cuda ? cuda::open_driver : webgpu::open_driver)(0, name);
  return *driver;
}

}  // namespace

void DriverTest::SetUp() {
  try {
    driver_ = &open(GetParam());
  } catch (const DeviceError& error) {
    GTEST_SKIP() << error.what();
  }
}

void DriverTest::TearDown() {
  if (driver_ != nullptr) memory().synchronize();
}

std::vector<DType> DriverTest::dtypes() const {
  std::vector<DType> supported(kDTypeCount - (driver_->info().has_float64 ? 0 : 1));
  for (std::size_t i = 0; i < supported.size(); ++i) supported[i] = static_cast<DType>(i);
  return supported;
}

Buffer DriverTest::upload(const Column& column) const {
  std::size_t size = itemsize(column.dtype);
  std::vector<std::byte> bytes(column.bits.size() * size);
  for (std::size_t i = 0; i < column.bits.size(); ++i) {
    std::memcpy(&bytes[i * size], &column.bits[i], size);
  }
  Buffer buffer = memory().allocate(bytes.size());
  memory().upload(bytes.data(), buffer, bytes.size());
  return buffer;
}

std::vector<Bits> DriverTest::download(const Buffer& buffer, DType dtype, std::size_t count) const {
  std::size_t size = itemsize(dtype);
  std::vector<std::byte> bytes(count * size);
  memory().download(buffer, 0, bytes.data(), bytes.size());
  std::vector<Bits> bits(count);
  for (std::size_t i = 0; i < count; ++i) std::memcpy(&bits[i], &bytes[i * size], size);
  return bits;
}

std::unique_ptr<kernels::Kernel> DriverTest::compile(const ir::Program& program) const {
  // As the executor does, so that Chromium sees these kernels too.
  auto folder = environment_text("PLAIT_DUMP_KERNELS");
  if (folder && GetParam() == "webgpu") {
    std::ofstream file(fmt::format("{}/{}.wgsl", *folder, program.digest.hex()));
    EXPECT_TRUE(file << driver_->source(program)) << "cannot write to " << *folder;
  }
  // This is where the check of CUDA source listens, if it is on.
  const auto& observer = static_cast<plan::Executor&>(backends::open("cpu")).kernel_observer;
  if (observer) observer(program);
  return driver_->compile(program);
}

void DriverTest::run(const ir::Program& program, std::uint32_t groups,
                     const std::vector<const Buffer*>& buffers,
                     const std::vector<Bits>& parameters) const {
  driver_->launch(*compile(program), groups, buffers, parameters);
}

std::vector<Column> DriverTest::map(
    const std::vector<Column>& inputs,
    const std::function<ir::Values(const ir::Values&)>& function) const {
  // The results share a buffer, each in a slot of 8 bytes, since there may be more than can be
  // bound.
  ir::Builder builder("map", kGroupSize);
  ir::StorageId output = builder.declare({ir::Space::output});
  ir::Value row = thread_id(builder);
  std::size_t rows = inputs[0].bits.size();
  std::vector<Column> results;
  builder.if_(row < rows, [&] {
    ir::Values arguments;
    for (const Column& input : inputs) {
      arguments.push_back(builder.load(builder.declare({ir::Space::input}), input.dtype, row));
    }
    for (ir::Value result : function(arguments)) {
      builder.store(output, (row + results.size() * rows) * (8 / itemsize(result.dtype())), result);
      results.push_back({result.dtype(), {}});
    }
  });

  std::vector<Buffer> buffers;
  buffers.push_back(upload({uint64, std::vector<Bits>(results.size() * rows)}));
  for (const Column& input : inputs) buffers.push_back(upload(input));
  std::vector<const Buffer*> bound(buffers.size());
  for (std::size_t i = 0; i < buffers.size(); ++i) bound[i] = &buffers[i];
  run(builder.finish(), static_cast<std::uint32_t>((rows - 1) / kGroupSize + 1), bound);

  std::vector<Bits> slots = download(buffers[0], uint64, results.size() * rows);
  for (std::size_t i = 0; i < slots.size(); ++i) {
    Column& result = results[i / rows];
    result.bits.push_back(slots[i] & bit_mask(result.dtype));
  }
  return results;
}

}  // namespace plait::test
