// A program's `load` and `save`.
#include <weft/io/numpy.hpp>
#include "dsl/graph/node.hpp"
#include "dsl/io/tensor_file.hpp"
#include "dsl/text/call.hpp"
#include "dsl/text/source.hpp"

namespace weft::detail::text {
namespace {

const std::string& path_of(const Call& call) {
  if (!call.settings.may_use_files) fail("this program may not use files");
  return call.string(0);
}

NodeRef load_tensor(const Call& call) {
  const std::string& path = path_of(call);
  const io::TensorFile file(path);
  if (call.size() > 1 && !file.archive) {
    fail_in(call.operands[1].place, "{} holds one array, which has no name", path);
  }
  if (!file.archive) return constant_node(file.array, {});
  if (call.size() > 1) return constant_node(file.member(call.string(1)), {});
  const std::vector<std::string> names = file.archive->names();
  if (names.empty()) fail("{} holds no tensors", path);
  if (names.size() > 1) {
    fail("{0} holds {1} tensors; name one, as in load({0:?}, {2:?})", path, names.size(), names[0]);
  }
  return constant_node(file.member(names[0]), {});
}

/// A tensor has the name that comes before it, or else that of its variable.
std::vector<NamedArray> named_arrays(const Call& call) {
  std::vector<NamedArray> arrays;
  for (std::size_t i = 1; i < call.size(); ++i) {
    const Operand& naming = call.operands[i];
    if (naming.kind == Operand::Kind::string && i + 1 < call.size()) ++i;
    const NodeRef tensor = call.tensor(i);
    if (naming.text.empty()) {
      fail_in(naming.place, "this needs a name: make it a variable, or put a string before it");
    }
    arrays.emplace_back(naming.text, Wrap{call.evaluator.value(tensor)});
  }
  return arrays;
}

Operand save_tensors(const Call& call) {
  const std::string& path = path_of(call);
  const FilePath file(path, {});
  if (path.ends_with(".safetensors")) {
    save_safetensors(file, named_arrays(call));
  } else if (path.ends_with(".npz")) {
    save_npz(file, named_arrays(call));
  } else if (!path.ends_with(".npy")) {
    fail_in(call.operands[0].place, "the path must end in .npy, .npz or .safetensors");
  } else if (call.size() > 2) {
    fail_in(call.operands[2].place, "a .npy file holds one array, with no name");
  } else {
    save_npy_node(file, call.evaluator.value(call.tensor(1)));
  }
  return {};
}

}  // namespace

void add_file_functions(Callables& all) {
  all["load"] = {"path, [name]", 1, 2, load_tensor};
  all["save"] = {"path, [name,] x, ...", 2, Callable::any, save_tensors};
}

}  // namespace weft::detail::text
