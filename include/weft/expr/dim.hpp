// `dim<"k">(3)` gives an axis of a spec its extent, and `dim<"k">(d)` captures it in a `Dim`.
#pragma once
#include <weft/core/text.hpp>
#include <weft/expr/handle.hpp>
#include <weft/expr/tree.hpp>

#include <cstdint>

namespace weft {

/// An extent that a spec finds. It stands as an integer number in expressions, and copies share it.
class Dim : public detail::Handle {
 public:
  using Tree = detail::Leaf<detail::Type::i64, detail::Family::number>;
  Dim();
  /// It holds this extent from the start.
  explicit Dim(std::int64_t extent);
  /// An error until an expression that captures it has been bound and its extent is a number.
  std::int64_t value() const;
};

namespace detail {

template <Text Name>
struct DimArgument {
  std::int64_t extent = 0;
  NodeRef capture;
  Where where;
};

template <Text Name, std::int64_t Extent>
struct FixedDim : KnownToCompiler {};

}  // namespace detail

/// An extent that the compiler knows, as the result of a spec on static arrays needs.
template <detail::Text Name, std::int64_t Extent>
constexpr detail::FixedDim<Name, Extent> dim() {
  static_assert(Extent >= 0, "an extent can't be negative");
  return {};
}

template <detail::Text Name>
detail::DimArgument<Name> dim(std::int64_t extent,
                              std::source_location where = std::source_location::current()) {
  return {extent, {}, where};
}

template <detail::Text Name>
detail::DimArgument<Name> dim(const Dim& captured,
                              std::source_location where = std::source_location::current()) {
  return {0, node_of(captured), where};
}

}  // namespace weft
