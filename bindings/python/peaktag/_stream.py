"""A search of samples that come a piece at a time."""

import os
import pathlib
from ctypes import byref, c_uint64
from typing import Any

from . import _abi
from ._events import Events
from ._instance import Instance
from ._request import Path, Request
from ._samples import Samples, samples_for, take
from ._settings import assignments


class Stream:
    """Searches what is pushed to it as one unbroken signal. Its arguments are detect()'s.

        with peaktag.Stream(reference, sample_rate=1e6) as stream:
            for piece in pieces:
                stream.push(piece)
                print(stream.events())
        print(stream.events())  # those of the last samples

    The first piece says whether the samples are real or complex, how many channels they have, and
    whether they lie on a GPU. One thread may use it at a time, in the process that made it.
    """

    def __init__(self, reference: Any = None, conf: Path | None = None, **settings: Any) -> None:
        self._request = Request.of(reference, conf, settings).with_rate()
        self._instance = Instance(self._request)
        self._conf = self._read_conf()
        self._first: dict[str, Any] | None = None  # the settings that the first piece gave
        self._marks: list[_abi.Mark] = []
        self._is_closed = self._has_warned = False

    def __enter__(self) -> "Stream":
        self._own()
        return self

    def __exit__(self, kind: object, *_: object) -> None:
        try:
            if kind is None and not self._is_closed:
                self.drain()
        finally:
            self.close()

    def _own(self) -> Instance:
        if self._instance.process != os.getpid():
            raise _abi.BackendError(
                "a Stream cannot be used after a fork, as its threads stay in the parent; "
                "make one in this process"
            )
        return self._instance

    def _open(self) -> Instance:
        instance = self._own()
        if self._is_closed:
            raise _abi.SettingsError("the stream is closed")
        return instance

    def _check_finite(self) -> None:
        if not (self._has_warned or self._is_closed):
            self._has_warned = self._instance.warn_of_non_finite()

    def _read_conf(self) -> bytes:
        return pathlib.Path(self._request.conf).read_bytes() if self._request.conf else b""

    def _reopen(self, settings: dict[str, Any]) -> None:
        """This reads the files again, and they must still say the same."""
        old, new = self._instance, Instance(self._request.having(settings))
        # A word in audio is another waveform, so a difference is checked in the old format.
        if self._request.key is None and (
            self._conf != self._read_conf()
            or new.digest() != old.digest() != Instance(self._request).digest()
        ):
            raise _abi.SettingsError(
                "the settings file or a reference's file changed between making the stream and "
                "its first samples; keep it until then"
            )
        self._instance = new

    def _take_samples(self, x: Any) -> Samples:
        info = self._open().info
        if self._first is None:
            samples = samples_for(self._request, x)
            if len(samples):
                if samples.settings != {"format": info.format.decode(), "channels": info.channels}:
                    self._reopen(samples.settings)
                self._first = samples.settings
            return samples
        samples = take(x, self._first["format"], self._first["channels"])
        if len(samples) and samples.settings != self._first:
            now, first = (" ".join(assignments(each)) for each in (samples.settings, self._first))
            raise _abi.SettingsError(f"these samples have {now}, but the first had {first}")
        return samples

    def push(self, x: Any) -> None:
        """Takes all of the samples, and waits if the search is behind."""
        samples = self._take_samples(x)
        if not len(samples):
            return
        while self._marks:
            _abi.call("mark_next", self._open().handle, byref(self._marks.pop(0)))
        self._open().push(samples)
        self._check_finite()

    def events(self, wait: float = 0) -> Events:
        """The peaks and gaps since the last call. Waits up to `wait` seconds for any progress."""
        instance = self._own()
        while not self._is_closed and not instance.pull(round(wait * 1e6)):
            if instance.output.event_count + instance.output.sample_count == 0:
                break
            wait = 0
        self._check_finite()
        return instance.take_events()

    def gap(self, lost: int = 0) -> None:
        """Says that samples were lost before the next, and how many if that is known."""
        self._own()
        self._marks.append(_abi.Mark(flags=_abi.MARK_GAP, lost=lost))

    def time(self, time_ns: int) -> None:
        """Gives the time of the next sample, from which each event gets its own."""
        self._own()
        self._marks.append(_abi.Mark(flags=_abi.MARK_TIME, time_ns=time_ns))

    def set(self, *, threshold: float | None = None, pfa: float | None = None) -> None:
        """Changes either, from the next sample on."""
        instance, changes = self._open(), {"threshold": threshold, "pfa": pfa}
        for change in assignments(changes, _abi.SettingsError):
            _abi.call("set", instance.handle, change.encode(), byref(c_uint64()))
        self._request = self._request.having(changes)

    def drain(self) -> None:
        """Searches the last samples, for events(). No peak spans this point."""
        self._open().drain()
        self._check_finite()

    def info(self) -> dict[str, Any]:
        """Facts and counters, such as `backend`, `delay` and `samples`."""
        info = self._open().read_info()
        values = {field[0]: getattr(info, field[0]) for field in info._fields_[1:]}
        return {k: v.decode() if isinstance(v, bytes) else v for k, v in values.items()}

    def close(self) -> None:
        """Frees the search, without draining it. events() still gives those that are in."""
        self._is_closed = True
        self._instance.convert()
        self._instance.close()
