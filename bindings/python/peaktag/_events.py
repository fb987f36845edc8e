"""Events as a structured array, from the library's structs."""

import ctypes
import sys
import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _abi

Events = NDArray[np.void]

KINDS = np.array(["", "peak", "best", "gap", "fault"])
NO_TIME = np.iinfo(np.int64).min

FIELDS: dict[str, Any] = {
    "event": "U5",
    "channel": np.int32,
    "reference": object,
    "offset": np.int64,
    **dict.fromkeys(("fraction", "frequency", "score", "phase", "gain"), np.float64),
    **dict.fromkeys(("snr_db", "peak_snr_db", "cn0_dbhz"), np.float64),
    **dict.fromkeys(("stronger", "frame", "lost", "time_ns"), np.int64),
    **dict.fromkeys(("delay", "drift", "band_centre", "bandwidth"), np.float64),
    "errors": np.int64,
    "inverted": np.bool_,
}
BURST_FIELDS: dict[str, Any] = {
    **dict.fromkeys(("burst_offset", "burst_length"), np.int64),
    "burst_is_short": np.bool_,
    "burst": object,
}
_TYPES = [np.dtype(list(fields.items())) for fields in (FIELDS, FIELDS | BURST_FIELDS)]


def warn(message: str) -> None:
    """Names the caller's line, as Python shows a warning once for each line."""
    frame, level, inside = sys._getframe(), 1, (f"{__package__}.", "contextlib")
    while frame.f_back and frame.f_globals.get("__name__", "").startswith(inside):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, RuntimeWarning, stacklevel=level)


def _text(address: int) -> str:
    return ctypes.string_at(address).decode() if address else ""


def empty(has_bursts: bool, count: int = 0) -> Events:
    return np.zeros(count, _TYPES[has_bursts])


def from_structs(raw: Any, bursts: Any) -> Events:
    """`bursts` has a row for each, or is None."""
    events = empty(bursts is not None, len(raw))
    for name in set(events.dtype.names or ()) & set(raw.dtype.names) - {"reference"}:
        events[name] = raw[name]
    events["event"] = KINDS[raw["kind"]]
    addresses, which = np.unique(raw["reference"], return_inverse=True)
    events["reference"] = np.array([_text(int(each)) for each in addresses], object)[which]
    events["time_ns"][raw["has_time"] == 0] = NO_TIME
    events["delay"][raw["has_delay"] == 0] = np.nan
    events["drift"][raw["has_drift"] == 0] = np.nan
    events["errors"][raw["has_errors"] == 0] = -1
    for i in range(0 if bursts is None else len(raw)):
        events["burst"][i] = bursts[i, : raw["burst_length"][i]].copy()
    for address in raw["cause"][raw["cause"] != 0]:
        warn(f"going on with the CPU, as {_text(int(address))}")
    return events


def peaks_of(events: Events) -> Events:
    return events.compress(np.isin(events["event"], ["peak", "best"]))


RAW = np.dtype(_abi.Event)
