#include "scratch.hpp"

#include <dlpack/dlpack.h>

namespace weft::io_tests {
namespace {

/// The transpose of [[1,2,3],[4,5,6]], from another library that counts its deleter's calls.
struct Foreign {
  float values[7] = {0, 1, 2, 3, 4, 5, 6};
  std::int64_t extents[2] = {3, 2}, strides[2] = {1, 3};
  int deletions = 0;
  DLManagedTensor tensor{
      {values, {kDLCPU, 0}, 2, {kDLFloat, 32, 1}, extents, strides, sizeof(float)},
      this,
      [](DLManagedTensor* self) { ++static_cast<Foreign*>(self->manager_ctx)->deletions; }};
};

TEST_CASE("An imported tensor is shared, and deleted with the last view of it") {
  Foreign foreign;
  Array<float> a = from_dlpack(&foreign.tensor);
  CHECK(a.shape() == Shape{3, 2});
  CHECK(a.to_vector() == std::vector<float>{1, 4, 2, 5, 3, 6});
  Array<float> row = select(a, 0, 1);
  a = {};
  row.set_at({1}, 50);
  CHECK(foreign.values[5] == 50);
  CHECK(foreign.deletions == 0);
  row = {};
  CHECK(foreign.deletions == 1);
}

TEST_CASE("An imported tensor of another type is converted, and no strides mean packed") {
  Foreign foreign;
  foreign.tensor.dl_tensor.strides = nullptr;
  const Array<double> a = from_dlpack<double>(&foreign.tensor);
  CHECK(foreign.deletions == 1);
  CHECK(a.to_vector() == std::vector<double>{1, 2, 3, 4, 5, 6});
}

TEST_CASE("A tensor that can't be imported is refused and deleted") {
  const auto check = [](void (*spoil)(DLTensor&), std::string_view cause) {
    Foreign foreign;
    spoil(foreign.tensor.dl_tensor);
    check_says(error_of([&] { from_dlpack(&foreign.tensor); }), cause);
    CHECK(foreign.deletions == 1);
  };
  check([](DLTensor& t) { t.device.device_type = kDLCUDA; }, "move it to the CPU");
  check([](DLTensor& t) { t.dtype.lanes = 4; }, "4 lanes");
  check([](DLTensor& t) { t.dtype.bits = 128; }, "128 bits");
  check([](DLTensor& t) { t.ndim = -1; }, "not -1");
  check([](DLTensor& t) { t.shape[0] = -1; }, "extent -1");
  check([](DLTensor& t) { t.byte_offset = 1; }, "aligned");
  check([](DLTensor& t) { t.data = nullptr; }, "null pointer");
  check_says(error_of([] { from_dlpack(nullptr); }), "null pointer");
}

TEST_CASE("An exported view keeps its strides, and its memory until the deleter runs") {
  Foreign foreign;
  DLManagedTensor* exported = to_dlpack(slice(from_dlpack(&foreign.tensor), 0, {1, 3}));
  const DLTensor& t = exported->dl_tensor;
  CHECK(static_cast<char*>(t.data) + t.byte_offset == static_cast<void*>(foreign.values + 2));
  CHECK(std::vector(t.shape, t.shape + t.ndim) == std::vector<std::int64_t>{2, 2});
  CHECK(std::vector(t.strides, t.strides + t.ndim) == std::vector<std::int64_t>{1, 3});
  CHECK(std::vector<int>{t.dtype.code, t.dtype.bits, t.dtype.lanes} ==
        std::vector<int>{kDLFloat, 32, 1});
  CHECK(t.device.device_type == kDLCPU);
  CHECK(foreign.deletions == 0);
  exported->deleter(exported);
  CHECK(foreign.deletions == 1);
}

TEST_CASE("Scalars, empty arrays, reversed views and expressions come back from DLPack") {
  CHECK(from_dlpack(to_dlpack(scalar(bf16(1.5)))).item() == 1.5);
  CHECK(from_dlpack(to_dlpack(zeros({2, 0}))).shape() == Shape{2, 0});
  CHECK(from_dlpack(to_dlpack(flip(arange(3), {0}))).to_vector() == std::vector<float>{2, 1, 0});
  CHECK(from_dlpack(to_dlpack(arange(3) + 1)).to_vector() == std::vector<float>{1, 2, 3});
  check_says(error_of([] { return to_dlpack(ones<i4>({2})); }), "DLPack has no i4");
}

}  // namespace
}  // namespace weft::io_tests
