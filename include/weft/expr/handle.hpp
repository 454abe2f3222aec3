// What arrays, tensors and expressions are made of: a shared handle to a node of the graph.
#pragma once
#include <weft/core/element.hpp>
#include <weft/core/number.hpp>
#include <weft/core/ref.hpp>
#include <weft/shape/shape.hpp>

#include <concepts>
#include <cstdint>
#include <source_location>
#include <string_view>
#include <type_traits>
#include <utility>

namespace weft {
namespace detail {

struct Node;
using NodeRef = Ref<Node>;
using Where = std::source_location;

/// A line that `{}` can't stand for, so that those braces pick an overload with options.
struct GivenWhere : Where {
  GivenWhere(Where where) : Where(where) {}
};

/// An expression's family is the last of its operands'.
enum class Family : std::uint8_t { number, array, tensor };

/// Selects the constructors that wrap a node as it is.
struct Wrap {
  NodeRef node;
};

/// An operand in a call. A list of handles would count a reference to each, which takes longer than
/// the rest of making a node.
struct Borrowed {
  Borrowed(const NodeRef& handle) : node(handle) {}
  const NodeRef& node;
};

class Handle {
 public:
  Handle() = default;
  explicit Handle(Wrap wrapped) : node_(std::move(wrapped.node)) {}
  friend const NodeRef& node_of(const Handle& handle) { return handle.node_; }

 private:
  NodeRef node_;
};

/// The bases of static arrays and of `dim<"k", 3>()`. A static array has no node, so its `node_of`
/// makes one of a copy.
struct HeldInPlace {};
struct KnownToCompiler {};

template <class X>
concept InPlace = std::is_base_of_v<HeldInPlace, X>;

/// Arguments that need nothing of the library: static arrays, with any numbers and fixed dims.
template <class... Xs>
concept AllStatic = (InPlace<Xs> || ...) &&
                    ((InPlace<Xs> || Element<Xs> || std::is_base_of_v<KnownToCompiler, Xs>) && ...);

NodeRef number_node(const Number& number);

/// Checks an expression's shapes, and gives a tensor of this type or computes an array of it.
NodeRef bind_node(const NodeRef& node, Family family, Type type, Where where);
void require_layout(const NodeRef& node, std::string_view layout, Where where);
/// Infers the shape if need be.
Shape shape_of(const NodeRef& node, Where where);

}  // namespace detail

/// An array, a static array, a tensor, a `Dim`, or an expression of them.
template <class X>
concept Expressible = std::derived_from<X, detail::Handle> || detail::InPlace<X>;

/// An array, or an expression that has no tensor in it.
template <class X>
concept ArrayLike = Expressible<X> && X::Tree::family == detail::Family::array;

/// A tensor, or an expression that has one in it.
template <class X>
concept TensorLike = Expressible<X> && X::Tree::family == detail::Family::tensor;

template <class X>
concept Shaped = ArrayLike<X> || TensorLike<X>;

}  // namespace weft
