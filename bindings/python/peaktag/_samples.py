"""Arrays of any kind as the library takes them: on the host, or on a GPU with their stream."""

import sys
from dataclasses import dataclass
from typing import Any

import numpy as np

from ._abi import SettingsError

MOST_CHANNELS = 64

# Each format's values, and how many make one channel's sample.
FORMATS = {
    "cf32": ("complex64", 1),
    "rf32": ("float32", 1),
    "ci16": ("int16", 2),
    "ri16": ("int16", 1),
    "ci8": ("int8", 2),
    "ri8": ("int8", 1),
    "cu8": ("uint8", 2),
}


def is_tensor(x: Any) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(x, torch.Tensor)


def kind_of(x: Any) -> str:
    return str(x.dtype if is_tensor(x) else x.dtype.name).removeprefix("torch.")


def on_host(x: Any, what: str) -> Any:
    """A NumPy array of numbers, which is a view of `x` if it can be."""
    if is_tensor(x):
        x = x.detach().cpu().resolve_conj().resolve_neg()
    array = np.asarray(x.get() if hasattr(x, "__cuda_array_interface__") else x)
    if array.dtype.kind not in "biufc" or array.ndim == 0:
        found = f"one of {array.dtype}" if array.ndim else type(x).__name__
        raise SettingsError(f"{what} must be an array of numbers, not {found}")
    return array


@dataclass
class Samples:
    """`values` has a row for each sample."""

    values: Any
    format: str
    channels: int
    device: int | None = None

    def __len__(self) -> int:
        return len(self.values)

    @property
    def settings(self) -> dict[str, Any]:
        where = {"device": self.device, "cuda.input": "device"} if self.device is not None else {}
        return {"format": self.format, "channels": self.channels, **where}

    def on_device(self) -> tuple[Any, int, int]:
        """A contiguous array in the format, its address, and the stream that it is made on."""
        kind = FORMATS[self.format][0]
        if is_tensor(self.values):
            torch = sys.modules["torch"]
            whole = self.values.to(getattr(torch, kind)).contiguous()
            return whole, whole.data_ptr(), torch.cuda.current_stream(whole.device).cuda_stream
        cupy = sys.modules["cupy"]
        with self.values.device:
            whole = cupy.ascontiguousarray(self.values, kind)
            return whole, whole.data.ptr, cupy.cuda.get_current_stream().ptr


def _place(x: Any) -> tuple[Any, int | None]:
    if is_tensor(x) and x.is_cuda:
        return x.detach().resolve_conj().resolve_neg(), x.device.index
    if hasattr(x, "__cuda_array_interface__") and not is_tensor(x):
        import cupy

        array = cupy.asarray(x)
        return array, array.device.id
    return on_host(x, "the samples"), None


def take(x: Any, format: str | None, channels: int | None) -> Samples:
    """Whole numbers are raw values if `format` is of their type, and otherwise keep their size."""
    values, device = _place(x)
    kind = kind_of(values)
    own, parts = FORMATS.get((format or "").lower().removesuffix("_le"), ("", 1))
    if format and kind == own and "int" in kind:
        format = format.lower().removesuffix("_le")
    elif "complex" in kind or format == "cf32":
        format, parts = "cf32", 1
    else:
        format, parts = "rf32", 1

    if values.ndim == 1 and parts > 1:
        width = parts * (channels or 1)
        if len(values) % width:
            raise SettingsError(f"{len(values)} values are not whole samples of {format}")
        values = values.reshape(-1, width)
    elif values.ndim == 1:
        values = values[:, None]
    elif values.ndim == 2 and (
        values.shape[0] == channels != values.shape[1]
        or (channels is None and values.shape[0] <= MOST_CHANNELS < values.shape[1])
    ):
        values = values.T
    if values.ndim != 2 or values.shape[1] % parts or not values.shape[1]:
        shape = tuple(values.shape)
        raise SettingsError(f"samples of shape {shape} must have one axis, or a second of channels")
    found = values.shape[1] // parts
    if channels not in (None, found):
        raise SettingsError(f"the samples have {found} channels, but the settings have {channels}")
    return Samples(values, format, found, device)
