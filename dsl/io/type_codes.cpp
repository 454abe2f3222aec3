#include "dsl/io/type_codes.hpp"
#include "dsl/core/fail.hpp"

#include <dlpack/dlpack.h>

#include <algorithm>
#include <optional>

namespace weft::detail::io {
namespace {

template <class T>
using Code = std::optional<T>;

struct Codes {
  Type type;
  Code<std::uint8_t> idx, dlpack;
  Code<std::string_view> safetensors, numpy;
};

// These are newer than DLPack 0.6, the oldest header that Weft builds with.
constexpr std::uint8_t dlpack_bool = 6, dlpack_f8e4m3fn = 10, dlpack_f8e5m2 = 12;
constexpr std::nullopt_t lacks = std::nullopt;

// clang-format off
constexpr Codes table[] = {
    {Type::boolean, lacks, dlpack_bool,     "BOOL",    "b1"},
    {Type::u8,      0x08,  kDLUInt,         "U8",      "u1"},
    {Type::i8,      0x09,  kDLInt,          "I8",      "i1"},
    {Type::u16,     lacks, kDLUInt,         "U16",     "u2"},
    {Type::i16,     0x0B,  kDLInt,          "I16",     "i2"},
    {Type::u32,     lacks, kDLUInt,         "U32",     "u4"},
    {Type::i32,     0x0C,  kDLInt,          "I32",     "i4"},
    {Type::u64,     lacks, kDLUInt,         "U64",     "u8"},
    {Type::i64,     lacks, kDLInt,          "I64",     "i8"},
    {Type::f8e4m3,  lacks, dlpack_f8e4m3fn, "F8_E4M3", lacks},
    {Type::f8e5m2,  lacks, dlpack_f8e5m2,   "F8_E5M2", lacks},
    {Type::f16,     lacks, kDLFloat,        "F16",     "f2"},
    {Type::bf16,    lacks, kDLBfloat,       "BF16",    lacks},
    {Type::f32,     0x0D,  kDLFloat,        "F32",     "f4"},
    {Type::f64,     0x0E,  kDLFloat,        "F64",     "f8"},
    {Type::c16,     lacks, kDLComplex,      lacks,     lacks},
    {Type::c32,     lacks, kDLComplex,      "C64",     "c8"},
    {Type::c64,     lacks, kDLComplex,      lacks,     "c16"}};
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
