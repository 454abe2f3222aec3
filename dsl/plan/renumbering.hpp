// Numbers some of a program's buffers anew, from 0, for a smaller program that has only those.
#pragma once
#include "dsl/ir/statement.hpp"

#include <boost/unordered/unordered_flat_map.hpp>

#include <vector>

namespace weft::detail {

class Renumbering {
 public:
  /// For each new number, the old one.
  std::vector<int> originals;

  int operator()(int buffer) {
    if (buffer == no_buffer) return no_buffer;
    const auto [entry, is_new] = numbers_.emplace(buffer, static_cast<int>(originals.size()));
    if (is_new) originals.push_back(buffer);
    return entry->second;
  }

  void apply_to(Space& space, Write& write) {
    for (SpaceAxis& axis : space) axis.length = (*this)(axis.length);
    for (Access* access : write.accesses()) access->buffer = (*this)(access->buffer);
  }

  /// Those that shared a group still do.
  std::vector<Buffer> buffers_from(const std::vector<Buffer>& all) const {
    std::vector<Buffer> buffers;
    boost::unordered_flat_map<int, int> groups;
    for (const int original : originals) {
      const int own = add_buffer(buffers, all[original]);
      buffers[own].group = groups.emplace(all[original].group, own).first->second;
    }
    return buffers;
  }

 private:
  boost::unordered_flat_map<int, int> numbers_;
};

}  // namespace weft::detail
