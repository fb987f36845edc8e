"""peaktag's GNU Radio blocks: find known waveforms in a stream, and tag where they start."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

from . import _blocks  # type: ignore[attr-defined]  # it is compiled
from ._settings import assignments

__all__ = ["correlator", "sink", "source"]

Samples = Iterable[complex]
_ITEM_BYTES = {"cf32": 8, "ci16": 4, "ci8": 2, "cu8": 2, "rf32": 4, "ri16": 2, "ri8": 1}


def _vector(samples: Samples) -> list[complex]:
    return [complex(sample) for sample in samples]


def _setup(
    conf: str | os.PathLike[str] | None,
    reference: Samples | Mapping[str, Samples] | None,
    overrides: Iterable[str] | Mapping[str, Any],
    settings: Mapping[str, Any],
) -> Any:
    named = reference if isinstance(reference, Mapping) else {"reference": reference}
    vectors = [(name, _vector(samples)) for name, samples in named.items() if samples is not None]
    if isinstance(overrides, Mapping):
        overrides = assignments(overrides)
    elif isinstance(overrides, str):
        overrides = [overrides]
    return _blocks.setup(os.fspath(conf or ""), [*assignments(settings), *overrides], vectors)


class _Changes:
    """What can change while a block runs. Each change returns the first sample it holds for."""

    _set: Any
    _set_reference: Any
    _set_mark_delay: Any

    def set_threshold(self, threshold: float | None) -> int | None:
        """Replaces pfa with a fixed least score. None changes nothing."""
        return None if threshold is None else int(self._set(f"threshold={threshold}"))

    def set_pfa(self, pfa: float | None) -> int | None:
        """Replaces the threshold with a rate of false peaks. None changes nothing."""
        return None if pfa is None else int(self._set(f"pfa={pfa}"))

    def set_reference(self, samples: Samples | None, name: str = "reference") -> int | None:
        """Adds a reference, or replaces the one of that name. None changes nothing."""
        if samples is None:
            return None
        vector = _vector(samples)
        if not vector:
            raise ValueError(
                f'the reference "{name}" is empty; use remove_reference() to remove one'
            )
        return int(self._set_reference((name, vector)))

    def remove_reference(self, name: str = "reference") -> int:
        return int(self._set_reference((name, [])))

    def set_mark_delay(self, mark_delay: int | None) -> None:
        """Puts the stock synchronisers' tags this many samples after each peak; None, nowhere."""
        if mark_delay is not None and mark_delay < 0:
            raise ValueError(f"mark_delay cannot be {mark_delay}; give 0 or more, or None")
        self._set_mark_delay(-1 if mark_delay is None else mark_delay)


class correlator(_Changes, _blocks.correlator):
    """Samples in, and the same samples out with a `peaktag` tag on each peak's first sample.

    conf        a settings file, or ""
    reference   a vector to look for, or a dictionary of them by name
    mark_delay  also add corr_start, phase_est, time_est and the like, this many samples on
    settings    "key=value" strings or a dictionary, which override the file and the keywords

    Any other keyword is a setting: find="adsb", sample_rate=4e6, frequency={"max": 5e3}.
    """

    def __init__(
        self,
        conf: str | os.PathLike[str] | None = "",
        reference: Samples | Mapping[str, Samples] | None = None,
        mark_delay: int | None = None,
        settings: Iterable[str] | Mapping[str, Any] = (),
        **keywords: Any,
    ) -> None:
        _blocks.correlator.__init__(self, _setup(conf, reference, settings, keywords))
        self.set_mark_delay(mark_delay)


class sink(_Changes, _blocks.sink):
    """Samples in, messages out. Its arguments are the correlator's, and a `name` for its source."""

    def __init__(
        self,
        conf: str | os.PathLike[str] | None = "",
        reference: Samples | Mapping[str, Samples] | None = None,
        mark_delay: int | None = None,
        settings: Iterable[str] | Mapping[str, Any] = (),
        name: str = "",
        **keywords: Any,
    ) -> None:
        _blocks.sink.__init__(self, _setup(conf, reference, settings, keywords), name)
        self.set_mark_delay(mark_delay)


class source(_blocks.source):
    """The samples and tags of the sink of that name.

    If the sink is made later and is not one channel of cf32, give its `format` and `channels`.
    """

    def __init__(self, name: str, format: str | None = None, channels: int = 1) -> None:
        if format is not None and format not in _ITEM_BYTES:
            raise ValueError(f'format cannot be "{format}"; give one of {", ".join(_ITEM_BYTES)}')
        if not name or channels < 1:
            raise ValueError("a source needs its sink's name, and at least one channel")
        super().__init__(name, _ITEM_BYTES[format] if format else 0, channels)
