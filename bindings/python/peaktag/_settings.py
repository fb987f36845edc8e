"""Python's values as settings. The GNU Radio blocks use this too."""

import numbers
import os
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

ALTERNATIVES = (("threshold", "pfa"), ("integrate.count", "integrate.time"))


def written(value: Any) -> str:
    """A value as a settings file has it."""
    if isinstance(value, (bool, np.bool_)):
        return str(value).lower()
    if isinstance(value, numbers.Real):
        return f"{float(value):.17e}"
    if isinstance(value, (str, os.PathLike)):
        return '"' + str(os.fspath(value)).replace("\\", "\\\\").replace('"', '\\"') + '"'
    if isinstance(value, Mapping):
        keys = (f"{key} = {written(item)};" for key, item in value.items() if item is not None)
        return "{" + " ".join(keys) + "}"
    items = [written(item) for item in value]
    brackets = "({})" if not items or any(item.startswith("{") for item in items) else "[{}]"
    return brackets.format(", ".join(items))


def _flattened(settings: Mapping[str, Any], prefix: str = "") -> Iterator[str]:
    for key, value in settings.items():
        if isinstance(value, Mapping):
            yield from _flattened(value, f"{prefix}{key}.")
        elif isinstance(value, (str, os.PathLike, numbers.Real)):
            yield f"{prefix}{key}={value}"
        elif value is not None:
            yield f"{prefix}{key}={written(value)}"


def assignments(settings: Mapping[str, Any], error: type[Exception] = ValueError) -> list[str]:
    """Each as "key=value". One that is None is left out."""
    made = list(_flattened(settings))
    keys = {each.partition("=")[0] for each in made}
    for one, other in ALTERNATIVES:  # the library would let the later replace the earlier
        if one in keys and other in keys:
            raise error(f"{one} and {other} are both set; keep one")
    return made
