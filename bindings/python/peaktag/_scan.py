"""The catalogue of protocols, and a scan for which of them a signal holds."""

import itertools
from collections.abc import Iterator
from ctypes import byref, c_uint32
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _abi
from ._events import warn
from ._recordings import Recording, paths_of
from ._request import Path, Request
from ._samples import FORMATS, samples_for

ROW = np.dtype(
    [("protocol", object), ("count", np.int64), ("frequency", float), ("peak_snr_db", float)]
)


def _listed(request: Request) -> Iterator[_abi.Protocol]:
    for number in itertools.count():
        each = _abi.Protocol()
        setup = byref(request.setup())
        if _abi.call("get_protocol", setup, c_uint32(number), byref(each)) == _abi.END:
            return
        yield each


def protocols() -> dict[str, str]:
    """What each protocol is, by the name that `find` takes."""
    return {each.name.decode(): each.title.decode() for each in _listed(Request(None, ()))}


def _part(x: Any, request: Request, start: int, count: int) -> tuple[Any, Request]:
    """The samples in the library's format, and the request with that format and any rate."""
    if paths := paths_of(x):
        with Recording(paths, request) as file:
            if start > len(file):
                raise _abi.SettingsError(f"start is past the end of {len(file)} samples")
            parts = [each.values.copy() for each in file.read(start, count)]
            return np.concatenate(parts) if parts else np.empty(0), file.request
    samples = samples_for(request, x)
    if samples.device is not None:
        raise _abi.SettingsError("scan() takes samples on the host; copy them there")
    if start > len(samples):
        raise _abi.SettingsError(f"start is past the end of {len(samples)} samples")
    values = np.ascontiguousarray(samples.values[start : start + count], FORMATS[samples.format][0])
    return values, request.having(samples.settings)


def scan(
    x: Any,
    conf: Path | None = None,
    *,
    start: int = 0,
    count: int = _abi.USUAL_SCAN,
    **settings: Any,
) -> NDArray[np.void]:
    """Tries every protocol that the sample rate allows, over the whole band.

    Returns a structured array with a row for each protocol that is there: `protocol`, `count`, and
    the `frequency` and `peak_snr_db` of its best match. It searches `count` samples from `start`.
    The other arguments are detect()'s, and find="dmr,p25" tries only those.
    """
    if start < 0 or count < 1:
        raise _abi.SettingsError("a scan needs a start of 0 or more, and a count of 1 or more")
    request = Request.of(None, conf, settings)
    listed = list(_listed(request))
    reading = request.having({"find": ""})  # as its protocols need not be able to share a search
    values, read = _part(x, reading, int(start), int(count))
    request = replace(request, settings=request.settings + read.settings[len(reading.settings) :])
    rows = []
    for number, each in enumerate(listed):
        name = each.name.decode()
        asked = _abi.ScanRequest(protocol=number, samples=values.ctypes.data, count=len(values))
        _abi.call("scan", byref(request.setup()), byref(asked))
        if each.is_named and not asked.was_tried:
            warn(f"{name} was not tried, as the sample rate is too low or the samples too few")
        if asked.matches:
            rows.append((name, asked.matches, asked.frequency, asked.peak_snr_db))
    return np.array(rows, ROW)
