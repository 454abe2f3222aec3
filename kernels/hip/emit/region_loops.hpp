// The loops of a region. A block of threads takes a task through all of its kernels.
#pragma once
#include "dsl/plan/blocks.hpp"
#include "kernels/hip/emit/writer.hpp"

#include <cstdint>
#include <functional>
#include <string>
#include <utility>

namespace weft::detail::hip {

class RegionLoops {
 public:
  RegionLoops(Writer& writer, const Bundle& bundle);

  std::int64_t tasks() const { return tasks_; }
  /// The launch has so many blocks.
  void for_each_task(std::int64_t blocks, const std::function<void()>& body);
  void for_each_row_block(const std::function<void()>& body);
  /// The first block of columns that these rows see, and the end of those.
  std::pair<std::string, std::string> column_blocks();
  /// Once the block's coordinate is declared: says how many columns it has.
  void write_column_extent();
  /// The text of its extent, or of its length if it has one.
  std::string extent_of(const SpaceAxis& axis);

 private:
  std::string row_block() const;
  /// `block` is the text of its number.
  void write_extent(const BlockedAxis& cut, std::string_view block);

  Writer& writer_;
  const Bundle& bundle_;
  const Region& region_;
  BlockAxes axes_;
  std::int64_t tasks_;
};

}  // namespace weft::detail::hip
