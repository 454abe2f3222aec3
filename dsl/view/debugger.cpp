// Tells gdb/weft_printers.py where things are. A released library has no debug information, and
// a printer that called into it could disturb the stopped program.
#include "dsl/core/shape_data.hpp"
#include "dsl/graph/node.hpp"

#include <cstddef>

namespace weft::detail {

struct DebuggerFact {
  const char* name;
  std::int64_t value;
};

// These types have a base class, but no virtual one, so their offsets are constants.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Winvalid-offsetof"
extern "C" const DebuggerFact weft_debugger_facts[] = {
    {"Node.kind", offsetof(Node, kind)},
    {"Node.type", offsetof(Node, type)},
    {"Node.result", offsetof(Node, result)},
    {"Node.shape", offsetof(Node, shape)},
    {"Node.pending", offsetof(Node, pending)},
    {"Node.value", offsetof(Node, value)},
    {"Node.op_name", offsetof(Node, op_name)},
    {"Node.label", offsetof(Node, label)},
    {"Node.id", offsetof(Node, id)},
    {"Kind.input", static_cast<int>(Node::Kind::input)},
    {"Result.fused_away", static_cast<int>(Node::Result::fused_away)},
    {"Result.stored", static_cast<int>(Node::Result::stored)},
    {"Stored.storage", offsetof(Stored, storage)},
    {"Stored.shape", offsetof(Stored, shape)},
    {"Stored.offset", offsetof(Stored, offset)},
    {"Stored.strides", offsetof(Stored, strides)},
    {"Storage.type", offsetof(Storage, type)},
    {"Storage.memory", offsetof(Storage, memory)},
    {"Storage.mirror", offsetof(Storage, mirror)},
    {"ShapeData.axes", offsetof(ShapeData, axes)},
    {"ShapeData.batch_rank", offsetof(ShapeData, batch_rank)},
    {"ShapeData.output_rank", offsetof(ShapeData, output_rank)},
    {"Axis.size", sizeof(Axis)},
    {"Axis.label", offsetof(Axis, label)},
    {"Axis.name", offsetof(Axis, name)},
    {"TypeFacts.size", sizeof(TypeFacts)},
    {"TypeFacts.bits", offsetof(TypeFacts, bits)},
    {nullptr, 0}};
#pragma GCC diagnostic pop

extern "C" const TypeFacts* const weft_debugger_types = type_facts;

}  // namespace weft::detail
