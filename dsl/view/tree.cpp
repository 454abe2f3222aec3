#include <weft/view/graph.hpp>
#include "dsl/core/terminal.hpp"
#include "dsl/view/node_facts.hpp"
#include "dsl/view/rehearsal.hpp"

#include <algorithm>

namespace weft {
namespace detail {
namespace {

// Each line is indented by its depth, so the text grows with the square of this.
constexpr int max_tree_depth = 10'000;

/// Keeps its own stack, since a graph may be deeper than the thread's.
class TreeWriter {
 public:
  TreeWriter(std::span<Node* const> roots, const TreeOptions& options)
      : inference_(roots), options_(options) {
    if (options.depth < 0) fail("TreeOptions: depth must be at least 0, not {}", options.depth);
    survey(roots);
    options_.depth = std::min(options_.depth, max_tree_depth);
    // A node that a tree reaches by a short way mustn't be used up at the end of a long one.
    if (!draw(roots, false)) draw(roots, true);
  }

  std::string text() && { return std::move(text_); }

 private:
  struct Standing {
    int least_depth = 0, uses = 0;
    bool drawn = false;
  };
  struct Branch {
    Node* node;
    int depth;
    /// What comes before its first line, and before the others.
    std::string lead, indent;
  };

  void survey(std::span<Node* const> roots) {
    std::vector<Node*> queue(roots.begin(), roots.end());
    for (const Node* root : roots) standings_[root].uses = 1;
    for (std::size_t i = 0; i < queue.size(); ++i) {
      const int depth = standings_[queue[i]].least_depth;
      if (depth > max_tree_depth)
        fail("the tree is deeper than the limit of {}; give it less depth", max_tree_depth);
      if (depth == options_.depth) continue;
      for (Node* child : children_of(*queue[i])) {
        if (standings_[child].uses++ > 0) continue;
        standings_[child].least_depth = depth + 1;
        queue.push_back(child);
      }
    }
  }

  /// False if the depth cut something off.
  bool draw(std::span<Node* const> roots, bool at_least_depth) {
    text_.clear();
    for (auto& entry : standings_) entry.second.drawn = false;
    std::vector<Branch> stack;
    for (std::size_t i = roots.size(); i-- > 0;) stack.push_back({roots[i], 0, "", ""});
    while (!stack.empty()) {
      const Branch branch = std::move(stack.back());
      stack.pop_back();
      Node& node = *branch.node;
      Standing& standing = standings_[&node];
      if (node.id != 0 &&
          (standing.drawn || (at_least_depth && branch.depth > standing.least_depth))) {
        text_ += fmt::format("{}#{} (shared)\n", branch.lead, node.id);
        continue;
      }
      standing.drawn = true;
      std::vector<Node*> children = children_of(node);
      const bool is_cut = branch.depth == options_.depth && !children.empty();
      if (is_cut && !at_least_depth) return false;
      if (is_cut) children.clear();
      text_ += fmt::format("{}{}{}\n", branch.lead, title(node, standing), is_cut ? " ..." : "");
      add_contents(node, branch.indent + (children.empty() ? "   " : "│  "));
      for (std::size_t i = children.size(); i-- > 0;) {
        const bool is_last = i + 1 == children.size();
        stack.push_back({children[i], branch.depth + 1, branch.indent + (is_last ? "└─ " : "├─ "),
                         branch.indent + (is_last ? "   " : "│  ")});
      }
    }
    return true;
  }

  static bool is_number(const Node& node) {
    return node.kind == Node::Kind::number || node.kind == Node::Kind::dim;
  }

  std::string title(Node& node, const Standing& standing) {
    std::string text = label_text(node);
    if (is_number(node)) return text;
    if (node.id != 0 && (options_.ids || standing.uses > 1))
      text = fmt::format("#{} {}", node.id, text);
    if (options_.shapes)
      text += fmt::format(" dims {}{}", shape_text(node), has_gradient_(node) ? "" : " <no-grad>");
    return text;
  }

  void add_contents(Node& node, const std::string& indent) {
    const auto add = [&](std::string_view name, const Contents& contents) {
      const std::string values = contents.array ? values_text(contents.array, print_options())
                                                : std::string(contents.mark);
      text_ += fmt::format("{}{}", indent, name);
      for (const char character : values) {
        text_ += character;
        if (character == '\n') text_ += indent + std::string(name.size(), ' ');
      }
      text_ += '\n';
    };
    if (is_number(node)) return;
    if (options_.values) add("value ", value_contents(node));
    if (options_.gradients && has_gradient_(node))
      add("grad  ", gradient_contents(node, has_gradient_));
  }

  TrialInference inference_;
  TreeOptions options_;
  GradientReach has_gradient_;
  boost::unordered_flat_map<const Node*, Standing> standings_;
  std::string text_;
};

std::vector<Node*> roots_among(std::span<Node* const> tensors) {
  boost::unordered_flat_set<const Node*> consumed;
  for (const Node* node : tensors) {
    // grad(t) names a place, and doesn't read t.
    if (node->kind == Node::Kind::gradient) continue;
    for (const NodeRef& input : node->inputs) consumed.insert(input.get());
  }
  std::vector<Node*> roots;
  for (Node* node : tensors) {
    if (!consumed.contains(node) && !is_step(*node) && node->kind != Node::Kind::gradient)
      roots.push_back(node);
  }
  return roots;
}

}  // namespace

std::string tree_text(const NodeRef& root, const TreeOptions& options, Where where) {
  Node* const node = &node_to_print(root, where);
  return TreeWriter({&node, 1}, options).text();
}

}  // namespace detail

void print_roots(const TreeOptions& options, std::ostream& stream) {
  std::string text;
  detail::with_all_tensors([&](std::span<detail::Node* const> tensors) {
    text = detail::TreeWriter(detail::roots_among(tensors), options).text();
  });
  detail::write_text(stream, text);
}

}  // namespace weft
