"""Draws operations with random specs, shapes, strides and types."""

import math
import random
import string
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import torch
from case import TYPE_NAMES, Case, Input, convolution, listed
from torch import bfloat16, complex64, float16, float32, float64, int16, int32, int64, uint8

REALS = [float32] * 6 + [float64] * 2 + [bfloat16, float16]
ORDERED = REALS + [int32, int64, int16, uint8]
NUMBERS = ORDERED + [complex64]


@dataclass(frozen=True)
class View:
    """An operand that may be a permutation of its input, and every other element along an axis."""

    input: Input
    order: Sequence[int]
    halved_axis: int | None

    def in_weft(self, name: str) -> str:
        if self.halved_axis is not None:
            name = f"slice({name}, {self.halved_axis}, 0, {self.input.shape[self.halved_axis]}, 2)"
        is_permuted = list(self.order) != sorted(self.order)
        return f"permute({name}, {listed(self.order)})" if is_permuted else name

    def in_torch(self, x: torch.Tensor) -> torch.Tensor:
        if self.halved_axis is not None:
            x = x[(slice(None),) * self.halved_axis + (slice(None, None, 2),)]
        return x.permute(*self.order)


class Draw(random.Random):
    def between(self, least: float, most: float) -> int:
        """Evenly on a logarithmic scale."""
        return round(math.exp(self.uniform(math.log(least), math.log(most))))

    def extents(self, rank: int, points: int) -> list[int]:
        """From 2 up, with about this product. A third of the larger ones are round numbers."""
        shares = [self.expovariate(1) for _ in range(rank)]
        spare = max(points / 2**rank, 1)
        drawn = [round(2 * spare ** (share / sum(shares))) for share in shares]
        return [n // 16 * 16 if n > 32 and self.random() < 1 / 3 else n for n in drawn]

    def shape(self, least_rank: int = 1) -> list[int]:
        return self.extents(self.randint(least_rank, 4), self.between(20_000, 4_000_000))

    def view(self, shape: Sequence[int], dtype: torch.dtype) -> View:
        axes = range(len(shape))
        order = self.sample(axes, len(axes)) if self.random() < 0.3 else list(axes)
        halved = self.choice(axes) if self.random() < 0.15 else None
        stored = [shape[order.index(axis)] * (2 if axis == halved else 1) for axis in axes]
        return View(
            Input(stored, dtype, None if dtype in [*REALS, complex64] else 10), order, halved
        )

    def case(
        self, program: str, views: Sequence[View], peer: Callable[..., Any], may_train: bool = True
    ) -> Case:
        """The program has {0}, {1} and so on for its operands. Both results are row-major."""
        text = program.format(*(view.in_weft(name) for view, name in zip(views, "abcd")))

        def in_torch(*inputs: torch.Tensor) -> Any:
            return peer(*(view.in_torch(x) for view, x in zip(views, inputs))).contiguous()

        trains = may_train and views[0].input.dtype in (float32, float64) and self.random() < 0.3
        return Case("", f"y = {text}", [view.input for view in views], in_torch, trains=trains)

    def einsum(self) -> Case:
        count, dtype = self.choice([2, 2, 2, 3]), self.choice(REALS + [complex64, int64])
        while True:
            labels = string.ascii_lowercase[8 : 8 + self.randint(2, 6)]
            extent = dict(zip(labels, self.extents(len(labels), self.between(1e5, 5e7))))
            terms = [
                self.sample(labels, self.randint(1, min(len(labels), 4))) for _ in range(count + 1)
            ]
            sizes = [math.prod(extent[label] for label in term) for term in terms]
            if set().union(*terms[:-1]) == set(labels) and max(sizes) <= 4_000_000:
                break
        spec = ",".join("".join(term) for term in terms[:-1]) + "->" + "".join(terms[-1])
        views = [self.view([extent[label] for label in term], dtype) for term in terms[:-1]]
        operands = ", ".join(f"{{{i}}}" for i in range(count))
        return self.case(f'einsum("{spec}", {operands})', views, lambda *x: torch.einsum(spec, *x))

    def reduction(self) -> Case:
        name = self.choice(["sum", "sum", "mean", "amax", "amin", "logsumexp", "argmax", "cumsum"])
        types = {"sum": NUMBERS, "cumsum": NUMBERS, "mean": REALS, "logsumexp": REALS}
        shape, one_axis = self.shape(), name in ("argmax", "cumsum")
        axes = sorted(
            self.sample(range(len(shape)), 1 if one_axis else self.randint(1, len(shape)))
        )
        return self.case(
            f"{name}({{0}}, {listed(axes)})",
            [self.view(shape, self.choice(types.get(name, ORDERED)))],
            lambda a: getattr(torch, name)(a, axes[0] if one_axis else axes),
            may_train=name != "argmax",
        )

    def pointwise(self) -> Case:
        formulas: list[tuple[str, Callable[..., Any], list[torch.dtype]]] = [
            ("{0} + {1}", torch.add, NUMBERS),
            ("{0} * {1} + {0}", lambda a, b: a * b + a, NUMBERS),
            ("maximum({0}, {1})", torch.maximum, ORDERED),
            ("where({0} > {1}, {0}, {1} * 2)", lambda a, b: torch.where(a > b, a, b * 2), ORDERED),
            ("{0} / (abs({1}) + 1)", lambda a, b: a / (b.abs() + 1), REALS),
            ("exp({0}) * {1}", lambda a, b: a.exp() * b, REALS),
            ("tanh({0} - {1})", lambda a, b: (a - b).tanh(), REALS),
            ("sin({0}) + cos({1})", lambda a, b: a.sin() + b.cos(), REALS),
            ("log(abs({0}) + 1) * {1}", lambda a, b: (a.abs() + 1).log() * b, REALS),
            ("(abs({0}) + 1) ** {1}", lambda a, b: (a.abs() + 1) ** b, REALS),
        ]
        program, peer, types = self.choice(formulas)
        shape, dtype = self.shape(), self.choice(types)
        other = [1 if self.random() < 0.3 else extent for extent in shape]
        return self.case(program, [self.view(shape, dtype), self.view(other, dtype)], peer)

    def movement(self) -> Case:
        shape, dtype = self.shape(2), self.choice(NUMBERS)
        axis, x = self.randrange(len(shape)), self.view(shape, dtype)
        order = self.sample(range(len(shape)), len(shape))
        target = self.choice([other for other in REALS if other != dtype])
        moves: list[tuple[str, Callable[..., Any]]] = [
            (f"permute({{0}}, {listed(order)}) + 1", lambda a: a.permute(order) + 1),
            (f"flip({{0}}, {axis})", lambda a: a.flip(axis)),
            (f"join({axis}, {{0}}, {{0}})", lambda a: torch.cat([a, a], axis)),
            (f"stack({axis + 1}, {{0}}, {{0}})", lambda a: torch.stack([a, a], axis + 1)),
        ]
        if not dtype.is_complex:
            moves.append((f"{TYPE_NAMES[target]}({{0}})", lambda a: a.to(target)))
        program, peer = self.choice(moves)
        return self.case(program, [x], peer)

    def indexing(self) -> Case:
        shape = self.shape()
        axis, x = self.randrange(len(shape)), self.view(shape, self.choice(NUMBERS))
        name, places = self.choice([("take", [shape[axis]]), ("gather", shape)])
        chosen = View(Input(places, int64, shape[axis]), range(len(places)), None)
        peer = torch.index_select if name == "take" else torch.gather
        return self.case(
            f"{name}({{0}}, {axis}, {{1}})", [x, chosen], lambda a, b: peer(a, axis, b)
        )

    def window(self) -> Case:
        while True:
            rank, stride = self.choice([1, 2, 2, 2, 3]), self.choice([1, 1, 2])
            groups = self.choice([1, 1, 1, self.between(2, 64)])
            inputs, outputs = (self.between(1, 128 / groups) for _ in range(2))
            sides = [stride * self.between(4, 4096 ** (1 / rank) * 2) for _ in range(rank)]
            taps = [self.choice([1, 3, 3, 3, 5, 7])] * rank
            image = [self.between(1, 32), *sides, groups * inputs]
            if 1e6 < math.prod([*image, outputs, *taps]) < 1e9 and math.prod(image) < 4e6:
                break
        weights = [groups * outputs, *taps, inputs]
        return convolution(
            "", image, weights, stride, self.choice([1, 1, 1, 2]), self.random() < 0.4
        )


def drawn_cases(seed: int, count: int) -> dict[str, list[Case]]:
    draw = Draw(seed)
    kinds = [draw.einsum, draw.reduction, draw.pointwise, draw.movement, draw.indexing, draw.window]
    cases: dict[str, list[Case]] = {kind.__name__: [] for kind in kinds}
    for number in range(count):
        kind = draw.choices(kinds, [5, 5, 3, 3, 1, 3])[0]
        cases[kind.__name__].append(replace(kind(), name=f"{kind.__name__}_{number:03}"))
    return cases
