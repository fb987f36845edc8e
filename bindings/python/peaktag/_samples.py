"""An array as the library takes it: its format, its channels, and the GPU that it lies on."""

from dataclasses import dataclass
from typing import Any

from ._abi import SettingsError
from ._gpu_array import GpuArray
from ._protocols import read_array
from ._request import Request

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


def take(x: Any, format: str, channels: int | None) -> Samples:
    """Integers are a radio's raw values if `format` names their type, and else are not scaled."""
    values = read_array(x, "the samples")
    kind = kind_of(values)
    own, parts = FORMATS.get(format, ("", 1))
    if kind != own or "int" not in kind:
        format, parts = "cf32" if "complex" in kind or format == "cf32" else "rf32", 1

    if values.ndim == 1:
        width = parts * (channels or 1) if parts > 1 else 1
        if len(values) % width:
            raise SettingsError(f"{len(values)} values are not whole samples of {format}")
        values = values.reshape(len(values) // width, width)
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


def samples_for(request: Request, x: Any) -> Samples:
    """As take(), by the request's settings, which the samples must not contradict."""
    channels, format = request.setting("channels"), request.setting("format")
    if format and format not in FORMATS:
        raise SettingsError(f"format = {format} is packed, which only a recording can be")
    samples = take(x, format, int(channels) if channels else None)
    if samples.device is not None:
        request.check_device(samples.device)
    kind = kind_of(samples.values)
    is_iq = "complex" in kind or (samples.format == format != "cf32")
    if format.startswith("c") and len(samples) and not is_iq:
        raise SettingsError(
            f"format = {format} does not describe real values of {kind}; give complex ones, as "
            "x[0::2] + 1j * x[1::2] does for I and Q in turn, or set format = rf32"
        )
    return samples
