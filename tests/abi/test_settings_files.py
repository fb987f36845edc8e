"""Settings files of a release mean what they did. Its meanings.json is what that release read."""

import ctypes
import json
from pathlib import Path

import numpy as np
import pytest
from conftest import BUILD

RELEASED = {
    record.parent / name: meaning
    for record in sorted(Path(__file__).parent.glob("*/settings/meanings.json"))
    for name, meaning in json.loads(record.read_text()).items()
}
each_file = pytest.mark.parametrize("path", RELEASED, ids=lambda path: path.name)
library = ctypes.CDLL(BUILD / "libpeaktag.so")
library.peaktag_last_error.restype = ctypes.c_char_p


class Setup(ctypes.Structure):
    _fields_ = [
        ("size", ctypes.c_size_t),
        ("file", ctypes.c_char_p),
        ("settings", ctypes.POINTER(ctypes.c_char_p)),
        ("setting_count", ctypes.c_size_t),
        ("left_zero", ctypes.c_void_p * 5),
    ]


def setup_for(path, *overrides):
    settings = (ctypes.c_char_p * len(overrides))(*overrides)
    return ctypes.byref(Setup(ctypes.sizeof(Setup), bytes(path), settings, len(overrides)))


def read_setting(path, key):
    text = ctypes.create_string_buffer(200)
    size = ctypes.c_size_t(len(text))
    status = library.peaktag_read_setting(setup_for(path), key.encode(), text, size)
    assert status == 0, library.peaktag_last_error()
    return text.value.decode()


def read_references(path):
    """Each one's samples, by its name."""
    instance, name, references = ctypes.c_void_p(), ctypes.c_char_p(), {}
    setup = setup_for(path, b"backend=liquid")
    assert library.peaktag_open(setup, ctypes.byref(instance)) == 0, library.peaktag_last_error()
    samples = np.empty(1 << 16, np.complex64)
    while True:
        length = ctypes.c_size_t(len(samples))
        if library.peaktag_get_reference(
            instance, len(references), ctypes.byref(name), samples.ctypes, ctypes.byref(length)
        ):
            break
        references[name.value.decode()] = samples[: length.value].copy()
    library.peaktag_close(instance)
    return references


def fingerprint(references):
    """Their samples, correlated with a chirp: about 1 in size, and moved by any change."""
    samples = np.concatenate(list(references.values()))
    product = np.vdot(np.exp(1j * np.arange(len(samples)) ** 2), samples) / len(samples) ** 0.5
    return [product.real, product.imag]


@each_file
def test_its_keys_have_the_values_that_they_had(path):
    released = RELEASED[path]["keys"]
    assert {key: read_setting(path, key) for key in released} == released


@each_file
def test_its_references_are_the_ones_that_it_had(path):
    references, released = read_references(path), RELEASED[path]
    assert " ".join(f"{name}:{len(each)}" for name, each in references.items()) == released["names"]
    assert fingerprint(references) == pytest.approx(released["fingerprint"], abs=1e-4)
