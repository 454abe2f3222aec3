"""The sweep's everyday operations, by kind."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from case import TYPE_NAMES, Case, Input, Peer, convolution, listed
from torch import bfloat16, complex64, float16, float32, float64, int8, int32, int64, uint8

MILLION = 1_000_000


def indices(shape: Sequence[int], below: int) -> Input:
    return Input(shape, int64, below)


def alike(name: str, program: str, inputs: Sequence[Input], peer: Peer) -> Case:
    """For what PyTorch and NumPy spell the same way."""
    in_numpy = None if inputs[0].dtype in (bfloat16, float16) else peer
    return Case(name, f"y = {program}", inputs, peer, in_numpy)


def permuted(name: str, x: Input, *order: int) -> Case:
    return Case(
        name,
        f"y = permute(a, {listed(order)})",
        [x],
        lambda a: a.permute(order).contiguous(),
        None if x.dtype == bfloat16 else lambda a: np.ascontiguousarray(a.transpose(order)),
    )


def movement() -> Iterator[Case]:
    for dtype, side in (float32, 2048), (float64, 1500), (uint8, 2048), (bfloat16, 2048):
        yield permuted(f"transpose_{TYPE_NAMES[dtype]}", Input((side, side), dtype), 1, 0)
    yield permuted("channels_to_last", Input((16, 3, 224, 224)), 0, 2, 3, 1)
    yield permuted("channels_to_first", Input((16, 224, 224, 3)), 0, 3, 1, 2)
    yield permuted("permute_heads", Input((8, 512, 12, 64)), 0, 2, 1, 3)
    yield permuted("permute_20_axes", Input([2] * 20), *range(0, 20, 2), *range(1, 20, 2))
    yield Case("join", "y = join(0, a, b)", [Input((1000, 2000))] * 2, lambda *x: torch.cat(x))
    yield Case(
        "pad_image",
        "y = pad(pad(a, 1, 3, 3), 2, 3, 3)",
        [Input((16, 224, 224, 3))],
        lambda a: F.pad(a, (0, 0, 3, 3, 3, 3)),
    )


def windows() -> Iterator[Case]:
    for case in (
        convolution("conv_stem", (4, 224, 224, 3), (64, 7, 7, 3), stride=2),
        convolution("conv_1_to_1", (4, 512, 512, 1), (1, 5, 5, 1)),
        convolution("conv_32_to_3", (8, 128, 128, 32), (3, 3, 3, 32)),
        convolution("conv_4_to_4", (16, 128, 128, 4), (4, 3, 3, 4)),
        convolution("depthwise_stride_2", (8, 56, 56, 128), (128, 3, 3, 1), stride=2),
        convolution("grouped", (8, 28, 28, 128), (128, 3, 3, 4)),
        convolution("conv_1x1_stride_2", (8, 56, 56, 64), (128, 1, 1, 64), stride=2),
        convolution("conv_small_map", (8, 7, 7, 512), (512, 3, 3, 512)),
        convolution("conv_dilation_12", (2, 33, 33, 128), (128, 3, 3, 128), dilation=12),
    ):
        yield from (case, replace(case, name=f"{case.name}_train", trains=True))
    yield convolution("depthwise", (8, 56, 56, 128), (128, 3, 3, 1))
    yield convolution("depthwise_doubling", (8, 56, 56, 32), (64, 3, 3, 1))
    yield convolution("conv_stride_2_train", (8, 56, 56, 64), (128, 3, 3, 64), 2, trains=True)
    yield convolution("conv_dilation_4", (4, 56, 56, 64), (64, 3, 3, 64), dilation=4)
    yield convolution("conv_3d_train", (2, 24, 24, 24, 16), (16, 3, 3, 3, 16), trains=True)
    yield Case(
        "conv_channels_first_train",
        'y = einsum("b,c,y=+i,x=+j;o,c,i,j=>b,o,y,x", a, b)',
        [Input((8, 64, 28, 28)), Input((64, 64, 3, 3))],
        lambda a, b: F.conv2d(a, b, padding=1),
        trains=True,
    )
    yield Case(
        "filter_1001",
        'y = einsum("o=+k;k=>o", a, b)',
        [Input([20000]), Input([1001])],
        lambda a, b: F.conv1d(a[None, None], b[None, None], padding=500),
        lambda a, b: np.correlate(a, b, "same"),
    )
    yield Case(
        "blur_65",
        'y = einsum("y=+i,x=+j;i,j=>y,x", a, b)',
        [Input((96, 96)), Input((65, 65))],
        lambda a, b: F.conv2d(a[None, None], b[None, None], padding=32),
    )
    yield Case(
        "max_pool_train",
        "max_pool",
        [Input((8, 56, 56, 64))],
        lambda a: F.max_pool2d(a.movedim(-1, 1), 3, 2, 1).movedim(1, -1),
        trains=True,
    )


def batch_norm(name: str, *shape: int) -> Case:
    def in_torch(a: torch.Tensor, gain: torch.Tensor, bias: torch.Tensor) -> torch.Tensor:
        running = torch.zeros_like(gain), torch.ones_like(gain)
        return F.batch_norm(a.movedim(-1, 1), *running, gain, bias, training=True).movedim(1, -1)

    inputs = [Input(shape), Input(shape[-1:]), Input(shape[-1:])]
    return Case(name, "batch_norm", inputs, in_torch, trains=True)


def layers() -> Iterator[Case]:
    yield batch_norm("batch_norm_train", 32, 28, 28, 64)
    yield batch_norm("batch_norm_3_train", 32, 128, 128, 3)
    yield batch_norm("batch_norm_1d_train", 4096, 512)
    yield Case(
        "layer_norm_train",
        "layer_norm",
        [Input((4096, 768)), Input([768]), Input([768])],
        lambda a, gain, bias: F.layer_norm(a, [768], gain, bias),
        trains=True,
    )
    yield Case(
        "group_norm_train",
        'd = a - reduce("b p g c -> b 1 g 1", "mean", a)\n'
        'y = d * recip_sqrt(reduce("b p g c -> b 1 g 1", "mean", d ** 2) + 1e-5)',
        [Input((16, 784, 32, 4))],
        lambda a: F.group_norm(a.view(16, 28, 28, 128).movedim(-1, 1), 32).movedim(1, -1),
        trains=True,
    )
    yield Case(
        "dropout_train",
        "dropout",
        [Input((2048, 1024))],
        lambda a: F.dropout(a, 0.1),
        trains=True,
        is_random=True,
    )
    yield Case(
        "cross_entropy_train",
        "cross_entropy",
        [Input((100_000, 10)), indices([100_000], 10)],
        F.cross_entropy,
        trains=True,
    )
    yield Case(
        "word_head_train",
        "word_head",
        [Input((128, 128)), Input((50257, 128)), indices([128], 50257)],
        lambda a, b, c: F.cross_entropy(a @ b.T, c),
        trains=True,
    )
    yield Case(
        "softmax_columns", "softmax_of_columns", [Input((2000, 2000))], lambda a: a.softmax(0)
    )
    yield Case(
        "attention_at_a_length",
        "attention_at_a_length",
        [Input((512, 12, 64))] * 3,
        lambda *x: F.scaled_dot_product_attention(
            *(part[None].transpose(1, 2) for part in x), is_causal=True
        ).transpose(1, 2),
    )


def along(function: str, name: str, shape: Sequence[int], axis: int) -> Case:
    return Case(
        f"{function}_{name}",
        f"y = {function}(a, {axis})",
        [Input(shape)],
        lambda a: getattr(torch, function)(a, axis),
        lambda a: getattr(np, function)(a, axis),
    )


def reductions() -> Iterator[Case]:
    for function in "cumsum", "argmax", "amax":
        yield along(function, "flat", [4 * MILLION], 0)
        yield along(function, "3_columns", (MILLION, 3), 0)
    yield along("cumsum", "rows", (2000, 2000), 1)
    yield along("cumsum", "columns", (2000, 2000), 0)
    yield along("argmax", "rows", (2000, 2000), 1)
    yield along("sum", "rows_of_3", (MILLION, 3), 1)
    yield alike("sum_bf16", "sum(a)", [Input([8 * MILLION], bfloat16)], lambda a: a.sum())
    yield alike("sum_complex", "sum(a)", [Input([2 * MILLION], complex64)], lambda a: a.sum())
    yield alike("amax_u8", "amax(a)", [Input([8 * MILLION], uint8)], lambda a: a.max())
    yield Case(
        "prod_train",
        "y = prod(1 + a * 0.01, 1)",
        [Input((1024, 1024))],
        lambda a: (1 + a * 0.01).prod(1),
        trains=True,
    )


def indexing() -> Iterator[Case]:
    for name, table, count in ("take", [100_000], 2), ("take_rows_of_3", [100_000, 3], 1):
        inputs = [Input(table), indices([count * MILLION], table[0])]
        yield Case(name, "y = take(a, 0, b)", inputs, lambda a, b: a.index_select(0, b))
    inputs = [Input((1000, 2000)), indices((1000, 2000), 2000)]
    yield Case("gather", "y = gather(a, 1, b)", inputs, lambda a, b: a.gather(1, b))
    inputs = [Input([1000]), indices([2 * MILLION], 1000), Input([2 * MILLION])]
    yield Case("histogram", "histogram", inputs, lambda a, b, c: a.scatter_add(0, b, c))


def cast(source: torch.dtype, target: torch.dtype) -> Case:
    x = Input([2 * MILLION], source, None if target.is_floating_point else 100)
    name = f"cast_{TYPE_NAMES[source]}_{TYPE_NAMES[target]}"
    return Case(name, f"y = {TYPE_NAMES[target]}(a)", [x], lambda a: a.to(target))


def pointwise() -> Iterator[Case]:
    yield from (cast(float32, target) for target in (bfloat16, uint8))
    yield from (cast(source, float32) for source in (bfloat16, float16, int64))
    yield cast(int64, int32)
    floats, doubles = Input([MILLION]), Input([MILLION], float64)
    yield alike("pow_f64", "abs(a) ** b", [doubles] * 2, lambda a, b: abs(a) ** b)
    yield Case("pow_half", "y = abs(a) ** 0.5", [floats], lambda a: abs(a) ** 0.5)
    yield Case("pow_minus_1", "y = a ** -1", [floats], lambda a: a**-1)
    yield alike("divide_i32", "a / 7", [Input([MILLION], int32)], lambda a: a // 7)
    yield Case(
        "log_f64", "y = log(abs(a))", [doubles], lambda a: abs(a).log(), lambda a: np.log(abs(a))
    )
    yield Case(
        "random_normal", "normal_values", [Input([2 * MILLION])], torch.randn_like, is_random=True
    )


def product(
    name: str, spec: str, a: Sequence[int], b: Sequence[int], dtype: torch.dtype = float32
) -> Case:
    inputs = [Input(a, dtype), Input(b, dtype)]
    return alike(name, f'einsum("{spec}", a, b)', inputs, lambda a, b: a @ b)


def network(name: str, spec: str, *shapes: Sequence[int]) -> Case:
    hollow = [np.empty(shape) for shape in shapes]
    path: Any = np.einsum_path(spec, *hollow, optimize=("optimal", 100 * MILLION))[0]
    return Case(
        name,
        f'y = einsum("{spec}", {", ".join("abcd"[: len(shapes)])})',
        [Input(shape) for shape in shapes],
        lambda *x: torch.einsum(spec, *x),
        lambda *x: np.einsum(spec, *x, optimize=path),
    )


def products() -> Iterator[Case]:
    for dtype in float32, float64, float16, bfloat16, complex64, int32, int64:
        square = [256 if dtype in (float16, bfloat16) else 512] * 2
        case = product(f"matmul_{TYPE_NAMES[dtype]}", "ij,jk->ik", square, square, dtype)
        yield case if dtype.is_floating_point or dtype.is_complex else replace(case, in_numpy=None)
    program = 'y = einsum("ij,jk->ik", i32(a), i32(b))'
    yield Case("matmul_i8", program, [Input((512, 512), int8)] * 2, torch._int_mm)
    for dtype in float32, bfloat16, complex64:
        yield product(f"matvec_{TYPE_NAMES[dtype]}", "ij,j->i", (2048, 2048), [2048], dtype)
    yield product("dot", "i,i->", [MILLION], [MILLION])
    yield product("batch_of_3x3", "bij,bjk->bik", (111_111, 3, 3), (111_111, 3, 3))
    yield product("batch_of_8x8", "bij,bjk->bik", (15625, 8, 8), (15625, 8, 8))
    yield product("gate", "ji,aib->ajb", (2, 2), (256, 2, 2048), complex64)
    yield Case("outer", 'y = einsum("i,j->ij", a, b)', [Input([2048])] * 2, torch.outer)
    points = Input((MILLION, 3))
    yield alike(
        "points", 'einsum("bj,ij->bi", a, b)', [points, Input((3, 3))], lambda a, b: a @ b.T
    )
    yield alike("gram", 'einsum("bi,bj->ij", a, a)', [points], lambda a: a.T @ a)
    inputs = [Input((1, 2048)), Input((2048, 2048), below=100)]
    yield Case("quantised_matvec", "quantised_weights", inputs, lambda a, b: a @ b.T)
    inputs = [Input((16, 100, 256)), Input((256, 256))]
    yield Case("matmul_at_two_lengths", "product_at_two_lengths", inputs, torch.matmul)
    shapes: Sequence[Sequence[int]] = (4, 8, 8, 8), (4, 8, 8, 2), (24, 2, 4, 6), (6, 6, 2)
    yield network("network_1", "ikhe,gkeb,acgj,dfb->acdfhij", *shapes)
    shapes = (8, 8, 4, 3), (4, 4, 6, 12, 8, 16), (6, 16, 6, 24), (6, 24, 4, 16)
    yield network("network_2", "ekjg,jhfbea,dcfi,dihc->abgk", *shapes)
    shapes = (24, 12, 8, 12, 12), (12, 12, 6, 4, 2), (24, 2, 16, 4, 8, 6)
    yield network("network_3", "hcgei,dcbjk,hkfjab->adefgi", *shapes)
    shapes = (8, 3, 2, 16, 2), (2, 16, 16, 12, 16, 2), (2, 8, 16)
    yield network("network_4", "giafh,cefdba,cgb->dehi", *shapes)


def statement(name: str, program: str, peer: Peer, *shapes: Sequence[int]) -> Case:
    return Case(f"array_{name}", program, [Input(shape) for shape in shapes], peer, peer)


def arrays() -> Iterator[Case]:
    for n in 2000, 2 * MILLION:
        yield statement(f"add_{n}", "added", lambda a, b: a + b, [n], [n])
    for n in 20000, 2 * MILLION:
        yield statement(f"shift_{n}", "shifted_sum", lambda a, b: a[1:] + 2 * b[:-1], [n], [n])
    yield statement("cumsum", "running_sums", lambda a: a.cumsum(0), [1000])
    yield Case("array_stack_1000", "stacked", [Input([100])] * 1000, lambda *x: torch.stack(x))
    yield statement("argmax_4", "row_places", lambda a: a.argmax(1), (4, 4))
    for n in 4, 32:
        yield statement(f"matmul_{n}", "multiplied", lambda a, b: a @ b, (n, n), (n, n))
        yield statement(f"row_sums_{n}", "row_sums", lambda a: a.sum(1), (n, n))
    for n in 32, 256:
        yield statement(f"add_row_{n}", "row_added", lambda a, b: a[1] + b, (n, n), [n])
        yield Case(
            f"array_join_{n}",
            "joined",
            [Input((n, n))] * 2,
            lambda a, b: torch.cat([a, b]),
            lambda a, b: np.concatenate([a, b]),
        )


def everyday_cases() -> dict[str, list[Case]]:
    kinds = movement, windows, layers, reductions, indexing, pointwise, products, arrays
    return {kind.__name__: list(kind()) for kind in kinds}
