"""Derivatives, loops and linear algebra, as each library's users write them.

transformations.cpp has them in Weft.
"""

import itertools
from collections.abc import Callable
from typing import Any

import numpy as np
from peer_libraries import Call, Jax, Library, Tensor, Torch
from peer_workloads import Workloads, dense, labels, normal

MLP_WIDTHS = (784, 256, 128, 10)


def layers_of(*widths: int) -> list[Tensor]:
    return [a for i, n in itertools.pairwise(widths) for a in dense(n, i)]


def network(o: Library, p: list[Tensor], x: Tensor, activation: Callable[..., Tensor]) -> Tensor:
    for i in range(0, len(p) - 2, 2):
        x = activation(o.linear(x, p[i], p[i + 1]))
    return o.linear(x, p[-2], p[-1])


def physics(o: Library) -> Call:
    """The residual of Burgers' equation. A point is its x and its t."""

    def with_torch(torch: Any, p: list[Tensor], points: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        points = points.detach().requires_grad_()
        u = network(o, p, points, o.tanh)[:, 0]
        (slopes,) = torch.autograd.grad(u.sum(), points, create_graph=True)
        return u, slopes, torch.autograd.grad(slopes[:, 0].sum(), points, create_graph=True)[0]

    def with_jax(jax: Any, p: list[Tensor], points: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        def u(at: Tensor) -> Tensor:
            return network(o, p, at, o.tanh)[:, 0]

        slopes = jax.grad(lambda at: u(at).sum())
        return u(points), slopes(points), jax.grad(lambda at: slopes(at)[:, 0].sum())(points)

    def loss(p: list[Tensor], points: Tensor) -> Tensor:
        u, slopes, bends = (
            with_torch(o.torch, p, points) if isinstance(o, Torch) else with_jax(o.jax, p, points)
        )
        return ((slopes[:, 1] + u * slopes[:, 0] - 0.01 * bends[:, 0]) ** 2).mean()

    return o.train(loss, layers_of(2, 64, 64, 64, 64, 1), normal(4096, 2))


def on_mlp(o: Library, make: Callable[..., Callable[..., Tensor]], *more: list[Tensor]) -> Call:
    """`make` gets the functional transformations and the loss, and gives what is timed."""

    def loss(p: list[Tensor], x: Tensor, y: Tensor) -> Tensor:
        return o.cross_entropy(network(o, p, x, o.relu), y)

    given = [layers_of(*MLP_WIDTHS), normal(128, 784), labels(10, 128), *more]
    if isinstance(o, Torch):
        f, operands = make(o.torch.func, loss), o.torch.utils._pytree.tree_map(o.array, given)
        return lambda: f(*operands)
    f, operands = o.jax.jit(make(o.jax, loss)), o.jax.tree.map(o.jnp.asarray, given)
    return lambda: o.finish(f(*operands))


def hessian_product(o: Library) -> Call:
    def make(func: Any, loss: Callable[..., Tensor]) -> Callable[..., Tensor]:
        return lambda p, x, y, v: func.jvp(lambda q: func.grad(loss)(q, x, y), (p,), (v,))[1]

    return on_mlp(o, make, [normal(*a.shape) for a in layers_of(*MLP_WIDTHS)])


def example_norms(o: Library) -> Call:
    def make(func: Any, loss: Callable[..., Tensor]) -> Callable[..., Tensor]:
        def norm(p: list[Tensor], x: Tensor, y: Tensor) -> Tensor:
            return sum((g * g).sum() for g in func.grad(loss)(p, x[None], y[None])) ** 0.5

        return func.vmap(norm, (None, 0, 0))

    return on_mlp(o, make)


def lstm(o: Library) -> Call:
    steps, batch, width = 256, 32, 256

    def loss(p: list[Tensor], xs: Tensor, wanted: Tensor) -> Tensor:
        if isinstance(o, Torch):
            # What nn.LSTM calls, which is oneDNN's own kernel.
            first = [o.torch.zeros(1, batch, width)] * 2
            weights = [p[0], p[2], p[1], p[3]]
            outputs = o.torch.lstm(xs, first, weights, True, 1, 0.0, True, False, False)[0]
            return ((outputs - wanted) ** 2).mean()
        jax, jnp = o.jax, o.jnp

        def step(carry: tuple[Tensor, Tensor], from_input: Tensor) -> tuple[Any, Tensor]:
            i, f, g, out = jnp.split(from_input + o.linear(carry[0], p[2], p[3]), 4, -1)
            cell = jax.nn.sigmoid(f) * carry[1] + jax.nn.sigmoid(i) * jnp.tanh(g)
            hidden = jax.nn.sigmoid(out) * jnp.tanh(cell)
            return (hidden, cell), hidden

        zeros = jnp.zeros((batch, width))
        outputs = jax.lax.scan(step, (zeros, zeros), o.linear(xs, p[0], p[1]))[1]
        return ((outputs - wanted) ** 2).mean()

    params = dense(4 * width, width) + dense(4 * width, width)
    return o.train(loss, params, normal(steps, batch, width), normal(steps, batch, width))


def runge_kutta(o: Library) -> Call:
    """Lorenz's system, and the gradient of where it ends by its three parameters."""
    steps, dt = 10_000, 1e-4
    stack = o.torch.stack if isinstance(o, Torch) else o.jnp.stack

    def step(p: Tensor, s: Tensor) -> Tensor:
        def slope(at: Tensor) -> Tensor:
            x, y, z = at[0], at[1], at[2]
            return stack([p[0] * (y - x), x * (p[1] - z) - y, x * y - p[2] * z])

        k1 = slope(s)
        k2 = slope(s + dt / 2 * k1)
        k3 = slope(s + dt / 2 * k2)
        return s + dt / 6 * (k1 + 2 * k2 + 2 * k3 + slope(s + dt * k3))

    given, first = np.array([10, 28, 8 / 3], np.float32), np.ones(3, np.float32)
    if isinstance(o, Jax):
        loop = o.jax.lax.fori_loop
        return o.forward(
            o.jax.value_and_grad(lambda p, s: loop(0, steps, lambda _, at: step(p, at), s).sum()),
            given,
            first,
        )

    def with_gradient(p: Tensor, s: Tensor) -> Tensor:
        p = p.detach().requires_grad_()
        for _ in range(steps):
            s = step(p, s)
        s.sum().backward()
        return p.grad

    return o.forward(with_gradient, given, first)


def of_either(o: Library) -> Any:
    """The module that has NumPy's names."""
    return o.torch if isinstance(o, Torch) else o.jnp


def top_k(o: Library) -> Call:
    largest = o.torch.topk if isinstance(o, Torch) else o.jax.lax.top_k
    return o.forward(lambda x: largest(x, 50), normal(64, 50_257))


def cholesky(o: Library) -> Call:
    root = normal(1024, 1024, scale=1 / 32)
    return o.forward(of_either(o).linalg.cholesky, root @ root.T + np.eye(1024, dtype=np.float32))


def small_solves(o: Library) -> Call:
    return o.forward(of_either(o).linalg.solve, normal(10_000, 6, 6), normal(10_000, 6, 1))


TRANSFORMATIONS: Workloads = {
    "physics": physics,
    "hessian_product": hessian_product,
    "example_norms": example_norms,
    "lstm": lstm,
    "runge_kutta": runge_kutta,
    "sort": lambda o: o.forward(of_either(o).sort, normal(1 << 20)),
    "top_k": top_k,
    "cholesky": cholesky,
    "small_solves": small_solves,
    "rfft": lambda o: o.forward(of_either(o).fft.rfft, normal(256, 4096)),
}
