#include <weft/text/literal.hpp>
#include <weft/view/tensors.hpp>
#include "dsl/view/box_table.hpp"
#include "dsl/view/listing.hpp"
#include "dsl/view/node_facts.hpp"
#include "dsl/view/rehearsal.hpp"

namespace weft::detail {
namespace {

bool places_axes(const TableLayout& layout) {
  return layout.pages.given || layout.outer_rows.given || layout.outer_columns.given ||
         layout.rows.given || layout.columns.given || !layout.held.empty();
}

std::string styled(const Contents& contents, const TensorPrintOptions& options) {
  if (!contents.array) return fmt::format("{}\n", contents.mark);
  if (options.style == PrintStyle::literal) return literal_text(contents.array) + '\n';
  const Stored& array = contents.array->value;
  const bool has_layout = options.style == PrintStyle::layout || places_axes(options.layout);
  return box_table(array, has_layout ? options.layout : default_layout(array.shape.rank()),
                   print_options());
}

}  // namespace

std::string header_text(const NodeRef& node, Where where) {
  Node* const root = &node_to_print(node, where);
  const TrialInference inference({&root, 1});
  return header_of(*root);
}

std::string tensor_text(const NodeRef& node, const TensorPrintOptions& options, Where where) {
  Node* const root = &node_to_print(node, where);
  const TrialInference inference({&root, 1});
  GradientReach has_gradient;
  std::string text = root->kind == Node::Kind::array ? "" : header_of(*root) + '\n';
  text += styled(value_contents(*root), options);
  if (options.gradient)
    text += "gradient:\n" + styled(gradient_contents(*root, has_gradient), options);
  if (options.assignments) text += "assignments:\n" + assignments_text({&node, 1});
  if (options.loops) text += "loops:\n" + loops_text({&node, 1});
  text.pop_back();
  return text;
}

}  // namespace weft::detail
