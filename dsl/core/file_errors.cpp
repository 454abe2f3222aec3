#include "dsl/core/file_errors.hpp"

#include <cerrno>
#include <system_error>

namespace weft::detail {
namespace {

struct Signature {
  std::string_view start, meaning;
};

constexpr Signature signatures[] = {
    {"\x93NUMPY", "a .npy file, which load_npy reads"},
    {"PK\x03\x04", "a zip archive, such as a PyTorch pickle or an .npz file, which Npz reads"},
    {"\x1f\x8b", "a gzip file; unpack it first"},
    {"\x89HDF", "an HDF5 file"},
    {"GGUF", "a GGUF file"},
    {"version https://git-lfs", "a Git LFS pointer; fetch the real file with git lfs pull"},
    {"<!", "a web page, perhaps from a failed download"},
    {"<html", "a web page, perhaps from a failed download"}};

}  // namespace

std::string excerpt(std::string_view text) {
  constexpr std::size_t longest = 200;
  return fmt::format("{:?}{}", text.substr(0, longest), text.size() > longest ? "..." : "");
}

std::string tensor_called(std::string_view name) { return "tensor " + excerpt(name); }

void fail_for_memory() { fail("out of memory"); }

void fail_to(std::string_view action) {
  if (errno == ENOMEM) fail_for_memory();
  fail("can't {}: {}", action, std::generic_category().message(errno));
}

void fail_foreign(std::string_view expected, std::string_view first_bytes) {
  if (first_bytes.empty()) fail("not {}: it is empty", expected);
  for (const auto& [start, meaning] : signatures) {
    if (first_bytes.starts_with(start)) fail("not {}: it looks like {}", expected, meaning);
  }
  fail("not {}: it starts with {}", expected, excerpt(first_bytes));
}

}  // namespace weft::detail
