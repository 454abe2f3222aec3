#include "scratch.hpp"

#include "dsl/io/dlpack_abi.hpp"

#include <array>
#include <cstddef>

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

TEST_CASE("Any byte but 0 in borrowed booleans is true") {
  std::vector<std::uint8_t> bytes(300);
  for (std::size_t i = 0; i < bytes.size(); ++i) bytes[i] = std::array{255, 0, 2}[i % 3];
  DLManagedTensor* tensor = to_dlpack(view_of(std::span(bytes)));
  tensor->dl_tensor.dtype.code = 6;
  const Array<bool> mask = from_dlpack<bool>(tensor);
  const Array<bool> same = repeated<bool>({300}, {true, false, true});
  CHECK(sum(mask).item() == 200);
  CHECK(sum(flip(mask, {0})).item() == 200);
  CHECK(sum(mask == same).item() == 300);
  CHECK(sum(mask & same).item() == 200);
  CHECK(sum(cast<std::uint8_t>(mask)).item() == 200);
  CHECK(einsum<"i,i->">(cast<float>(mask), ones({300})).item() == 200);
  CHECK(Array<int>(slice(mask, 0, {0, 3})).to_vector() == std::vector{1, 0, 1});
  CHECK(std::bit_cast<std::uint8_t>(mask(2)) == 1);
  const Scratch scratch;
  save_npy(scratch / "mask", mask);
  save_npy(scratch / "same", same);
  CHECK((scratch.read("mask") == scratch.read("same")));
  CHECK(bytes[0] == 255);
}

TEST_CASE("A versioned tensor carries whether its memory may be written, both ways") {
  static_assert(offsetof(DLManagedTensorVersioned, flags) == 24 &&
                sizeof(DLManagedTensorVersioned) == 80);
  static const float fixed[] = {1, 2, 3};
  DLManagedTensorVersioned* tensor = to_dlpack_versioned(flip(view_of(fixed, {3}), {0}));
  CHECK(tensor->version.major == 1);
  CHECK(tensor->flags == 1);
  CHECK(tensor->dl_tensor.data == static_cast<const void*>(fixed + 2));
  const Array<float> back = from_dlpack(tensor);
  CHECK(back.to_vector() == std::vector<float>{3, 2, 1});
  check_says(error_of([&] { back.set_at({0}, 9); }), "can't be written to");
  check_says(error_of([&] { back.set_at({0}, 9); }), "dlpack.cpp:");
  const Array<double> converted = from_dlpack<double>(to_dlpack_versioned(back));
  converted.set_at({0}, 9);
  CHECK(converted(0) == 9);

  const Array<float> mine = arange(3);
  tensor = to_dlpack_versioned(mine);
  CHECK(tensor->flags == 0);
  from_dlpack(tensor).set_at({0}, 9);
  CHECK(mine(0) == 9);
}

TEST_CASE("Const data is copied for a receiver that has no flags to read") {
  static const float fixed[] = {1, 2, 3};
  const Array<float> received = from_dlpack(to_dlpack(view_of(fixed, {3})));
  received.set_at({0}, 9);
  CHECK(received.to_vector() == std::vector<float>{9, 2, 3});
}

TEST_CASE("A tensor of another major version is refused and deleted") {
  Foreign foreign;
  DLManagedTensorVersioned* tensor = to_dlpack_versioned(from_dlpack(&foreign.tensor));
  tensor->version.major = 2;
  check_says(error_of([&] { from_dlpack(tensor); }), "DLPack 2.0");
  CHECK(foreign.deletions == 1);
}

}  // namespace
}  // namespace weft::io_tests
