// Exports and imports through DLPack.
#include <memory>

#include "interop/dlpack_abi.h"
#include "interop/shared.h"

namespace plait::test {
namespace {

using Floats = std::vector<float>;

// A consumer's hold on a tensor.
class Tensor {
 public:
  explicit Tensor(DLManagedTensorVersioned* tensor)
      : managed_(dlpack::Managed::from(tensor), [](dlpack::Managed* it) { it->deleter(it); }) {}
  const dlpack::Tensor* operator->() const { return &managed_->tensor; }
  float* data() const { return static_cast<float*>(managed_->tensor.data); }
  Shape strides() const { return std::span(managed_->tensor.strides, managed_->tensor.ndim); }
  bool is_read_only() const { return managed_->flags == dlpack::kReadOnly; }

 private:
  std::shared_ptr<dlpack::Managed> managed_;
};

TEST_P(Shared, ExportsInPlaceAndShowsTheConsumersWrites) {
  Array x = permute_dims(reshape(array(counting(6)), {2, 3}), {1, 0});
  Stats before = stats();
  Tensor tensor(to_dlpack(x));
  EXPECT_EQ(stats().launches, before.launches);
  EXPECT_EQ(tensor->device, (dlpack::Place{device() == "cpu" ? 1 : 2, 0}));
  EXPECT_EQ(tensor->dtype, (dlpack::DataType{2, 32, 1}));
  EXPECT_EQ(Shape(std::span(tensor->shape, tensor->ndim)), (Shape{3, 2}));
  EXPECT_EQ(tensor.strides(), (Shape{1, 3}));
  EXPECT_FALSE(tensor.is_read_only());
  EXPECT_EQ(get<float>(device(), tensor.data(), 6), counting(6));
  EXPECT_EQ(Tensor(to_dlpack(x(2))).data(), tensor.data() + 2);

  Array later = x + 1;
  synchronize();
  put(device(), tensor.data(), counting(6, 10));
  EXPECT_THAT(x, HasValues({10, 13, 11, 14, 12, 15}));
  EXPECT_THAT(later, HasValues({1, 4, 2, 5, 3, 6}));
  x.at(0, 0) = -1;
  EXPECT_EQ(get<float>(device(), tensor.data(), 6), counting(6, 10));
}

TEST_P(Shared, AnExportReachesNoOtherArray) {
  for (int other = 0; other < 5; ++other) {
    Array x = array(counting(4));
    if (other == 4) (void)Tensor(to_dlpack(x));
    Array kept = x;
    if (other == 1) kept = reshape(x, {2, 2});
    if (other == 2) kept = x * 1;
    if (other == 3) kept = astype(x, float64);
    Tensor tensor(to_dlpack(x));
    put(device(), tensor.data(), Floats(4, 9));
    EXPECT_THAT(kept, HasValues(counting(4))) << other;
    EXPECT_THAT(x, HasValues({9, 9, 9, 9})) << other;
  }
}

TEST_P(Shared, ReadOnlyExportsShareAndAreNeverOverwritten) {
  Array x = array(counting(4));
  Array same = x;
  Tensor tensor(to_dlpack(x, {.read_only = true}));
  EXPECT_TRUE(tensor.is_read_only());
  EXPECT_EQ(Tensor(to_dlpack(same, {.read_only = true})).data(), tensor.data());
  EXPECT_NE(Tensor(to_dlpack(same)).data(), tensor.data());
  x.at(0) = 5;
  EXPECT_EQ(get<float>(device(), tensor.data(), 4), counting(4));

  Tensor broadcast(to_dlpack(broadcast_to(x, {1000, 4})));
  EXPECT_TRUE(broadcast.is_read_only());
  EXPECT_EQ(broadcast.strides(), (Shape{0, 1}));
  EXPECT_EQ(get<float>(device(), broadcast.data(), 4), (Floats{5, 1, 2, 3}));

  Array windows = sliding_window_view(array(counting(4)), 2);  // With a second name, it is copied.
  EXPECT_TRUE(Tensor(to_dlpack(windows)).is_read_only());

  Outside memory(device(), counting(4));
  Tensor constant(to_dlpack(borrow(memory.data<const float>() + 1, {3}, {.device = device()})));
  EXPECT_TRUE(constant.is_read_only());
  EXPECT_EQ(constant.data(), memory.data() + 1);
}

TEST_P(Shared, ExportedMemoryCountsUntilTheConsumerLetsGo) {
  std::int64_t before = stats().bytes_in_use;
  {
    Tensor tensor(to_dlpack(full({1024}, 7.f)));
    EXPECT_EQ(stats().bytes_in_use, before + 4096);
    Array other = stored(full({1024}, 8.f));
    EXPECT_EQ(get<float>(device(), tensor.data(), 1024), Floats(1024, 7));
  }
  EXPECT_EQ(stats().bytes_in_use, before);
}

TEST_P(Shared, EveryDtypeAndShapeMakesTheRoundTrip) {
  for (DType dtype : dtypes()) {
    EXPECT_THAT(from_dlpack(to_dlpack(astype(array({1, 0, 1}), dtype))),
                IsArray(dtype, {3}, {1, 0, 1}));
  }
  EXPECT_THAT(from_dlpack(to_dlpack(array(2.f))), IsArray(float32, {}, {2}));
  EXPECT_THAT(from_dlpack(to_dlpack(zeros({2, 0}))), IsArray(float32, {2, 0}, {}));
  Array x = reshape(array(counting(6)), {2, 3});
  EXPECT_THAT(from_dlpack(to_dlpack(reshape(permute_dims(x, {1, 0}), {6}))),
              HasValues({0, 3, 1, 4, 2, 5}));
  Array reversed = from_dlpack(to_dlpack(std::exchange(x, {})(Slice(), Slice({}, {}, -2))));
  EXPECT_THAT(reversed, HasValues({2, 0, 5, 3}));
  EXPECT_EQ(reversed.device(), device());
}

TEST_P(Shared, ImportsOffsetsAndNullStridesAndRefusesTheRest) {
  Outside memory(device(), counting(8));
  std::int64_t shape[] = {2, 3};
  int calls = 0;
  const dlpack::Managed good = {
      .version = {1, 7},
      .context = &calls,
      .deleter = [](dlpack::Managed* self) { ++*static_cast<int*>(self->context); },
      .flags = 0,
      .tensor = {memory.data(), {device() == "cpu" ? 1 : 2, 0}, 2, {2, 32, 1}, shape, nullptr, 4}};
  dlpack::Managed given = good;
  auto attempt = [&](auto change) {
    given = good;
    change(given.tensor);
    return from_dlpack(given.as_public());
  };
  using T = dlpack::Tensor;
  EXPECT_ERROR(attempt([&](T&) { given.version = {2, 0}; }), ValueError, "from_dlpack:", "2.0");
  EXPECT_ERROR(attempt([](T& it) { it.dtype.lanes = 4; }), TypeError, "4 lanes");
  EXPECT_ERROR(attempt([](T& it) { it.dtype.bits = 8; }), TypeError, "8-bit");
  EXPECT_ERROR(attempt([](T& it) { it.dtype = {5, 32, 1}; }), TypeError, "32-bit");
  EXPECT_ERROR(attempt([](T& it) { it.device.type = 10; }), ValueError, "device (10, 0)");
  EXPECT_ERROR(attempt([](T& it) { it.byte_offset = 1; }), ValueError, "from_dlpack:", "aligned");
  EXPECT_ERROR(attempt([](T& it) { it.data = nullptr; }), ValueError, "null");
  EXPECT_ERROR(attempt([](T& it) { it.shape = nullptr; }), ValueError, "no shape");
  EXPECT_ERROR(attempt([](T& it) { it.ndim = 33; }), ValueError, "33 axes");
  EXPECT_ERROR(from_dlpack(nullptr), ValueError, "null");
  synchronize();
  EXPECT_EQ(calls, 0);

  EXPECT_THAT(attempt([](T&) {}), IsArray(float32, {2, 3}, {1, 2, 3, 4, 5, 6}));
  synchronize();
  EXPECT_EQ(calls, 1);
}

}  // namespace
}  // namespace plait::test
