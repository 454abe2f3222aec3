// The .npy format, which a file of its own and a member of an .npz file share.
#pragma once
#include "dsl/io/input.hpp"
#include "dsl/io/payload.hpp"

#include <string>

namespace weft::detail::io {

struct NpyHeader {
  /// NumPy's name for the element type, such as `<f4`.
  std::string descr;
  /// Its type is `none` if Weft lacks it.
  PayloadFormat format;
};

NpyHeader read_npy_header(Input& input);
std::string npy_header_for(const NodeRef& array);
/// Reads the header and the elements.
NodeRef read_npy(Input& input, Type type);

}  // namespace weft::detail::io
