"""The calls that work on a whole signal at once."""

import os
from ctypes import byref, pointer
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _abi, _recordings
from ._events import Events, peaks_of, warn
from ._instance import Instance, borrow
from ._request import Path, Request
from ._stream import samples_for, with_rate

CELLS_AT_A_TIME = 1 << 26  # of a surface, so that Ctrl-C is heard


def _paths(x: Any) -> list[str]:
    each = x if isinstance(x, (list, tuple)) else [x]
    named = all(isinstance(path, (str, os.PathLike)) for path in each)
    return [os.fspath(path) for path in each] if named else []


def detect(x: Any, reference: Any = None, conf: Path | None = None, **settings: Any) -> Events:
    """Finds the references in `x`, and returns a structured array with a row for each peak.

    x           Real or complex samples, with any channels along a second axis. An array on a GPU
                (CuPy, PyTorch, JAX, Numba) is searched there, behind the work that makes it. Or a
                recording's path, or a list of paths to be searched as channels.
    reference   An array; a dictionary of arrays by name; a built-in waveform, as "wifi-ltf" or
                {"waveform": "gps-ca", "id": "1-32"}; a file's path; or a list of the last two.
                It takes the place of the settings file's references.
    conf        A settings file.

    Any other keyword is a setting: sample_rate=4e6, frequency={"min": -5e3, "max": 5e3}. With
    burst={"length": 2000}, the field "burst" has each peak's samples.
    """
    request, paths = Request.of(reference, conf, settings), _paths(x)
    if paths:
        return peaks_of(_recordings.search(paths, request))
    samples = samples_for(request, x)
    with borrow(with_rate(request).having(samples.settings)) as instance:
        if 0 < len(samples) < instance.info.shortest:
            warn(
                f"no peaks, as there are {len(samples)} samples and the shortest reference or "
                f"dwell needs {instance.info.shortest}"
            )
        instance.push(samples)
        instance.drain()
        instance.warn_of_non_finite()
        return peaks_of(instance.take_events())


def _only_reference(instance: Instance) -> tuple[bytes, NDArray[np.complex64]]:
    if instance.info.references != 1 or instance.info.live_references:
        raise _abi.SettingsError("give one stored reference, and one id of a family")
    return instance.reference(0)


def waveform(name: str, sample_rate: float, **keys: Any) -> NDArray[np.complex64]:
    """A built-in waveform's samples: waveform("gps-ca", 4e6, id=7).

    The keywords are those of its entry in `references`. `peaktag waveform` lists them all.
    """
    settings = {"sample_rate": sample_rate, "backend": "liquid"}
    return _only_reference(Instance(Request.of({"waveform": name, **keys}, None, settings)))[1]


class Surface(NamedTuple):
    """`scores` is [frequency, column], or [channel, frequency, column] for several channels."""

    scores: NDArray[np.float32]
    frequencies: NDArray[np.float64]  # in Hz
    offsets: NDArray[np.int64]  # of each column's first lag


def _read(path: str, request: Request) -> NDArray[np.complex64]:
    settings = {"sample_rate": request.setting("sample_rate") or None, "backend": "liquid"}
    return _only_reference(Instance(Request.of({"file": path}, None, settings)))[1]


def surface(
    x: Any,
    reference: Any = None,
    conf: Path | None = None,
    *,
    columns: int | None = None,
    **settings: Any,
) -> Surface:
    """One reference's score at each frequency of the grid and each lag.

    The arguments are detect()'s, but a recording needs `sample_rate`. With `columns`, there are at
    most so many, and each is the highest of its lags.
    """
    request = with_rate(Request.of(reference, conf, settings))
    samples = samples_for(request, _read(_paths(x)[0], request) if _paths(x) else x)
    frames = len(samples) // int(request.setting("frame") or 512) + 1
    own = {"history": frames, "threshold": 1, **samples.settings}
    with borrow(request.having(own)) as instance:
        name, wanted = _only_reference(instance)
        lags = len(samples) - len(wanted) + 1
        if lags < 1 or (columns is not None and columns < 1):
            raise _abi.SettingsError("a surface needs a column, and samples for a whole reference")
        instance.push(samples)
        given = _abi.Reference(name=name, samples=wanted.ctypes.data, length=len(wanted))
        whole = bool(request.setting("integrate.count"))
        made = _look_back(instance, given, lags, -(-lags // (columns or lags)), whole)
        instance.drain()
        instance.warn_of_non_finite()
        instance.take_events()  # or the instance's next user would get them
        return made


def _look_back(
    instance: Instance, given: _abi.Reference, lags: int, each: int, whole: bool
) -> Surface:
    """A few columns at a time, of `each` lags. Dwells are searched `whole`."""
    channels, most_rows = instance.info.channels, 4096

    def look(first: int, count: int, width: int, rows: int) -> tuple[_abi.Lookback, Any]:
        cells = np.zeros((channels, rows, width), np.float32)
        asked = _abi.Lookback(
            reference=pointer(given), surface=cells.ctypes.data, columns=width, max_cells=cells.size
        )
        setattr(asked, "from", first)
        asked.count = count + given.length - 1
        _abi.call("look_back", instance.handle, byref(asked))
        return asked, cells

    grid = look(0, 1, 1, most_rows)[0]
    rows = grid.frequencies
    step = lags if whole else each * max(CELLS_AT_A_TIME // (each * rows * channels), 1)
    parts = []
    for first in range(0, lags, step):
        count = min(step, lags - first)
        full = count if whole else count // each * each
        if full:
            asked, cells = look(first, full, -(-full // each), rows)
            each = asked.column_lags
            parts.append(cells)
        if count > full:
            parts.append(look(first + full, count - full, 1, rows)[1])
    scores = np.concatenate(parts, axis=2)
    return Surface(
        scores[0] if channels == 1 else scores,
        grid.lowest + grid.step * np.arange(rows),
        each * np.arange(scores.shape[2]),
    )
