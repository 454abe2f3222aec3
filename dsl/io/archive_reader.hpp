// The part of an `Archive` that depends on its format.
#pragma once
#include <weft/io/archive.hpp>

#include <cstddef>
#include <functional>
#include <map>
#include <span>
#include <string>

namespace weft::detail {

class ArchiveReader : public Counted {
 public:
  struct Description {
    Shape shape;
    std::string type_name;
  };

  virtual Description describe(std::size_t member) const = 0;
  virtual NodeRef load(std::size_t member, Type type) const = 0;

  std::string path;
  std::map<std::string, std::size_t, std::less<>> members;
};

/// Throws if two have one name.
void require_distinct_names(std::span<const NamedArray> arrays);

}  // namespace weft::detail
