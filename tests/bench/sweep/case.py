"""What a case of the sweep is: one operation, spelled in Weft and in its peers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch
import torch.nn.functional as F

Peer = Callable[..., Any]

TYPE_NAMES = {
    torch.float32: "f32",
    torch.float64: "f64",
    torch.float16: "f16",
    torch.bfloat16: "bf16",
    torch.complex64: "c32",
    torch.uint8: "u8",
    torch.int8: "i8",
    torch.int16: "i16",
    torch.int32: "i32",
    torch.int64: "i64",
}


@dataclass(frozen=True)
class Input:
    """Normal values, or with `below` whole numbers from 0, which integer types always hold."""

    shape: Sequence[int]
    dtype: torch.dtype = torch.float32
    below: int | None = None

    def draw(self) -> torch.Tensor:
        if self.below is None and (self.dtype.is_floating_point or self.dtype.is_complex):
            return torch.randn(tuple(self.shape), dtype=self.dtype)
        return torch.randint(self.below or 100, tuple(self.shape)).to(self.dtype)


@dataclass(frozen=True)
class Case:
    name: str
    # A text program that defines y from a, b, c and so on, or a name from written_cases.cpp.
    program: str
    inputs: Sequence[Input]
    in_torch: Peer
    in_numpy: Peer | None = None
    # The call takes the gradients of the real inputs.
    trains: bool = False
    # Only the mean and the spread of such results can agree.
    is_random: bool = False


def listed(numbers: Sequence[int]) -> str:
    return ", ".join(map(str, numbers))


def convolution(
    name: str,
    image: Sequence[int],
    weights: Sequence[int],
    stride: int = 1,
    dilation: int = 1,
    trains: bool = False,
) -> Case:
    """With the channels last, and padded to keep the image's size."""
    rank, groups = len(image) - 2, image[-1] // weights[-1]
    places, taps = "xyz"[:rank], "ijk"[:rank]
    windows = ",".join(f"{stride}*{p}=+{dilation}*{t}" for p, t in zip(places, taps))
    spec = f"b,{windows},(g,c);(g,o),{','.join(taps)},c=>b,{','.join(places)},(g,o)"
    padding = [dilation * (extent // 2) for extent in weights[1:-1]]
    convolve: Peer = [F.conv1d, F.conv2d, F.conv3d][rank - 1]

    def in_torch(a: torch.Tensor, b: torch.Tensor) -> Any:
        y = convolve(a.movedim(-1, 1), b.movedim(-1, 1), None, stride, padding, dilation, groups)
        return y.movedim(1, -1)

    program = f'y = einsum("{spec}", a, b, dim("g", {groups}))'
    return Case(name, program, [Input(image), Input(weights)], in_torch, trains=trains)
