// A statement on arrays, taken apart into what its plan depends on and what each call gives it.
#pragma once
#include <weft/graph/assign.hpp>
#include <weft/run/device.hpp>
#include "dsl/graph/node.hpp"
#include "dsl/graph/signature.hpp"
#include "dsl/ir/arguments.hpp"

#include <boost/unordered/unordered_flat_map.hpp>

#include <optional>
#include <span>

namespace weft::detail {

class StatementKey {
 public:
  /// Of an expression that is computed.
  StatementKey(const Node& root, Where where);
  StatementKey(const AssignmentCall& call, const Node& left, std::span<const Argument> dims);

  const Signature& signature() const { return signature_; }
  /// If not, the signature and the lists cover only a part, and the plan serves this call alone.
  bool is_complete() const { return is_complete_; }
  /// Each storage once, with the element that its buffer starts at. No view reaches below that.
  std::span<const BufferArgument> storages() const { return {storages_.data(), storages_.size()}; }
  /// The numbers that each call gives anew.
  std::span<const Node* const> numbers() const { return {numbers_.data(), numbers_.size()}; }

 private:
  void add(const Node& node, bool is_in_power = false, int depth = 0);
  std::size_t slot_of(const Storage& storage);
  void add_array(const Stored& array);
  void add_number(const Node& node, bool is_in_power);
  void finish(Where where);

  Signature signature_;
  SmallVector<BufferArgument, 8> storages_;
  /// Of each storage's first view. The others are signed by their distance from it.
  SmallVector<std::int64_t, 8> first_offsets_;
  SmallVector<const Node*, 8> numbers_;
  /// The ops and numbers that another path may lead to again.
  SmallVector<const Node*, 8> shared_;
  /// The places of the storages that come after the first few.
  std::optional<boost::unordered_flat_map<const Storage*, std::size_t>> later_slots_;
  bool has_borrowed_ = false;
  bool is_complete_ = true;
};

/// The GPU that one of these has been put on, or else the default device.
Device device_for(std::span<const BufferArgument> storages);

}  // namespace weft::detail
