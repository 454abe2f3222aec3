// The rules that statements obey after every pass. A broken one is a fault of the library.
#pragma once
#include "dsl/ir/statement.hpp"

#include <string_view>
#include <vector>

namespace weft::detail {

/// Is shown what runs, in order, and throws at the first thing that breaks a rule.
class Verifier {
 public:
  explicit Verifier(const std::vector<Buffer>& buffers)
      : buffers_(buffers), is_written_(buffers.size()) {}

  void statement(const Statement& statement);
  void write(const Space& space, const Write& write);
  /// `is_bounded` if some points are skipped, so that an access may reach outside its buffer.
  void formula(const Space& space, const Formula& formula, bool is_bounded = false) const;
  /// A step of the formula, which has been verified, is stored.
  void store(const Space& space, const Formula& formula, int value, const Access& target,
             bool is_bounded = false);

  static void require(bool holds, std::string_view broken_rule);

 private:
  void step(const Space& space, const Formula& formula, int at, bool is_bounded) const;
  void access(const Space& space, const Access& access, bool may_reach_outside) const;
  void call(const Space& space, const Write& write);
  void tuples(const Space& space, const Write& write);
  bool has_value(int buffer) const;

  const std::vector<Buffer>& buffers_;
  std::vector<bool> is_written_;
};

void verify(const Program& program);

}  // namespace weft::detail
