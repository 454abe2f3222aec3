"""GDB pretty-printers for weft::Shape, weft::Array and weft::Tensor: `source` this file.

They only read memory, at the offsets that the library lists in weft_debugger_facts.
"""

import math
import re
import struct
from collections.abc import Iterator
from typing import Any, NamedTuple

import gdb

EDGE_ITEMS = 3
MAX_RANK = 64
STRUCT_CODES = {
    "u8": "B", "i8": "b", "u16": "H", "i16": "h", "u32": "I", "i32": "i", "u64": "Q", "i64": "q",
    "qu8": "B", "qi8": "b", "f16": "e", "f32": "f", "f64": "d", "c16": "2e", "c32": "2f", "c64": "2d",
}  # fmt: skip


def read(address: int, size: int) -> bytes:
    return bytes(gdb.selected_inferior().read_memory(address, size)) if size else b""


def number(address: int, code: str = "q") -> Any:
    return struct.unpack(code, read(address, struct.calcsize(code)))[0]


def text(address: int, size: int) -> str:
    if not 0 <= size < 1 << 20:
        raise ValueError("not a string")
    return read(address, size).decode(errors="replace")


def string_view(address: int) -> str:
    return text(number(address + 8), number(address))


def symbol(name: str) -> int:
    return int(gdb.parse_and_eval(f"(unsigned long) &{name}"))


def library_facts() -> dict[str, int]:
    facts: dict[str, int] = {}
    entry = symbol("weft_debugger_facts")
    char_pointer = gdb.lookup_type("char").pointer()
    while name := number(entry):
        facts[gdb.Value(name).cast(char_pointer).string()] = number(entry + 8)
        entry += 16
    return facts


def decode(type_name: str, raw: bytes) -> float | complex:
    if type_name == "bf16":
        return struct.unpack("f", b"\0\0" + raw)[0]
    if type_name == "f8e5m2":
        return struct.unpack("e", b"\0" + raw)[0]
    if type_name == "f8e4m3":
        # Shifted into a half, whose exponent's bias is 8 more.
        half = struct.pack("H", (raw[0] & 0x80) << 8 | (raw[0] & 0x7F) << 7)
        return math.nan if raw[0] & 0x7F == 0x7F else struct.unpack("e", half)[0] * 256
    parts = struct.unpack(STRUCT_CODES[type_name], raw)
    return complex(*parts) if len(parts) == 2 else parts[0]


class Axis(NamedTuple):
    extent: int
    label: str
    name: str

    def __str__(self) -> str:
        if self.extent < 0:
            size = self.name or "_"
        else:
            size = f"{self.name}<={self.extent}" if self.name else str(self.extent)
        return f"{self.label}={size}" if self.label else size


class Reader:
    """Reads the library's objects, given their addresses."""

    def __init__(self) -> None:
        self.facts = library_facts()

    def field(self, address: int, name: str, code: str = "q") -> Any:
        return number(address + self.facts[name], code)

    def axes(self, shape: int) -> list[Axis]:
        if not shape:
            return []
        first, rank = (number(shape + self.facts["ShapeData.axes"] + at) for at in (0, 8))
        if not 0 < rank <= MAX_RANK:
            raise ValueError("not a shape")
        label, name = self.facts["Axis.label"], self.facts["Axis.name"]
        places = (first + i * self.facts["Axis.size"] for i in range(rank))
        return [Axis(number(at), string_view(at + label), string_view(at + name)) for at in places]

    def shape(self, shape: int) -> str:
        if not shape:
            return "()"
        axes = [str(axis) for axis in self.axes(shape)]
        output = self.field(shape, "ShapeData.batch_rank")
        inputs = output + self.field(shape, "ShapeData.output_rank")
        rows = ((axes[:output], "|"), (axes[inputs:], "->"), (axes[output:inputs], ""))
        return "".join(",".join(row) + mark for row, mark in rows if row)

    def element_type(self, node: int) -> tuple[str, int]:
        row = number(symbol("weft_debugger_types"))
        row += self.field(node, "Node.type", "B") * self.facts["TypeFacts.size"]
        return string_view(row), self.field(row, "TypeFacts.bits", "i")

    def element(self, memory: int, type_name: str, bits: int, place: int) -> str:
        raw = read(number(memory) + place * bits // 8, max(bits // 8, 1))
        if bits == 4:
            nibble = raw[0] >> place % 2 * 4 & 15
            return str(nibble - 16 if type_name == "i4" and nibble > 7 else nibble)
        if type_name == "bool":
            return "true" if raw[0] else "false"
        if type_name == "uint4x32":
            return "0x" + raw[::-1].hex()
        value = decode(type_name, raw)
        if type_name.startswith("q"):
            value = (value - number(memory + 12, "i")) * number(memory + 8, "f")
        return str(value) if isinstance(value, int) else f"{value:g}"

    def values(self, node: int) -> str:
        stored = node + self.facts["Node.value"]
        storage = self.field(stored, "Stored.storage")
        if self.field(storage, "Storage.type", "B") != self.field(node, "Node.type", "B"):
            return "<frozen as integers>"
        extents = [axis.extent for axis in self.axes(self.field(stored, "Stored.shape"))]
        strides = [number(self.field(stored, "Stored.strides") + 8 * i) for i in range(len(extents))]
        memory, element_type = storage + self.facts["Storage.memory"], self.element_type(node)
        limit = gdb.parameter("print elements") or math.inf
        summarised, shown = math.prod(extents) > limit, 0

        def items(axis: int, place: int) -> Iterator[str]:
            extent = extents[axis]
            skips = summarised and extent > 2 * EDGE_ITEMS
            ends = [*range(EDGE_ITEMS), None, *range(extent - EDGE_ITEMS, extent)]
            for index in ends if skips else range(extent):
                if shown >= limit:
                    yield "..."
                    return
                yield "..." if index is None else nested(axis + 1, place + index * strides[axis])

        def nested(axis: int, place: int) -> str:
            nonlocal shown
            if axis == len(extents):
                shown += 1
                return self.element(memory, *element_type, place)
            return "[" + ", ".join(items(axis, place)) + "]"

        listing = "[]" if 0 in extents else nested(0, self.field(stored, "Stored.offset"))
        is_mirrored = self.field(storage, "Storage.mirror")
        return listing + (" (the host's copy; a GPU's may be newer)" if is_mirrored else "")

    def array(self, node: int) -> str:
        shape = self.shape(self.field(node, "Node.shape"))
        return f"Array<{self.element_type(node)[0]}> {shape} = {self.values(node)}"

    def tensor(self, node: int) -> str:
        label = node + self.facts["Node.label"]
        name = text(number(label), number(label + 8))
        name = name or string_view(node + self.facts["Node.op_name"])
        pending = self.field(node, "Node.pending")
        shape = "<not inferred yet>" if pending else self.shape(self.field(node, "Node.shape"))
        result = self.field(node, "Node.result", "B")
        # The leaves before inputs have a value as soon as they have a place for one.
        is_given = self.field(node, "Node.kind", "B") < self.facts["Kind.input"]
        has_place = self.field(node + self.facts["Node.value"], "Stored.storage")
        if has_place and (is_given or result == self.facts["Result.stored"]):
            value = self.values(node)
        else:
            value = "<virtual>" if result == self.facts["Result.fused_away"] else "<not-in-yet>"
        title = f"#{self.field(node, 'Node.id')} {name} dims {shape}"
        return f"Tensor<{self.element_type(node)[0]}> {title} = {value}"


class Printer:
    def __init__(self, kind: str, value: gdb.Value) -> None:
        self.kind = kind
        self.value = value

    def to_string(self) -> str:
        try:
            is_shape = self.kind == "Shape"
            target = int(self.value["data_" if is_shape else "node_"]["object_"])
            if is_shape:
                return f"Shape {Reader().shape(target)}"
            if not target:
                return f"{self.kind} that holds nothing"
            return Reader().array(target) if self.kind == "Array" else Reader().tensor(target)
        except (gdb.error, ValueError, KeyError, OverflowError):
            return f"<unreadable {self.kind}>"


def find_printer(value: gdb.Value) -> Printer | None:
    tag = value.type.unqualified().strip_typedefs().tag or ""
    found = re.fullmatch(r"weft::(?:(Shape)|(Array|Tensor)<.*>)", tag)
    return Printer(found[1] or found[2], value) if found else None


(gdb.current_objfile() or gdb).pretty_printers.append(find_printer)
