// NumPy's files: .npy holds one array, and .npz is a zip archive of those.
#pragma once
#include <weft/array/array.hpp>
#include <weft/io/archive.hpp>
#include <weft/io/path.hpp>

#include <source_location>
#include <vector>

namespace weft {
namespace detail {

NodeRef load_npy_node(const FilePath& path, Type type);
void save_npy_node(const FilePath& path, const NodeRef& array);

}  // namespace detail

template <Element T = float>
Array<T> load_npy(const detail::FilePath& path) {
  return Array<T>(detail::Wrap{detail::load_npy_node(path, detail::type_of<T>)});
}

template <ArrayLike X>
void save_npy(const detail::FilePath& path, const X& array,
              std::source_location where = std::source_location::current()) {
  detail::save_npy_node(path, node_of(Array<typename X::value_type>(array, where)));
}

class Npz : public Archive {
 public:
  explicit Npz(const detail::FilePath& path);
};

struct NpzOptions {
  /// Deflates, as `numpy.savez_compressed` does.
  bool compressed = false;
};

/// `save_npz("data.npz", {{"x", x}, {"y", y}})`.
void save_npz(const detail::FilePath& path, const std::vector<NamedArray>& arrays,
              NpzOptions options = {});

}  // namespace weft
