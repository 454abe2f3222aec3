// From a spec's items to affine maps.
#include <weft/shape/places.hpp>
#include "dsl/core/fail.hpp"
#include "dsl/lower/spec_statements.hpp"

namespace weft::detail {
namespace {

class Indexer {
 public:
  Indexer(Builder& builder, const Spec& spec, const Extents& extents, std::span<const Value> sides)
      : spec_(spec), places_(spec, extents), sides_(sides) {
    for (const Axis& loop : places_.loops) space_.push_back(builder.space_axis(loop));
  }

  std::vector<Indexing> index_all() {
    std::vector<Indexing> statements;
    if (!places_.for_each_choice([&] { statements.push_back(index_choice()); }))
      fail("its '^' axes combine in more than {} ways", BasicPlaces<>::max_choices);
    return statements;
  }

 private:
  Indexing index_choice() {
    Indexing indexing{Space(space_.size()), {}, {}};
    indexing.target = index_side(spec_.operands, indexing.space);
    for (int side = 0; side < spec_.operands; ++side) {
      if (places_.takes_part(side)) indexing.operands.push_back(index_side(side, indexing.space));
    }
    return indexing;
  }

  /// Adds to `used` the loops that the side names.
  Factor index_side(int side, Space& used) const {
    const Value& value = sides_[side];
    Factor factor{value, {value.buffer, value.offset, Strides(space_.size(), 0)}, {}};
    for (std::size_t axis = 0; const AxisPlace& place : places_.of_side(side, value.shape)) {
      for (const AxisPlace::Move& move : place.moves) used[move.loop] = space_[move.loop];
      add_axis(factor, axis++, place);
    }
    return factor;
  }

  void add_axis(Factor& factor, std::size_t axis, const AxisPlace& place) const {
    const std::int64_t extent = factor.value.shape.axes()[axis].extent;
    if (place.kind == Item::axis && extent == 1) return;
    const bool is_window = place.kind == Item::window || place.kind == Item::padded;
    if (is_window && space_[place.moves.back().loop].extent == 0) fail("a window has no points");
    // An axis of extent 1 may have any stride, and a window must still be seen to move along it.
    const std::int64_t stride = extent == 1 ? 1 : factor.value.strides[axis];
    Access position{no_buffer, place.start, Strides(space_.size(), 0)};
    std::int64_t highest = place.start;
    for (const auto [loop, step] : place.moves) {
      position.strides[loop] += step;
      if (space_[loop].extent == 1) continue;
      factor.access.strides[loop] += checked_product(step, stride);
      highest += checked_product(step, space_[loop].extent - 1);
    }
    factor.access.offset += checked_product(place.start, stride);
    if (place.kind == Item::padded && (place.start < 0 || highest >= extent))
      factor.bounds.push_back({position, extent});
  }

  const Spec& spec_;
  BasicPlaces<> places_;
  std::span<const Value> sides_;
  Space space_;
};

}  // namespace

std::vector<Sketch> sides_from(std::span<const Value> values, bool with_result) {
  std::vector<Sketch> sides(values.size() + (with_result ? 1 : 0));
  for (std::size_t i = 0; i < values.size(); ++i) sides[i] = sketch_of(values[i].shape);
  return sides;
}

std::vector<Indexing> index_spec(Builder& builder, const Spec& spec, const Extents& extents,
                                 std::span<const Value> sides) {
  return Indexer(builder, spec, extents, sides).index_all();
}

}  // namespace weft::detail
