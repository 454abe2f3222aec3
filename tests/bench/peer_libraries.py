"""PyTorch and JAX behind one set of operations, each in the form that its library runs fastest.

`gpu` is the driver's number for a GPU, or None for the CPU. While `in_bf16` is set, a forward
workload has bf16 operands, and training computes in bf16 from float32 parameters. Otherwise all is
float32, and never TF32.
"""

import os
from collections.abc import Callable
from typing import Any

Tensor = Any
Function = Callable[..., Tensor]
Call = Callable[[], Any]


class Torch:
    def __init__(self, gpu: int | None, compiled: bool) -> None:
        import torch
        import torch.nn.functional as F

        self.torch, self.F, self.compiled, self.in_bf16 = torch, F, compiled, False
        self.device = "cpu" if gpu is None else "cuda"
        if gpu is not None:
            torch.cuda.set_device(gpu)
        torch.set_float32_matmul_precision("highest")
        torch.backends.cudnn.allow_tf32 = False
        torch.backends.cudnn.benchmark = True
        self.einsum, self.tanh, self.relu = torch.einsum, torch.tanh, torch.relu

    def jit(self, f: Function) -> Function:
        if not self.compiled:
            return f
        # Or a function that an earlier workload used would be compiled for shapes that vary.
        self.torch.compiler.reset()
        return self.torch.compile(f)

    def array(self, a: Tensor) -> Tensor:
        return self.torch.from_numpy(a).to(self.device)

    def wait(self, _result: Any) -> None:
        if self.device == "cuda":
            self.torch.cuda.synchronize()

    def amax(self, x: Tensor, axis: int) -> Tensor:
        return x.amax(axis)

    def softmax(self, x: Tensor) -> Tensor:
        return x.softmax(-1)

    def gelu(self, x: Tensor) -> Tensor:
        return self.F.gelu(x, approximate="tanh")

    def layer_norm(self, x: Tensor, g: Tensor, b: Tensor) -> Tensor:
        return self.F.layer_norm(x, x.shape[-1:], g, b)

    def linear(self, x: Tensor, w: Tensor, b: Tensor) -> Tensor:
        return self.F.linear(x, w, b)

    def cross_entropy(self, z: Tensor, y: Tensor) -> Tensor:
        return self.F.cross_entropy(z.flatten(0, -2), y.flatten())

    def conv(self, x: Tensor, w: Tensor, b: Tensor) -> Tensor:
        y = self.F.conv2d(x.permute(0, 3, 1, 2), w.permute(0, 3, 1, 2), b, padding=1)
        return y.permute(0, 2, 3, 1)

    def max_pool(self, x: Tensor) -> Tensor:
        return self.F.max_pool2d(x.permute(0, 3, 1, 2), 2).permute(0, 2, 3, 1)

    def attention(self, q: Tensor, k: Tensor, v: Tensor) -> Tensor:
        q, k, v = (t.transpose(1, 2) for t in (q, k, v))
        return self.F.scaled_dot_product_attention(q, k, v, is_causal=True).transpose(1, 2)

    def forward(self, f: Function, *args: Tensor) -> Call:
        dtype = self.torch.bfloat16 if self.in_bf16 else self.torch.float32
        f, operands = self.jit(f), [self.array(a).to(dtype) for a in args]
        return lambda: f(*operands)

    def train(self, loss: Function, params: list[Tensor], *batch: Tensor) -> Call:
        params = [self.array(p).requires_grad_() for p in params]
        loss, inputs = self.jit(loss), [self.array(a) for a in batch]
        if self.in_bf16:
            loss = self.torch.autocast(self.device, self.torch.bfloat16)(loss)
        optimizer = self.torch.optim.AdamW(params, lr=1e-3, weight_decay=0.01, fused=True)

        def step() -> None:
            optimizer.zero_grad()
            loss(params, *inputs).backward()
            optimizer.step()

        return step


class Jax:
    """A workload is under one jit."""

    def __init__(self, gpu: int | None) -> None:
        # It takes a GPU's memory as it needs it, since Weft's process holds some.
        os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
        import jax
        import jax.numpy as jnp

        self.jax, self.jnp, self.on_gpu, self.in_bf16 = jax, jnp, gpu is not None, False
        self.has_cudnn = False
        if gpu is None:
            jax.config.update("jax_platforms", "cpu")
        else:
            device = jax.devices("gpu")[gpu]
            jax.config.update("jax_default_device", device)
            self.has_cudnn = "cuda" in device.client.platform_version
        jax.config.update("jax_default_matmul_precision", "highest")
        self.wait = jax.block_until_ready
        self.einsum, self.tanh, self.relu = jnp.einsum, jnp.tanh, jax.nn.relu
        self.softmax, self.gelu = jax.nn.softmax, jax.nn.gelu

    def finish(self, result: Tensor) -> Tensor:
        """A GPU's calls queue up, as Weft's and PyTorch's do."""
        return result if self.on_gpu else self.wait(result)

    def amax(self, x: Tensor, axis: int) -> Tensor:
        return x.max(axis)

    def linear(self, x: Tensor, w: Tensor, b: Tensor) -> Tensor:
        return x @ w.T + b

    def attention(self, q: Tensor, k: Tensor, v: Tensor) -> Tensor:
        # cuDNN's fused kernel only takes 16-bit operands.
        kernel: Any = "cudnn" if self.in_bf16 and self.has_cudnn else None
        return self.jax.nn.dot_product_attention(q, k, v, is_causal=True, implementation=kernel)

    def layer_norm(self, x: Tensor, g: Tensor, b: Tensor) -> Tensor:
        centred = x - x.mean(-1, keepdims=True)
        return centred * self.jax.lax.rsqrt((centred**2).mean(-1, keepdims=True) + 1e-5) * g + b

    def cross_entropy(self, z: Tensor, y: Tensor) -> Tensor:
        logs = self.jax.nn.log_softmax(z.astype(self.jnp.float32))
        return -self.jnp.take_along_axis(logs, y[..., None], -1).mean()

    def conv(self, x: Tensor, w: Tensor, b: Tensor) -> Tensor:
        layout = ("NHWC", "OHWI", "NHWC")
        return self.jax.lax.conv_general_dilated(x, w, (1, 1), "SAME", dimension_numbers=layout) + b

    def max_pool(self, x: Tensor) -> Tensor:
        n, h, w, c = x.shape
        return x.reshape(n, h // 2, 2, w // 2, 2, c).max((2, 4))

    def in_working_type(self, arrays: Any) -> list[Tensor]:
        dtype = self.jnp.bfloat16 if self.in_bf16 else self.jnp.float32
        return [self.jnp.asarray(a, dtype) for a in arrays]

    def forward(self, f: Function, *args: Tensor) -> Call:
        f, operands = self.jax.jit(f), self.in_working_type(args)
        return lambda: self.finish(f(*operands))

    def train(self, loss: Function, params: list[Tensor], *batch: Tensor) -> Call:
        jax, jnp = self.jax, self.jnp
        inputs = [jnp.asarray(a) for a in batch]
        gradients = jax.grad(lambda ps, *inputs: loss(self.in_working_type(ps), *inputs))

        def adamw(state: Any, *inputs: Tensor) -> Any:
            ps, ms, vs, t = state
            gs, t = gradients(ps, *inputs), t + 1
            ms = [0.9 * m + 0.1 * g for m, g in zip(ms, gs)]
            vs = [0.999 * v + 0.001 * g * g for v, g in zip(vs, gs)]
            ps = [
                p * (1 - 1e-5) - 1e-3 * m / (1 - 0.9**t) / (jnp.sqrt(v / (1 - 0.999**t)) + 1e-8)
                for p, m, v in zip(ps, ms, vs)
            ]
            return ps, ms, vs, t

        update = jax.jit(adamw, donate_argnums=0)

        def zeros() -> list[Tensor]:
            return [jnp.zeros(p.shape) for p in params]

        state = ([jnp.array(p) for p in params], zeros(), zeros(), jnp.float32(0))

        def step() -> Tensor:
            nonlocal state
            state = update(state, *inputs)
            return self.finish(state[0][0])

        return step


Library = Torch | Jax
