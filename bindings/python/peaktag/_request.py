"""What a call asks for: its references, its settings file and its keywords."""

import ctypes
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from . import _abi
from ._gpu_array import GpuArray
from ._protocols import read_array
from ._settings import assignments

Path = str | os.PathLike[str]
NAME_FILES = ("file", "library", "find")  # the keys that do


def _anchored(path: Path) -> str:
    """A Stream reads its files again at its first samples, perhaps from another folder."""
    return os.fspath(path) if os.path.isabs(path) else os.path.join(os.getcwd(), path)


def _protocols(find: Any) -> str:
    """A name with a folder or an ending is a path."""
    names = (
        find.split(",")
        if isinstance(find, str)
        else [find]
        if isinstance(find, os.PathLike)
        else find
    )
    given = [os.fspath(name).strip() for name in names]
    return ",".join(
        _anchored(name) if os.sep in name or ".cfg" in name.lower() else name for name in given
    )


def _entry(reference: Any) -> Mapping[str, Any] | None:
    """An entry of `references`; or None for an array, or a dictionary of arrays by any names."""
    if isinstance(reference, (str, os.PathLike)):
        is_file = not isinstance(reference, str) or "." in reference or os.sep in reference
        reference = {"file" if is_file else "waveform": reference}
    if not isinstance(reference, Mapping):
        return None
    if isinstance(reference.get("file"), (str, os.PathLike)):
        return {**reference, "file": _anchored(reference["file"])}
    sources = map(reference.get, ("waveform", "file", "channel"))
    return reference if any(isinstance(each, (str, int)) for each in sources) else None


def _vector(name: str, samples: Any) -> tuple[Any, int | None]:
    """A copy on the host, where the library prepares references, and the GPU that it came from."""
    array = read_array(samples, f'the reference "{name}"').squeeze()
    if array.ndim > 1:
        raise _abi.SettingsError(f'the reference "{name}" has several axes; give a dictionary')
    if isinstance(array, GpuArray):
        return array.to_host(), array.device
    return np.array(array, np.complex64, ndmin=1), None


@dataclass(frozen=True)
class Request:
    conf: str | None
    settings: tuple[str, ...]
    arrays: Mapping[str, Any] = field(default_factory=dict)
    default_device: int | None = None  # where the references lay, if no setting names a GPU

    @staticmethod
    def of(reference: Any, conf: Path | None, settings: Mapping[str, Any]) -> "Request":
        if settings.get("find") is not None:
            settings = {**settings, "find": _protocols(settings["find"])}
        made = Request(_anchored(conf) if conf else None, ()).having(settings)
        if reference is None:
            return made
        if "references" in settings:
            raise _abi.SettingsError("give either a reference or `references`, not both")
        several = isinstance(reference, Sequence) and not isinstance(reference, str)
        entries = [_entry(each) for each in (reference if several else [reference])]
        if entries and all(entries):
            return made.having({"references": entries})
        if any(entries):
            raise _abi.SettingsError(
                "a list of references cannot mix arrays with waveforms or files; give a dictionary "
                "of arrays, with peaktag.waveform() for the built-in ones"
            )
        named = reference if isinstance(reference, Mapping) else {"reference": reference}
        vectors = {str(name): _vector(name, samples) for name, samples in named.items()}
        arrays = {name: vector for name, (vector, _) in vectors.items()}
        made = replace(made.having({"references": []}), arrays=arrays)
        devices = [device for _, device in vectors.values() if device is not None]
        if devices and not made.setting("device"):
            return replace(made, default_device=devices[0])
        return made

    def having(self, settings: Mapping[str, Any]) -> "Request":
        return replace(self, settings=(*self.settings, *assignments(settings, _abi.SettingsError)))

    def with_rate(self) -> "Request":
        """Arrays need no rate. Frequencies are then in cycles a sample."""
        is_plain = self.arrays and not self.setting("sample_rate")
        return self.having({"sample_rate": 1}) if is_plain else self

    def check_device(self, device: int) -> None:
        """Refuses settings that contradict samples on that GPU."""
        given = replace(self, default_device=None)
        agreeing = {"device": [str(device)], "backend": ["auto", "cuda"], "cuda.input": ["device"]}
        for key, values in agreeing.items():
            if (value := given.setting(key)) and value not in values:
                raise _abi.SettingsError(
                    f"the samples are on GPU {device}, but the settings have {key} = {value}; "
                    "remove that setting, or move the samples"
                )

    @property
    def overrides(self) -> list[str]:
        return [*assignments({"device": self.default_device}), *self.settings]

    @property
    def key(self) -> Any:
        """Equal for requests that open the same instance; or None, if a file could change that."""
        overrides = self.overrides
        if self.conf or any(word in each for each in overrides for word in NAME_FILES):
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
