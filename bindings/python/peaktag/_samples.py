"""An array as the library takes it: its format, its channels, and the GPU that it lies on."""

from dataclasses import dataclass
from typing import Any

from ._abi import SettingsError
from ._gpu_array import GpuArray
from ._protocols import read_array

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


def kind_of(values: Any) -> str:
    return values.kind if isinstance(values, GpuArray) else str(values.dtype.name)


@dataclass
class Samples:
    """`values` has a row for each sample."""

    values: Any
    format: str
    channels: int

    def __len__(self) -> int:
        return len(self.values)

    @property
    def device(self) -> int | None:
        return self.values.device if isinstance(self.values, GpuArray) else None

    @property
    def settings(self) -> dict[str, Any]:
        where = {"device": self.device, "cuda.input": "device"} if self.device is not None else {}
        return {"format": self.format, "channels": self.channels, **where}


def take(x: Any, format: str | None, channels: int | None) -> Samples:
    """Whole numbers are raw values if `format` is of their type, and otherwise keep their size."""
    values = read_array(x, "the samples")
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
        values = values.reshape(len(values) // width, width)
    elif values.ndim == 1:
        values = values.reshape(len(values), 1)
    elif values.ndim == 2 and (
        values.shape[0] == channels != values.shape[1]
        or (channels is None and values.shape[0] <= MOST_CHANNELS < values.shape[1])
    ):
        values = values.transpose()
    if values.ndim != 2 or values.shape[1] % parts or not values.shape[1]:
        shape = tuple(values.shape)
        raise SettingsError(f"samples of shape {shape} must have one axis, or a second of channels")
    found = values.shape[1] // parts
    if channels not in (None, found):
        raise SettingsError(f"the samples have {found} channels, but the settings have {channels}")
    return Samples(values, format, found)
