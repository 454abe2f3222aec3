// IDX, the format of MNIST and its kin.
#pragma once
#include <weft/array/array.hpp>
#include <weft/io/path.hpp>

#include <source_location>

namespace weft {
namespace detail {

NodeRef load_idx_node(const FilePath& path, Type type);
void save_idx_node(const FilePath& path, const NodeRef& array);

}  // namespace detail

/// The file may be gzipped, whatever its name.
template <Element T = float>
Array<T> load_idx(const detail::FilePath& path) {
  return Array<T>(detail::Wrap{detail::load_idx_node(path, detail::type_of<T>)});
}

/// Gzips if the path ends in `.gz`.
template <ArrayLike X>
void save_idx(const detail::FilePath& path, const X& array,
              std::source_location where = std::source_location::current()) {
  detail::save_idx_node(path, node_of(Array<typename X::value_type>(array, where)));
}

}  // namespace weft
