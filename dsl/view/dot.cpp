// The graph in Graphviz's language.
#include <weft/view/graph.hpp>
#include "dsl/core/terminal.hpp"
#include "dsl/run/backend.hpp"
#include "dsl/view/node_facts.hpp"
#include "dsl/view/rehearsal.hpp"

#include <fmt/ranges.h>

#include <map>
#include <set>

namespace weft::detail {
namespace {

/// In a quoted label, Graphviz reads backslash escapes and also HTML's entities.
std::string dot_escaped(std::string_view text) {
  std::string escaped;
  for (const char character : text) {
    if (character == '"' || character == '\\') escaped += '\\';
    escaped += character;
    if (character == '&') escaped += "amp;";
  }
  return escaped;
}

/// For each node, the kernels that work on it, counted from 1.
std::map<const Node*, std::set<int>> kernels_of_nodes(const NodeRef& root) {
  std::map<const Node*, std::set<int>> kernels;
  try {
    Rehearsal rehearsal({&root, 1});
    Lowering& lowering = rehearsal.lowering();
    const Plan plan =
        make_plan(std::move(lowering.program), backend_of(default_device()).machine());
    int number = 0;
    for (const Sweep& sweep : plan.sweeps()) {
      ++number;
      for (std::size_t at = sweep.first; at < sweep.end; ++at) {
        for (const Origin& origin : plan.kernels[at].origins) kernels[origin.node].insert(number);
      }
    }
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a graph with a mistake is drawn too.
  }
  return kernels;
}

std::string dot_attributes(const Node& node) {
  std::string label = label_text(node);
  // The title of a spec function is its name and then its spec.
  if (node.rule && node.rule->title(node).starts_with(label))
    label = printable(node.rule->title(node));
  label = dot_escaped(label);
  if (node.kind == Node::Kind::number || node.kind == Node::Kind::dim)
    return fmt::format("label=\"{}\", shape=plain, style=solid", label);
  const std::string_view look = node.kind == Node::Kind::param ? ", fillcolor=\"#ffe8b3\""
                                : node.is_leaf()               ? ", fillcolor=\"#e6e6e6\""
                                                               : "";
  return fmt::format("label=\"{}{}\\n{}\"{}", node.id != 0 ? fmt::format("#{} ", node.id) : "",
                     label, dot_escaped(shape_text(node)), look);
}

}  // namespace

std::string dot_text(const NodeRef& root, Where where) {
  std::vector<Node*> nodes{&node_to_print(root, where)};
  const TrialInference inference(nodes);
  auto kernels = kernels_of_nodes(root);

  // Ids may repeat after reset_ids, so nodes are numbered afresh.
  boost::unordered_flat_map<const Node*, std::size_t> numbers{{nodes[0], 0}};
  struct Group {
    std::set<int> kernels;
    std::string members;
  };
  // By the last kernel that works on a node, or 0.
  std::map<int, Group> groups;
  std::string edges;
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    const std::set<int>& own = kernels[nodes[i]];
    Group& group = groups[own.empty() ? 0 : *own.rbegin()];
    group.kernels.insert(own.begin(), own.end());
    group.members +=
        fmt::format("{}  n{} [{}];\n", own.empty() ? "" : "  ", i, dot_attributes(*nodes[i]));
    for (Node* child : children_of(*nodes[i])) {
      const auto [entry, is_new] = numbers.emplace(child, nodes.size());
      if (is_new) nodes.push_back(child);
      // A view is only the way in which its consumer reads.
      if (child->rule && child->rule->is_view()) kernels.emplace(child, own);
      edges += fmt::format("  n{} -> n{};\n", entry->second, i);
    }
  }

  std::string text = R"(digraph weft {
  graph [newrank=true, fontname="sans-serif", fontsize=10, labeljust=l, style="rounded,filled",
         color="#8fb3d9", fillcolor="#e8f1fa"];
  node [fontname="sans-serif", shape=box, style="rounded,filled", fillcolor=white];
)";
  for (const auto& [last, group] : groups) {
    text += last == 0
                ? group.members
                : fmt::format("  subgraph cluster_{} {{\n    label=\"kernel{} {}\";\n{}  }}\n",
                              last, group.kernels.size() > 1 ? "s" : "",
                              fmt::join(group.kernels, ", "), group.members);
  }
  return text + edges + "}\n";
}

}  // namespace weft::detail
