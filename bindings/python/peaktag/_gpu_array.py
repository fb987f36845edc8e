"""A view of an array on a GPU, and its conversion there to contiguous values of another type."""

import contextlib
import math
from collections.abc import Generator, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from . import _cuda

CONVERTED_BYTES = 32 << 20  # at a time

# Each type's size in bytes, and PTX's name for it or for its real and imaginary parts.
TYPES = {
    "bool": (1, "u8"),
    "bfloat16": (2, "bf16"),
    **{f"int{bits}": (bits // 8, f"s{bits}") for bits in (8, 16, 32, 64)},
    **{f"uint{bits}": (bits // 8, f"u{bits}") for bits in (8, 16, 32, 64)},
    **{f"float{bits}": (bits // 8, f"f{bits}") for bits in (16, 32, 64)},
    **{f"complex{2 * bits}": (bits // 4, f"f{bits}") for bits in (16, 32, 64)},
}

# to[i] = the value at from + (i / columns) * row_stride + (i % columns) * column_stride.
# It is PTX because the driver compiles that, with no CUDA Toolkit.
KERNEL = """
.version 6.0
.target sm_50
.address_size 64
.visible .entry run(.param .u64 to, .param .u64 from, .param .u64 count, .param .u64 columns,
                    .param .u64 row_stride, .param .u64 column_stride) {{
    .reg .b64 i, n, row, column, source, target, x64;
    .reg .b32 block, width, thread, x32, y;
    .reg .b16 x16;
    .reg .pred past_end;
    mov.u32 block, %ctaid.x;  mov.u32 width, %ntid.x;  mov.u32 thread, %tid.x;
    mad.lo.u32 thread, block, width, thread;
    cvt.u64.u32 i, thread;
    ld.param.u64 n, [count];  setp.ge.u64 past_end, i, n;
    @past_end ret;
    ld.param.u64 n, [columns];  div.u64 row, i, n;  rem.u64 column, i, n;
    ld.param.u64 source, [from];
    ld.param.u64 n, [row_stride];  mad.lo.u64 source, row, n, source;
    ld.param.u64 n, [column_stride];  mad.lo.u64 source, column, n, source;
    ld.param.u64 target, [to];  mad.lo.u64 target, i, {size}, target;
    {copy}
    ret;
}}
"""


def _load_float(part: str, offset: int) -> str:
    """PTX that leaves the value at source + offset in y, as a float32."""
    at = f"[source+{offset}]"
    if part == "f32":
        return f"ld.b32 y, {at};"
    if part == "bf16":
        return f"ld.u16 y, {at}; shl.b32 y, y, 16;"
    if part == "f16":
        return f"ld.b16 x16, {at}; cvt.f32.f16 y, x16;"
    if part.endswith("64"):
        return f"ld.b64 x64, {at}; cvt.rn.f32.{part} y, x64;"
    return f"ld.{part} x32, {at}; cvt.rn.f32.{part[0]}32 y, x32;"


def kernel(given: str, wanted: str) -> str:
    """`wanted` is float32 or complex64, or else the same whole-number type as `given`."""
    size, part = TYPES[given]
    if "int" in wanted:
        copy = f"ld.{part} x32, [source]; st.{part} [target], x32;"
    else:
        copy = f"{_load_float(part, 0)} st.b32 [target], y;"
    if wanted == "complex64":
        imaginary = _load_float(part, size // 2) if "complex" in given else "mov.b32 y, 0;"
        copy += f" {imaginary} st.b32 [target+4], y;"
    return KERNEL.format(size=TYPES[wanted][0], copy=copy)


@dataclass(frozen=True)
class GpuArray:
    address: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]  # in bytes
    kind: str  # one of TYPES
    device: int
    stream: int  # on which it is safe to read
    is_producers_stream: bool  # so that the producer's later work waits for the reading
    owner: Any  # keeps the memory alive

    def __len__(self) -> int:
        return self.shape[0]

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def transpose(self) -> "GpuArray":
        return replace(self, shape=self.shape[::-1], strides=self.strides[::-1])

    def squeeze(self) -> "GpuArray":
        axes = [axis for axis in zip(self.shape, self.strides, strict=True) if axis[0] != 1]
        shape, strides = zip(*axes or [(1, 0)], strict=True)
        return replace(self, shape=shape, strides=strides)

    def reshape(self, rows: int, columns: int) -> "GpuArray":
        """Of an array with one axis."""
        (step,) = self.strides
        return replace(self, shape=(rows, columns), strides=(columns * step, step))

    def _is_contiguous(self) -> bool:
        due = contiguous_strides(self.shape, self.kind)
        return all(n == 1 or a == b for n, a, b in zip(self.shape, self.strides, due, strict=True))

    def _converted(self, kind: str) -> Iterator[tuple[int, int]]:
        columns, ptx = self.shape[1], kernel(self.kind, kind)
        row_bytes = columns * TYPES[kind][0]
        most = min(len(self), max(CONVERTED_BYTES // row_bytes, 1))
        with _cuda.scratch(most * row_bytes, self.stream) as to:
            for first in range(0, len(self), most):
                rows, start = min(most, len(self) - first), self.address + first * self.strides[0]
                arguments = (to, start, rows * columns, columns, *self.strides)
                _cuda.launch(ptx, self.device, rows * columns, self.stream, *arguments)
                yield to, rows

    def _pieces(self, kind: str) -> Generator[tuple[int, int], None, None]:
        with _cuda.using(self.device):
            try:
                if kind == self.kind and self._is_contiguous():
                    yield self.address, len(self)
                else:
                    yield from self._converted(kind)
            finally:
                if not self.is_producers_stream:
                    _cuda.synchronise(self.stream)

    def pieces(self, kind: str) -> contextlib.AbstractContextManager[Iterator[tuple[int, int]]]:
        """The address and rows of each contiguous piece in turn, to be read on `stream`.

        The array has two axes."""
        return contextlib.closing(self._pieces(kind))

    def to_host(self) -> Any:
        """A complex64 copy of an array with one axis."""
        copy, done = np.empty(len(self), np.complex64), 0
        with self.reshape(len(self), 1).pieces("complex64") as pieces:
            for address, count in pieces:
                part = copy[done : done + count]
                _cuda.copy_to_host(part.ctypes.data, address, part.nbytes, self.stream)
                done += count
        return copy


def contiguous_strides(shape: tuple[int, ...], kind: str) -> tuple[int, ...]:
    return tuple(TYPES[kind][0] * math.prod(shape[axis + 1 :]) for axis in range(len(shape)))
