// The contexts that a thread has open, which each node remembers.
#pragma once
#include <weft/core/ref.hpp>

#include <string>

namespace weft::detail {

/// One opening of a context.
struct ContextFrame final : Counted {
  std::string name;
  Ref<ContextFrame> outer;
  int depth = 1;
  /// A tensor was built in it, or in one inside it.
  bool has_tensors = false;
};

/// Null outside all contexts. A plain pointer, since every op reads it.
inline thread_local constinit ContextFrame* innermost_context = nullptr;

}  // namespace weft::detail
