#include <weft/internal/core/fail.hpp>
#include <weft/internal/io/type_codes.hpp>

#include <dlpack/dlpack.h>

#include <algorithm>
#include <optional>

namespace weft::detail::io {
namespace {

template <class T>
using Code = std::optional<T>;

struct Codes {
  Type type;
  Code<std::string_view> safetensors, numpy;
  Code<std::uint8_t> idx, dlpack;
};

// These are newer than DLPack 0.6, the oldest header that Weft builds with.
constexpr std::uint8_t dlpack_bool = 6, dlpack_f8e4m3fn = 10, dlpack_f8e5m2 = 12;
constexpr std::nullopt_t lacks = std::nullopt;

// clang-format off
constexpr Codes table[] = {
    {Type::boolean, "BOOL",    "b1",  lacks, dlpack_bool},
    {Type::u8,      "U8",      "u1",  0x08,  kDLUInt},
    {Type::i8,      "I8",      "i1",  0x09,  kDLInt},
    {Type::u16,     "U16",     "u2",  lacks, kDLUInt},
    {Type::i16,     "I16",     "i2",  0x0B,  kDLInt},
    {Type::u32,     "U32",     "u4",  lacks, kDLUInt},
    {Type::i32,     "I32",     "i4",  0x0C,  kDLInt},
    {Type::u64,     "U64",     "u8",  lacks, kDLUInt},
    {Type::i64,     "I64",     "i8",  lacks, kDLInt},
    {Type::f8e4m3,  "F8_E4M3", lacks, lacks, dlpack_f8e4m3fn},
    {Type::f8e5m2,  "F8_E5M2", lacks, lacks, dlpack_f8e5m2},
    {Type::f16,     "F16",     "f2",  lacks, kDLFloat},
    {Type::bf16,    "BF16",    lacks, lacks, kDLBfloat},
    {Type::f32,     "F32",     "f4",  0x0D,  kDLFloat},
    {Type::f64,     "F64",     "f8",  0x0E,  kDLFloat},
    {Type::c16,     lacks,     lacks, lacks, kDLComplex},
    {Type::c32,     "C64",     "c8",  lacks, kDLComplex},
    {Type::c64,     lacks,     "c16", lacks, kDLComplex}};
// clang-format on

template <class T>
T code_in(std::string_view format, Code<T> Codes::* column, Type type) {
  const Codes* row = std::ranges::find(table, type, &Codes::type);
  const bool listed = row != std::end(table);
  if (listed && row->*column) return *(row->*column);
  fail("{} has no {} type; convert the array with cast<T>(...){}", format, facts(type).name,
       listed && row->safetensors ? ", or save it as safetensors"
       : listed && row->numpy     ? ", or save it as .npy"
                                  : "");
}

template <class Matches>
Type type_that(Matches matches) {
  const Codes* row = std::ranges::find_if(table, matches);
  return row == std::end(table) ? Type::none : row->type;
}

}  // namespace

std::string_view safetensors_code(Type type) {
  return code_in("safetensors", &Codes::safetensors, type);
}
std::string_view numpy_code(Type type) { return code_in("NumPy", &Codes::numpy, type); }
std::uint8_t idx_code(Type type) { return code_in("IDX", &Codes::idx, type); }
std::uint8_t dlpack_code(Type type) { return code_in("DLPack", &Codes::dlpack, type); }

Type safetensors_type(std::string_view code) {
  return type_that([&](const Codes& row) { return row.safetensors == code; });
}
Type numpy_type(std::string_view code) {
  return type_that([&](const Codes& row) { return row.numpy == code; });
}
Type idx_type(std::uint8_t code) {
  return type_that([&](const Codes& row) { return row.idx == code; });
}
Type dlpack_type(std::uint8_t code, int bits) {
  return type_that(
      [&](const Codes& row) { return row.dlpack == code && facts(row.type).bits == bits; });
}

}  // namespace weft::detail::io
