// What `nn::layer` and the library's layers share: a label, and the tensors that are made under it.
#pragma once
#include <weft/nn/parameter_list.hpp>
#include <weft/weft.hpp>

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace weft::detail {

struct LayerState;
class LayerCall;

/// The name of a layer's member. Until the end of the expression that has it, what this thread
/// makes belongs to that layer, as in one of its calls.
class MemberName {
 public:
  MemberName(LayerState& layer, std::string_view name);
  MemberName(const MemberName&) = delete;
  MemberName& operator=(const MemberName&) = delete;
  ~MemberName();

  operator const std::string&() const { return name_; }
  operator std::string_view() const { return name_; }

 private:
  std::string name_;
  std::unique_ptr<LayerCall> call_;
};

/// Copies share their tensors.
class LayerBase {
 public:
  /// Its name, after those of the layers that made it.
  const std::string& label() const;

  /// The parameters of this type that it has made, and those of the layers that it has made.
  template <Element T = float>
  std::vector<Tensor<T>> parameters() const {
    return tensors_of<T>(leaves(type_of<T>, false));
  }
  /// The same with their state.
  template <Element T = float>
  std::vector<Tensor<T>> tensors() const {
    return tensors_of<T>(leaves(type_of<T>, true));
  }
  /// One of them, by its label without the layer's.
  template <Element T = float>
  Tensor<T> get(std::string_view name, Where where = Where::current()) const {
    return Tensor<T>(Wrap{leaf(name, type_of<T>, where)});
  }

 protected:
  /// Inside another layer's call, it is that layer's child of this name.
  LayerBase(std::string_view name, Where where);

  /// Calls `work`, in which this thread's `param`, `state` and layers belong to this one.
  void enclose(Where where, const std::function<void()>& work) const;
  /// For a tensor or a layer that is made ahead of any call, as in `bias(param(own("b")))`.
  MemberName own(std::string_view name) const { return {shared(), name}; }

 private:
  template <class T>
  static std::vector<Tensor<T>> tensors_of(const std::vector<NodeRef>& nodes) {
    std::vector<Tensor<T>> found;
    found.reserve(nodes.size());
    for (const NodeRef& node : nodes) found.emplace_back(Wrap{node});
    return found;
  }

  LayerState& shared() const;
  /// In order of creation.
  std::vector<NodeRef> leaves(Type type, bool with_state) const;
  NodeRef leaf(std::string_view name, Type type, Where where) const;

  std::shared_ptr<LayerState> shared_;
};

}  // namespace weft::detail
