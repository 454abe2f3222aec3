"""The benchmark's workloads, for either library. workloads.cpp has them in Weft."""

import itertools
import math
from collections.abc import Callable
from typing import NamedTuple, TypeVar

import numpy as np
from peer_libraries import Call, Library, Tensor

Workloads = dict[str, Callable[[Library], Call]]
Size = TypeVar("Size")

RNG = np.random.default_rng(0)


def normal(*shape: int, scale: float = 1.0) -> Tensor:
    return (RNG.standard_normal(shape) * scale).astype(np.float32)


def labels(classes: int, *shape: int) -> Tensor:
    return RNG.integers(0, classes, shape)


def dense(out: int, *fan_in: int) -> list[Tensor]:
    return [normal(out, *fan_in, scale=1 / math.sqrt(math.prod(fan_in))), np.zeros(out, np.float32)]


def norm(width: int) -> list[Tensor]:
    return [np.ones(width, np.float32), np.zeros(width, np.float32)]


def train_mlp(o: Library, batch: int, *widths: int) -> Call:
    def loss(p: list[Tensor], x: Tensor, y: Tensor) -> Tensor:
        for i in range(0, len(p) - 2, 2):
            x = o.relu(o.linear(x, p[i], p[i + 1]))
        return o.cross_entropy(o.linear(x, p[-2], p[-1]), y)

    params = [a for i, n in itertools.pairwise(widths) for a in dense(n, i)]
    return o.train(loss, params, normal(batch, widths[0]), labels(widths[-1], batch))


def train_cnn(o: Library, batch: int) -> Call:
    def loss(p: list[Tensor], x: Tensor, y: Tensor) -> Tensor:
        x = o.max_pool(o.relu(o.conv(x, p[0], p[1])))
        x = o.max_pool(o.relu(o.conv(x, p[2], p[3])))
        x = o.relu(o.linear(x.reshape(batch, -1), p[4], p[5]))
        return o.cross_entropy(o.linear(x, p[6], p[7]), y)

    params = dense(32, 3, 3, 1) + dense(64, 3, 3, 32) + dense(128, 3136) + dense(10, 128)
    return o.train(loss, params, normal(batch, 28, 28, 1), labels(10, batch))


class GptSize(NamedTuple):
    layers: int
    width: int
    heads: int
    batch: int
    length: int
    vocab: int


SMALL_GPT = GptSize(layers=4, width=128, heads=4, batch=16, length=128, vocab=256)


def train_gpt(o: Library, size: GptSize) -> Call:
    layers, width, heads, batch, length, vocab = size

    def loss(p: list[Tensor], tokens: Tensor, targets: Tensor) -> Tensor:
        x = p[0][tokens] + p[1]
        for i in range(layers):
            q = p[4 + 12 * i :]
            qkv = o.linear(o.layer_norm(x, q[0], q[1]), q[2], q[3]).reshape(
                batch, length, 3, heads, -1
            )
            mixed = o.attention(qkv[:, :, 0], qkv[:, :, 1], qkv[:, :, 2]).reshape(
                batch, length, width
            )
            x = x + o.linear(mixed, q[4], q[5])
            x = x + o.linear(
                o.gelu(o.linear(o.layer_norm(x, q[6], q[7]), q[8], q[9])), q[10], q[11]
            )
        return o.cross_entropy(o.layer_norm(x, p[2], p[3]) @ p[0].T, targets)

    params = [normal(vocab, width, scale=0.02), normal(length, width, scale=0.02)] + norm(width)
    for _ in range(layers):
        params += norm(width) + dense(3 * width, width) + dense(width, width)
        params += norm(width) + dense(4 * width, width) + dense(width, 4 * width)
    return o.train(loss, params, labels(vocab, batch, length), labels(vocab, batch, length))


def matmul(o: Library, n: int) -> Call:
    return o.forward(lambda a, b: a @ b, normal(n, n), normal(n, n))


def chain(o: Library, n: int) -> Call:
    return o.forward(
        lambda a, b, c: o.tanh(a * b + c) * a + o.relu(b - c), normal(n), normal(n), normal(n)
    )


def dense_gelu(o: Library, rows: int, fan_in: int, out: int) -> Call:
    return o.forward(
        lambda x, w, b: o.gelu(o.linear(x, w, b)), normal(rows, fan_in), *dense(out, fan_in)
    )


def contraction(o: Library, kept: int, summed: int) -> Call:
    operands = (normal(kept, summed, kept, summed) for _ in range(2))
    return o.forward(lambda a, b: o.einsum("aebf,dfce->abcd", a, b), *operands)


def max_plus(o: Library, n: int) -> Call:
    return o.forward(lambda a, b: o.amax(a[:, :, None] + b[None], 1), normal(n, n), normal(n, n))


def softmax(o: Library, rows: int, width: int) -> Call:
    return o.forward(o.softmax, normal(rows, width))


def layer_norm(o: Library, rows: int) -> Call:
    return o.forward(o.layer_norm, normal(rows, 768), *norm(768))


def conv3x3(o: Library, batch: int, side: int) -> Call:
    images = normal(batch, side, side, 64)
    return o.forward(lambda x, w, b: o.relu(o.conv(x, w, b)), images, *dense(64, 3, 3, 64))


def attention(o: Library, batch: int, length: int, heads: int) -> Call:
    return o.forward(o.attention, *(normal(batch, length, heads, 64) for _ in range(3)))


CPU_WORKLOADS: Workloads = {
    "matmul_64": lambda o: matmul(o, 64),
    "matmul_256": lambda o: matmul(o, 256),
    "matmul_2048": lambda o: matmul(o, 2048),
    "dense_gelu": lambda o: dense_gelu(o, 1024, 256, 1024),
    "contraction": lambda o: contraction(o, 32, 16),
    "tropical_512": lambda o: max_plus(o, 512),
    "chain_64k": lambda o: chain(o, 1 << 16),
    "chain_16m": lambda o: chain(o, 1 << 24),
    "softmax": lambda o: softmax(o, 4096, 1024),
    "layer_norm": lambda o: layer_norm(o, 4096),
    "conv3x3": lambda o: conv3x3(o, 16, 56),
    "attention": lambda o: attention(o, 2, 1024, 8),
    "train_tiny": lambda o: train_mlp(o, 32, 2, 16, 16, 2),
    "train_mlp": lambda o: train_mlp(o, 128, 784, 256, 128, 10),
    "train_cnn": lambda o: train_cnn(o, 64),
    "train_gpt": lambda o: train_gpt(o, SMALL_GPT),
}


def gpu_workloads(smoke: bool) -> Workloads:
    """Those whose names end in _bf16 are in that type. A smoke run has tiny sizes."""

    def size(full: Size, tiny: Size) -> Size:
        return tiny if smoke else full

    gpt2 = GptSize(layers=12, width=768, heads=12, batch=8, length=1024, vocab=50_304)
    tiny_gpt = GptSize(layers=1, width=32, heads=2, batch=2, length=16, vocab=64)
    return {
        "matmul_4096": lambda o: matmul(o, size(4096, 64)),
        "matmul_4096_bf16": lambda o: matmul(o, size(4096, 64)),
        "dense_gelu_bf16": lambda o: dense_gelu(o, *size((16_384, 1024, 4096), (128, 32, 64))),
        "contraction": lambda o: contraction(o, *size((64, 32), (8, 4))),
        "tropical_2048": lambda o: max_plus(o, size(2048, 64)),
        "chain_64m": lambda o: chain(o, size(1 << 26, 1 << 12)),
        "softmax": lambda o: softmax(o, size(32_768, 8), 2048),
        "layer_norm": lambda o: layer_norm(o, size(65_536, 8)),
        "conv3x3": lambda o: conv3x3(o, *size((128, 56), (2, 8))),
        "conv3x3_bf16": lambda o: conv3x3(o, *size((128, 56), (2, 8))),
        "attention_bf16": lambda o: attention(o, *size((8, 2048, 16), (1, 128, 2))),
        "train_tiny": CPU_WORKLOADS["train_tiny"],
        "train_mlp": lambda o: train_mlp(o, size(128, 4), 784, 256, 128, 10),
        "train_cnn": lambda o: train_cnn(o, size(64, 2)),
        "train_gpt": lambda o: train_gpt(o, size(SMALL_GPT, tiny_gpt)),
        "train_gpt2_bf16": lambda o: train_gpt(o, size(gpt2, tiny_gpt)),
    }
