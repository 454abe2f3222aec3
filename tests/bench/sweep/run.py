"""Times operations on one thread, in turns, in Weft and in the faster of PyTorch and NumPy."""

import argparse
import json
import os
import statistics
import string
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

# The libraries read this as they load.
os.environ["OMP_NUM_THREADS"] = "1"

import torch
from case import TYPE_NAMES, Case
from draw import drawn_cases
from everyday import everyday_cases
from safetensors.torch import load, save_file

Tensors = dict[str, torch.Tensor]
# Gives the processor's seconds for so many calls.
Timer = Callable[[int], float]


class Mismatch(Exception):
    pass


class Weft:
    def __init__(self, server: str, folder: Path) -> None:
        pipe = subprocess.PIPE
        self.process = subprocess.Popen([server], stdin=pipe, stdout=pipe, text=True)
        self.inputs, self.results = folder / "inputs", folder / "results"

    def ask(self, **request: object) -> Any:
        assert self.process.stdin and self.process.stdout
        print(json.dumps(request), file=self.process.stdin, flush=True)
        reply = json.loads(self.process.stdout.readline() or sys.exit("Weft's server has ended"))
        if "error" in reply:
            raise Mismatch(reply["error"])
        return reply

    def prepare(self, program: str, inputs: Tensors, trained: list[str]) -> Tensors:
        save_file(inputs, self.inputs)
        self.ask(
            program=program, inputs=str(self.inputs), results=str(self.results), trained=trained
        )
        results: Tensors = load(self.results.read_bytes())
        return results

    def seconds(self, calls: int) -> float:
        return float(self.ask(calls=calls)["seconds"])


def seconds_of(call: Callable[[], object], calls: int) -> float:
    start = time.process_time()
    for _ in range(calls):
        call()
    return time.process_time() - start


def best_times(timers: list[Timer]) -> list[float]:
    """The least time of a call, over three or more turns. A turn first warms the caches."""
    calls = []
    for timer in timers:
        calls.append(1)
        while timer(calls[-1]) < 0.002:
            calls[-1] *= 4
    turns: list[list[float]] = []
    # A shared machine's speed drifts, and both sides should meet one of its quiet moments.
    deadline = time.perf_counter() + 0.6
    while len(turns) < 3 or time.perf_counter() < deadline:
        turns.append([min(timer(n), timer(n)) / n for timer, n in zip(timers, calls)])
    return [min(times) for times in zip(*turns)]


def widened(x: torch.Tensor) -> torch.Tensor:
    if x.is_complex():
        return x.to(torch.complex128)
    return x.double() if x.is_floating_point() else x


def check(case: Case, name: str, found: torch.Tensor, exact: torch.Tensor) -> None:
    """Holds a result to PyTorch's in double, within what the narrowest of its types rounds away."""
    if found.numel() != exact.numel():
        raise Mismatch(f"{name} has shape {tuple(found.shape)}, not {tuple(exact.shape)}")
    types = [found.dtype, *(x.dtype for x in case.inputs)]
    epsilon = max(
        (torch.finfo(t).eps for t in types if t.is_floating_point or t.is_complex), default=0
    )
    found, exact = widened(found).flatten(), widened(exact).flatten()
    if case.is_random:
        error, limit = max(abs(found.mean() - exact.mean()), abs(found.std() - exact.std())), 0.01
    elif exact.is_floating_point() or exact.is_complex():
        # A sum whose terms cancel is as far off as one whose terms don't.
        scale = max(
            exact.abs().max(), *(torch.Size(x.shape).numel() ** 0.5 / 16 for x in case.inputs)
        )
        error, limit = (found - exact).abs().max() / scale, min(1000 * epsilon, 0.02)
    else:
        error, limit = (found != exact).sum(), 0
    if not error <= limit:
        raise Mismatch(f"{name} is off by {error:.3g}, where {limit:.3g} is allowed")


def with_gradients(case: Case, inputs: Tensors, trained: list[str]) -> Callable[[], Any]:
    *operands, weights = (x.detach().requires_grad_(name in trained) for name, x in inputs.items())
    layer = case.in_torch
    leaves = [x for x in operands if x.requires_grad]

    def gradients() -> list[torch.Tensor]:
        found = torch.autograd.grad((layer(*operands) * weights).sum(), leaves)
        # That of a sum is a broadcast view, which `backward` would store, as Weft does.
        return [x.contiguous() if 0 in x.stride() else x for x in found]

    return gradients


def measure(case: Case, weft: Weft) -> tuple[float, float]:
    """The seconds of Weft and of its faster peer, once their results agree."""
    count = len(case.inputs)
    names = string.ascii_lowercase if count <= 26 else [f"x{i:06}" for i in range(count)]
    inputs = {name: x.draw() for name, x in zip(names, case.inputs)}
    trained = [name for name, x in inputs.items() if case.trains and x.is_floating_point()]
    peers: list[Callable[[], Any]]
    if case.trains:
        # They are laid out as the result is, which suits PyTorch best.
        inputs["weights"] = torch.randn_like(case.in_torch(*inputs.values()))
        peers = [with_gradients(case, inputs, trained)]
        wide = {name: widened(x) for name, x in inputs.items()}
        exact = dict(zip(trained, with_gradients(case, wide, trained)()))
    else:
        peers = [partial(case.in_torch, *inputs.values())]
        exact = {"y": case.in_torch(*map(widened, inputs.values()))}
    if case.in_numpy:
        peers.append(partial(case.in_numpy, *(x.numpy() for x in inputs.values())))

    found = weft.prepare(case.program, {k: x.contiguous() for k, x in inputs.items()}, trained)
    for name, value in exact.items():
        check(case, name, found[name], value)
    own, *others = best_times([weft.seconds, *(partial(seconds_of, peer) for peer in peers)])
    return own, min(others)


def described(case: Case) -> str:
    shapes = " ".join(f"{TYPE_NAMES[x.dtype]}{list(x.shape)}" for x in case.inputs[:4])
    return f"{case.program} on {shapes}{', with gradients' if case.trains else ''}"


def summarise(rows: list[dict[str, Any]]) -> None:
    print("\n| Kind | Cases | Geometric mean | Least |\n|---|--:|--:|--:|")
    for kind in [*dict.fromkeys(row["kind"] for row in rows), "all"]:
        ratios = [row["ratio"] for row in rows if kind in (row["kind"], "all")]
        mean = statistics.geometric_mean(ratios)
        print(f"| {kind} | {len(ratios)} | {mean:.2f}× | {min(ratios):.2f}× |")
    losses = sorted((row["ratio"], row["name"]) for row in rows if row["ratio"] < 1)
    print("\nSlower:", ", ".join(f"`{name}` {ratio:.2f}" for ratio, name in losses) or "none")


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev bench sweep", description=__doc__)
    parser.add_argument("server", help=argparse.SUPPRESS)
    parser.add_argument(
        "names", nargs="*", help="kinds, or beginnings of names; the default is all"
    )
    parser.add_argument("--draw", type=int, metavar="SEED", help="time random operations instead")
    parser.add_argument("--count", type=int, default=200, help="how many to draw")
    parser.add_argument("--explain", action="store_true", help="list and profile Weft's kernels")
    parser.add_argument("--json", type=Path, metavar="FILE", help="save the rows there too")
    options = parser.parse_intermixed_args()
    is_drawn = options.draw is not None
    cases = drawn_cases(options.draw, options.count) if is_drawn else everyday_cases()
    chosen = [
        (kind, case)
        for kind in cases
        for case in cases[kind]
        if kind in options.names or case.name.startswith(tuple(options.names) or "")
    ]
    if not chosen:
        parser.error(f"no case's name begins so; the kinds are {', '.join(cases)}")

    rows = []
    with tempfile.TemporaryDirectory() as folder:
        weft = Weft(options.server, Path(folder))
        for kind, case in chosen:
            torch.manual_seed(0)
            try:
                own, peer = measure(case, weft)
            except Mismatch as error:
                print(f"{case.name}: {described(case)}: {error}", file=sys.stderr)
                continue
            rows.append({"kind": kind, "name": case.name, "seconds": own, "ratio": peer / own})
            about = f"  {described(case)}" if is_drawn else ""
            print(f"{case.name:28} {1e3 * own:10.4f} ms {peer / own:7.2f}×{about}", flush=True)
            if options.explain:
                print(weft.ask(explain=True)["text"])
    if rows:
        summarise(rows)
    if options.json:
        options.json.write_text(json.dumps(rows))
    return 0 if len(rows) == len(chosen) else 1


if __name__ == "__main__":
    sys.exit(main())
