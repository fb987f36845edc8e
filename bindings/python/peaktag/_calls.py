"""The calls that work on a whole signal at once."""

import itertools
from collections.abc import Callable, Iterable
from ctypes import byref, pointer
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _abi
from ._events import Events, peaks_of, warn
from ._instance import Instance, borrow
from ._recordings import Recording, paths_of
from ._request import Path, Request
from ._samples import Samples, samples_for

MOST_ROWS = 4096
CELLS_AT_A_TIME = 1 << 26  # of a surface, so that Ctrl-C can interrupt
LAGS_AT_A_TIME = 1 << 20  # of a recording's surface, so that memory stays flat


def detect(x: Any, reference: Any = None, conf: Path | None = None, **settings: Any) -> Events:
    """Finds the references in `x`, and returns a structured array with a row for each peak.

    x           Real or complex samples, with any channels along a second axis. An array on a GPU
                (CuPy, PyTorch, JAX, Numba) is searched there, behind the work that makes it. Or a
                recording's path, or a list of paths to be searched as channels.
    reference   An array; a dictionary of arrays by name; a built-in waveform, as "wifi-ltf" or
                {"waveform": "gps-ca", "id": "1-32"}; a file's path; or a list of the last two.
                It takes the place of the settings file's references.
    conf        A settings file.

    Any other keyword is a setting: find="adsb", sample_rate=4e6, frequency={"min": -5e3, "max":
    5e3}. With burst={"length": 2000}, the field "burst" has each peak's samples.
    """
    request, paths = Request.of(reference, conf, settings), paths_of(x)
    if paths:
        with Recording(paths, request) as file, borrow(file.request) as instance:
            file.search(instance)
            return _peaks(instance)
    samples = samples_for(request, x)
    with borrow(request.with_rate().having(samples.settings)) as instance:
        instance.push(samples)
        instance.drain()
        return _peaks(instance, warns_if_empty=False)


def _peaks(instance: Instance, warns_if_empty: bool = True) -> Events:
    count = instance.read_info().samples
    if count < instance.info.shortest and (count or warns_if_empty):
        warn(
            f"no peaks, as there are {count} samples and the shortest reference or "
            f"dwell needs {instance.info.shortest}"
        )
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


def surface(
    x: Any,
    reference: Any = None,
    conf: Path | None = None,
    *,
    columns: int | None = None,
    **settings: Any,
) -> Surface:
    """One reference's score at each frequency of the grid and each lag.

    The arguments are detect()'s. With `columns`, there are at most so many, and each is the highest
    of its lags. A lag that would span a gap in a recording has a score of 0.
    """
    request, paths = Request.of(reference, conf, settings), paths_of(x)
    if not paths:
        samples = samples_for(request, x)
        request = request.with_rate().having(samples.settings)
        return _surface(request, [0, len(samples)], lambda *_: [samples], columns, len(samples))
    with Recording(paths, request) as file:
        request = file.request.with_rate()
        starts, indices, after_gap = np.array(list(file.segments()), np.uint64).T.astype(np.int64)
        edges = [0, *starts[(after_gap > 0) & (starts > 0)].tolist(), len(file)]
        held = len(file)
        if held > 2 * LAGS_AT_A_TIME and not request.setting("integrate.count"):
            probe = Instance(request.having({"backend": "cpu"}))
            held = 2 * LAGS_AT_A_TIME + len(_only_reference(probe)[1]) + probe.info.delay
        made = _surface(request, edges, file.read, columns, held)
    segment = np.searchsorted(starts, made.offsets, "right") - 1
    return made._replace(offsets=made.offsets + (indices - starts)[segment])


def _surface(
    request: Request,
    edges: list[int],
    read: Callable[[int, int], Iterable[Samples]],
    columns: int | None,
    held: int,
) -> Surface:
    """There is no gap between one edge and the next. The history keeps `held` samples."""
    frames = held // int(request.setting("frame") or 512) + 1
    with borrow(request.having({"history": frames, "threshold": 1})) as instance:
        name, wanted = _only_reference(instance)
        lags, channels = edges[-1] - len(wanted) + 1, instance.info.channels
        if lags < 1 or (columns is not None and columns < 1):
            raise _abi.SettingsError("a surface needs a column, and samples for a whole reference")
        given = _abi.Reference(name=name, samples=wanted.ctypes.data, length=len(wanted))
        grid = _look_back(instance, given, 0, 1, (channels, MOST_ROWS, 1))[0]
        rows, each = grid.frequencies, -(-lags // (columns or lags))
        scores = np.zeros((channels, rows, -(-lags // each)), np.float32)
        whole = bool(request.setting("integrate.count"))  # a dwell cannot be cut
        most = min(each * max(CELLS_AT_A_TIME // (each * rows * channels), 1), LAGS_AT_A_TIME)
        for start, end in itertools.pairwise(edges):
            first, pushed, last = start, start, end - len(wanted) + 1
            while pushed < end or first < last:
                if (ahead := min(end, first + held)) > pushed:
                    for part in read(pushed, ahead - pushed):
                        instance.push(part)
                    pushed = ahead
                count = last - first
                if not whole:  # either whole columns, or lags that all lie in one
                    count = min(count, most, -first % each or most)
                    count -= count % each if count > each else 0
                if count > 0:
                    shape = (channels, rows, -(-count // each))
                    cells = _look_back(instance, given, first, count, shape)[1]
                    into = scores[..., first // each :][..., : shape[2]]
                    np.maximum(into, cells, out=into)
                    first += count
            instance.drain()
        instance.warn_of_non_finite()
        instance.take_events()  # or the instance's next user would get them
    frequencies = grid.lowest + grid.step * np.arange(rows)
    return Surface(
        scores[0] if channels == 1 else scores, frequencies, each * np.arange(scores.shape[2])
    )


def _look_back(
    instance: Instance, given: _abi.Reference, first: int, lags: int, shape: tuple[int, int, int]
) -> tuple[_abi.Lookback, NDArray[np.float32]]:
    cells = np.zeros(shape, np.float32)
    asked = _abi.Lookback(
        reference=pointer(given), surface=cells.ctypes.data, columns=shape[2], max_cells=cells.size
    )
    setattr(asked, "from", first)
    asked.count = lags + given.length - 1
    _abi.call("look_back", instance.handle, byref(asked))
    return asked, cells
