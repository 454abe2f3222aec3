// A function of the library, made ready for one type and one size of block.
#pragma once
#include <weft/core/element.hpp>
#include "dsl/ir/callees.hpp"

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>

namespace weft::detail::cpu {

/// The first elements of one point's blocks: the result's, and then each operand's.
using Starts = std::array<std::byte*, 3>;

/// The most points that a worker may take at once.
inline constexpr std::int64_t longest_group = 16;

class Worker {
 public:
  virtual ~Worker() = default;

  /// For each thread that calls it.
  virtual std::int64_t room_bytes() const { return 0; }
  virtual std::int64_t held_bytes() const { return 0; }
  /// How many points it would take at once.
  virtual std::int64_t group() const { return 1; }
  /// Whether threads may call it at the same time.
  virtual bool may_share_points() const { return true; }
  virtual std::string describe() const = 0;

  /// False if a matrix doesn't suit the function. It may use so many threads itself.
  virtual bool apply(std::span<const Starts> points, std::byte* room, int threads) const = 0;
};

// The type is that of the first operand.
std::unique_ptr<Worker> make_sorter(const LibraryCall& call, Type type);
std::unique_ptr<Worker> make_solver(const LibraryCall& call, Type type);
std::unique_ptr<Worker> make_factoriser(const LibraryCall& call, Type type);
std::unique_ptr<Worker> make_transformer(const LibraryCall& call, Type type, std::int64_t points);

}  // namespace weft::detail::cpu
