// Each limit of docs/limits.md on shapes and specs: what meets it works, and what passes it is
// refused.
#include "dsl/graph/spec_call.hpp"
#include "dsl/text/spec_functions.hpp"

#include <fmt/ranges.h>

#include "support/checks.hpp"

using namespace weft;
using namespace checks;

namespace {

/// `pattern`, with {0} counting up, `count` times.
std::string listed(int count, const char* pattern, const char* separator) {
  std::vector<std::string> parts;
  for (int i = 0; i < count; ++i) parts.push_back(fmt::format(fmt::runtime(pattern), i));
  return fmt::to_string(fmt::join(parts, separator));
}

Array<float> contracted(const std::string& spec, const std::vector<Array<float>>& operands) {
  std::vector<detail::Argument> arguments;
  for (const Array<float>& operand : operands) arguments.push_back({node_of(operand)});
  const detail::NodeRef node =
      spec_node_of(detail::text::plain_spec_functions()[0], spec, detail::Type::f32, arguments);
  return Array<float>(detail::Wrap{bind_node(node, detail::Family::array, detail::Type::f32, {})});
}

Shape of_rank(int rank, std::int64_t extent) {
  return Shape(std::vector<std::int64_t>(rank, extent));
}

}  // namespace

TEST_SUITE_BEGIN("refusals");

TEST_CASE("a shape has at most 64 axes") {
  const Array<float> most = reshape(arange(4), Shape(listed(62, "1", ",") + ",2,2"));
  CHECK(sum(most + flip(most, -1)).item() == 12);
  CHECK_ERROR("at most 64 axes, not 65", unsqueeze(most, 0).shape());
  CHECK_ERROR("at most 64 axes, not 1000000", of_rank(1'000'000, 1));
  CHECK_ERROR("64 axes", Shape(listed(100'000, "1", ",")));
  CHECK_ERROR("64 axes", einsum<"..a..;..b..=>..a..|..b..">(most, most).shape());
}

TEST_CASE("a shape has at most 2^58 elements, and a statement as many points") {
  const Array<float> most = expand(scalar(1.F), of_rank(58, 2));
  CHECK(most.size() == std::int64_t{1} << 58);
  CHECK_ERROR("more than 2^58", of_rank(59, 2));
  CHECK_ERROR("more than 2^58", Shape({0, 1LL << 40, 1LL << 40}));
  CHECK_ERROR("out of memory", Array<float>(most + 1));
  CHECK_ERROR("the most is 2^58", tropical<"..a..;..b..=>">(most, most).item());
}

TEST_CASE("a spec has at most 32 operands") {
  const auto ring_of = [](int count) {
    std::vector<std::string> sides;
    for (int i = 0; i < count; ++i) sides.push_back(fmt::format("a{},a{}", i, (i + 1) % count));
    return contracted(fmt::format("{}=>", fmt::join(sides, ";")),
                      std::vector(count, full({4, 4}, 0.25)));
  };
  CHECK(ring_of(32).item() == 1);
  CHECK_ERROR("32 operands", ring_of(33));
}

TEST_CASE("a spec has at most 1,024 characters and 64 names") {
  const Array<float> v = arange(3), wide = ones(of_rank(64, 1));
  CHECK(contracted("i=>" + std::string(1021, ' '), {v}).item() == 3);
  CHECK_ERROR("at most 1024 characters, not 1000003",
              contracted("i=>" + std::string(1'000'000, ' '), {v}));
  CHECK(contracted(listed(64, "a{}", ",") + "=>", {wide}).item() == 1);
  CHECK_ERROR("more than 64 axis names", contracted(listed(64, "a{}", ",") + ";b=>", {wide, v}));
  CHECK_ERROR("at position", contracted(std::string(1000, '(') + "=>", {v}));
}

TEST_CASE("a spec's joined axes combine in at most 4,096 ways, even if none of them is possible") {
  const auto joined = [](int count, const std::string& last) {
    const std::string axes = listed(count, "a{0}^b{0}", ",");
    return contracted(fmt::format("{};{}=>{}{}", listed(count, "a{}", ","),
                                  listed(count, "b{}", ","), axes, last),
                      {ones(of_rank(count, 1)), ones(of_rank(count, 1))});
  };
  CHECK(sum(joined(12, "")).item() == 2);
  CHECK_ERROR("more than 4096 ways", joined(13, ""));
  CHECK_ERROR("more than 4096 ways", joined(30, ",1^1"));
}

TEST_SUITE_END();
