// What the formats that hold several named arrays share.
#pragma once
#include <weft/array/array.hpp>

#include <source_location>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace weft {

class Archive;
class NamedArray;

namespace detail {

class ArchiveReader;
/// The type `none` is the file's.
NodeRef load_member(const Archive& archive, std::string_view name, Type type, Where where = {});
const NodeRef& array_in(const NamedArray& array);

}  // namespace detail

/// An array of any element type, with the name to save it under. It shares the array's storage.
class NamedArray {
 public:
  template <ArrayLike X>
  NamedArray(std::string key, const X& values,
             std::source_location where = std::source_location::current())
      : name(std::move(key)), node_(node_of(Array<typename X::value_type>(values, where))) {}
  NamedArray(std::string key, detail::Wrap array)
      : name(std::move(key)), node_(std::move(array.node)) {}

  std::string name;

 private:
  friend const detail::NodeRef& detail::array_in(const NamedArray& array);
  detail::NodeRef node_;
};

/// An open `Safetensors` or `Npz` file. Copies share it, and threads may read it at once.
class Archive {
 public:
  /// As it was given.
  const std::string& path() const;
  /// Sorted.
  std::vector<std::string> names() const;
  bool contains(std::string_view name) const;
  Shape shape(std::string_view name) const;
  /// Weft's name for the stored element type, such as `f32`, or the file's if Weft lacks it.
  std::string type_name(std::string_view name) const;

  /// Each call gives an array of its own, which may outlive this object.
  template <Element T = float>
  Array<T> get(std::string_view name,
               std::source_location where = std::source_location::current()) const {
    return Array<T>(detail::Wrap{detail::load_member(*this, name, detail::type_of<T>, where)});
  }

 protected:
  explicit Archive(detail::Ref<detail::ArchiveReader> reader) : reader_(std::move(reader)) {}
  const detail::ArchiveReader& reader() const;

 private:
  friend detail::NodeRef detail::load_member(const Archive&, std::string_view, detail::Type,
                                             detail::Where);
  detail::Ref<detail::ArchiveReader> reader_;
};

}  // namespace weft
