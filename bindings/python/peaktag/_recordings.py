"""A recording, which the library reads."""

import ctypes
import os
from collections.abc import Iterator, Sequence
from ctypes import byref, c_int64, c_size_t, c_uint64, c_void_p
from dataclasses import replace
from typing import Any

import numpy as np

from . import _abi
from ._abi import call
from ._events import warn
from ._instance import PUSH_BYTES, WAIT_US, Instance
from ._request import Request
from ._samples import FORMATS, Samples


def paths_of(x: Any) -> list[str]:
    """Empty unless it is a path, or a list of them."""
    each = x if isinstance(x, (list, tuple)) else [x]
    named = all(isinstance(path, (str, os.PathLike)) for path in each)
    return [os.fspath(path) for path in each] if named else []


class Recording:
    """`request` gains the format, the channels and any rate that the files have."""

    def __init__(self, paths: Sequence[str], request: Request) -> None:
        self.handle, self.info = c_void_p(), _abi.RecordingInfo()
        if any("\0" in path for path in paths):
            raise _abi.SettingsError("a recording's path has a NUL in it")
        names = (ctypes.c_char_p * len(paths))(*map(os.fsencode, paths))
        setup = request.setup()
        call("recording_open", names, c_size_t(len(paths)), byref(setup), byref(self.handle))
        call("recording_get_info", self.handle, byref(self.info))
        added = self.info.settings[setup.setting_count : self.info.setting_count]
        self.request = replace(request, settings=(*request.settings, *map(bytes.decode, added)))

    def __enter__(self) -> "Recording":
        return self

    def __exit__(self, *_: object) -> None:
        try:
            self.warn()
        finally:
            _abi.library.peaktag_recording_close(self.handle)

    def __len__(self) -> int:
        return int(self.info.samples)

    def warn(self) -> None:
        while text := _abi.library.peaktag_recording_warning(self.handle):
            warn(os.fsdecode(text))

    def search(self, instance: Instance) -> None:
        self.warn()
        most, timeout = c_size_t(PUSH_BYTES // self.info.sample_bytes), c_int64()
        while True:
            call("recording_feed", self.handle, instance.handle, most, byref(timeout))
            if instance.pull(WAIT_US if timeout.value else 0, self.handle):
                return

    def segments(self) -> Iterator[tuple[int, int, int]]:
        """The position and index of each, and whether a gap comes before it."""
        segment, position = _abi.Segment(), 0
        while True:
            call("recording_get_segment", self.handle, c_uint64(position), byref(segment))
            yield position, segment.index, segment.after_gap
            if (position := position + segment.count) == len(self):
                return

    def read(self, first: int, count: int) -> Iterator[Samples]:
        """Yields parts of the samples. Each overwrites the one before."""
        format, got = self.info.format.decode(), c_size_t()
        kind, parts = FORMATS[format]
        most = PUSH_BYTES // self.info.sample_bytes
        values = np.empty((most, parts * self.info.channels), kind)
        call("recording_seek", self.handle, c_uint64(first), c_uint64(count))
        address = c_void_p(values.ctypes.data)
        while call("recording_read", self.handle, address, c_size_t(most), byref(got)) != _abi.END:
            yield Samples(values[: got.value], format, self.info.channels)
