"""One instance of the library, and a cache of idle ones for later calls with the same request."""

import atexit
import contextlib
import ctypes
import hashlib
import os
import threading
from collections.abc import Iterator
from ctypes import byref, c_int64, c_size_t, c_void_p
from typing import Any

import numpy as np

from . import _abi, _cuda, _events
from ._abi import call
from ._request import Request
from ._samples import FORMATS, Samples

WAIT_US = 50_000  # at a time, so that Ctrl-C can interrupt
PUSH_BYTES = 2 << 20
MOST_EVENTS, BURST_SAMPLES = 1024, 1 << 20
MOST_IDLE, IDLE_BYTES = 4, 1 << 30


_cuda_users: set[int] = set()  # the processes that have opened a GPU: this one, or its ancestors


def _is_from_fork(cause: str) -> bool:
    """Whether a fork is why CUDA failed. Another library may have used it in the parent."""
    return bool(_cuda_users - {os.getpid()}) or "initialization error" in cause


class Instance:
    def __init__(self, request: Request) -> None:
        self.handle, self.process = c_void_p(), os.getpid()
        try:
            call("open", byref(request.setup()), byref(self.handle))
        except _abi.BackendError as error:
            if _is_from_fork(str(error)):
                raise _abi.BackendError(f"{error}. {_cuda.AFTER_FORK}") from None
            raise
        self.info = self.read_info()
        if self.info.backend == b"cuda":
            _cuda_users.add(self.process)
        elif self.info.fallback and _is_from_fork(self.info.fallback.decode(errors="replace")):
            _events.warn(f"searching on the CPU, as {_cuda.AFTER_FORK}")
        length = self.info.burst_length
        room = min(MOST_EVENTS, -(-BURST_SAMPLES // max(length, 1)))
        self.raw = np.zeros(room, _events.RAW)
        self.bursts = np.zeros((room, length), np.complex64) if length else None
        self.output = _abi.Output(
            events=self.raw.ctypes.data,
            max_events=room,
            event_size=self.raw.itemsize,
            bursts=None if self.bursts is None else self.bursts.ctypes.data,
        )
        self.unread: list[bytes] = []  # structs, which are far quicker to convert many at a time
        self.found: list[_events.Events] = []

    def close(self) -> None:
        if self.process == os.getpid():  # its threads do not come through a fork
            _abi.library.peaktag_close(self.handle)
        self.handle = c_void_p()

    __del__ = close

    def read_info(self) -> _abi.Info:
        info = _abi.Info()
        call("get_info", self.handle, byref(info))
        return info

    def warn_of_non_finite(self) -> bool:
        """Returns whether there were any among the samples searched so far."""
        if count := self.read_info().non_finite:
            _events.warn(f"the input has {count} NaN or infinite samples, searched as 0")
        return bool(count)

    def pull(self, timeout_us: int, recording: c_void_p | None = None) -> bool:
        """Returns whether the stream has ended. Events get the indices of the recording, if any."""
        code = call("pull", self.handle, byref(self.output), c_int64(timeout_us))
        if count := self.output.event_count:
            if recording:
                call("recording_restate", recording, c_void_p(self.output.events), c_size_t(count))
            self.unread.append(self.raw[:count].tobytes())
            if self.bursts is not None:  # the next pull overwrites them
                self.convert()
        return code == _abi.END

    def convert(self) -> None:
        """Must come before close(), which frees the events' names."""
        unread, self.unread = self.unread, []
        if unread:
            raw = np.frombuffer(b"".join(unread), _events.RAW)
            self.found.append(_events.from_structs(raw, self.bursts))

    def take_events(self) -> _events.Events:
        self.convert()
        found, self.found = self.found, []
        return np.concatenate(found) if found else _events.empty(self.bursts is not None)

    def push(self, samples: Samples) -> None:
        (self._push_from_host if samples.device is None else self._push_from_device)(samples)

    def _push_from_host(self, samples: Samples) -> None:
        """Straight into the ring, so that a change of type or order needs no other copy."""
        kind, size = FORMATS[samples.format][0], self.info.sample_bytes
        space, room, done = c_void_p(), c_size_t(), 0
        while done < len(samples):
            call("reserve", self.handle, byref(space), byref(room))
            count = min(room.value, len(samples) - done, PUSH_BYTES // size)
            if count:
                ring = (ctypes.c_char * (count * size)).from_address(space.value or 0)
                np.frombuffer(ring, kind).reshape(count, -1)[:] = samples.values[done:][:count]
                call("commit", self.handle, c_size_t(count))
            done += count
            self.pull(0 if count else WAIT_US)

    def _push_from_device(self, samples: Samples) -> None:
        array, taken = samples.values, c_size_t()
        with array.pieces(FORMATS[samples.format][0]) as pieces:
            for address, count in pieces:
                while count:
                    given = _abi.CudaInput(samples=address, count=count, stream=array.stream)
                    call("cuda_push", self.handle, byref(given), byref(taken))
                    address += taken.value * self.info.sample_bytes
                    count -= taken.value
                    self.pull(0 if taken.value else WAIT_US)

    def drain(self) -> None:
        call("drain", self.handle)
        while not self.pull(WAIT_US):
            pass

    def reference(self, number: int) -> tuple[bytes, Any]:
        name, length = ctypes.c_char_p(), c_size_t()
        call("get_reference", self.handle, number, byref(name), None, byref(length))
        samples = np.zeros(length.value, np.complex64)
        address = c_void_p(samples.ctypes.data)
        call("get_reference", self.handle, number, byref(name), address, byref(length))
        return name.value or b"", samples

    def digest(self) -> bytes:
        """Of the references' names and samples."""
        digest = hashlib.sha256()
        for name, samples in map(self.reference, range(self.info.references)):
            digest.update(name + samples.tobytes())
        return digest.digest()


_idle: list[tuple[Any, Instance]] = []  # the newest is last
_lock = threading.Lock()
atexit.register(_idle.clear)
os.register_at_fork(
    before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release
)
os.register_at_fork(after_in_child=_idle.clear)


@contextlib.contextmanager
def borrow(request: Request) -> Iterator[Instance]:
    """An instance at index 0. Opening one on a GPU takes far longer than a short search."""
    key = request.key
    with _lock:
        places = [place for place, (kept, _) in enumerate(_idle) if kept == key]
        instance = _idle.pop(places[-1])[1] if places else None
    instance = instance or Instance(request)
    try:
        yield instance
        call("reset", instance.handle)
    except BaseException:
        instance.close()
        raise
    if key is None or instance.info.host_bytes + instance.info.device_bytes > IDLE_BYTES:
        instance.close()
        return
    with _lock:
        _idle.append((key, instance))
        del _idle[:-MOST_IDLE]
