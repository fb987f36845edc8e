"""What a call asks for: its references, its settings file and its keywords."""

import ctypes
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from . import _abi
from ._samples import on_host
from ._settings import assignments, written

Path = str | os.PathLike[str]


def _is_entry(reference: Any) -> bool:
    """As opposed to a dictionary of arrays, which may have any names."""
    return isinstance(reference, Mapping) and any(
        isinstance(reference.get(key), (str, int, os.PathLike))
        for key in ("waveform", "file", "channel")
    )


def _entry(reference: Any) -> Mapping[str, Any] | None:
    if isinstance(reference, (str, os.PathLike)):
        is_file = not isinstance(reference, str) or "." in reference or os.sep in reference
        return {"file" if is_file else "waveform": reference}
    return reference if _is_entry(reference) else None


def _vector(name: str, samples: Any) -> Any:
    array = on_host(samples, f'the reference "{name}"').squeeze()
    if array.ndim > 1:
        raise _abi.SettingsError(f'the reference "{name}" has several axes; give a dictionary')
    return np.ascontiguousarray(array, np.complex64)


@dataclass(frozen=True)
class Request:
    conf: str | None
    settings: tuple[str, ...]
    arrays: Mapping[str, Any] = field(default_factory=dict)
    entries: tuple[Mapping[str, Any], ...] | None = None  # if they replace the file's

    @staticmethod
    def of(reference: Any, conf: Path | None, settings: Mapping[str, Any]) -> "Request":
        made = Request(os.fspath(conf) if conf else None, tuple(assignments(settings)))
        if reference is None:
            return made
        if "references" in settings:
            raise _abi.SettingsError("give either a reference or `references`, not both")
        several = isinstance(reference, Sequence) and not isinstance(reference, str)
        entries = [_entry(each) for each in (reference if several else [reference])]
        if entries and all(entries):
            return replace(made, entries=tuple(each for each in entries if each))
        if any(entries):
            raise _abi.SettingsError(
                "a list of references cannot mix arrays with waveforms or files; give a dictionary "
                "of arrays, with peaktag.waveform() for the built-in ones"
            )
        named = reference if isinstance(reference, Mapping) else {"reference": reference}
        arrays = {str(name): _vector(name, samples) for name, samples in named.items()}
        return replace(made, arrays=arrays, entries=())

    def having(self, settings: Mapping[str, Any]) -> "Request":
        return replace(self, settings=(*self.settings, *assignments(settings)))

    @property
    def overrides(self) -> list[str]:
        own = [] if self.entries is None else [f"references={written(self.entries)}"]
        return [*self.settings, *own]

    @property
    def key(self) -> Any:
        """Equal for requests that open the same instance; or None, if a file could change that."""
        overrides = self.overrides
        if self.conf or any("file" in each or "library" in each for each in overrides):
            return None
        return (*overrides, *((name, each.tobytes()) for name, each in self.arrays.items()))

    def setup(self) -> _abi.Setup:
        texts = [each.encode(errors="surrogateescape") for each in self.overrides]
        references = [
            _abi.Reference(name=name.encode(), samples=each.ctypes.data, length=len(each))
            for name, each in self.arrays.items()
        ]
        return _abi.Setup(
            file=os.fsencode(self.conf) if self.conf else None,
            settings=(ctypes.c_char_p * len(texts))(*texts),
            setting_count=len(texts),
            references=(_abi.Reference * len(references))(*references),
            reference_count=len(references),
        )

    def setting(self, key: str) -> str:
        """Its value, or "" if it is not set."""
        text = ctypes.create_string_buffer(512)
        setup, size = ctypes.byref(self.setup()), ctypes.c_size_t(len(text))
        _abi.call("read_setting", setup, key.encode(), text, size)
        return text.value.decode()
