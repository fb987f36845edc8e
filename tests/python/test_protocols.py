"""GPU arrays without a GPU: host memory, with stand-ins for the driver and the back end."""

import contextlib
import ctypes
import sys

import numpy as np
import peaktag as package
import pytest
from conftest import BUILD, BURSTS
from peaktag import _cuda, _gpu_array, _instance, _request

ON_A_GPU = {"cuda": {"library": BUILD / "libfailing.so"}}


class Interface:
    def __init__(self, array, **more):
        self.array, self.__cuda_array_interface__ = array, array.__array_interface__ | more


class DLPack:
    def __init__(self, array, place=(2, 3)):
        self.array, self.place, self.streams = array, place, []

    def __dlpack_device__(self):
        return self.place

    def __dlpack__(self, stream=None):
        self.streams.append(stream)
        return self.array.__dlpack__()


def view(address, kind, shape, strides=None):
    holder = type("Holder", (), {})()
    layout = {"shape": shape, "strides": strides, "typestr": np.dtype(kind).str}
    holder.__array_interface__ = {"data": (address, False), "version": 3, **layout}
    return np.asarray(holder)


@pytest.fixture(autouse=True)
def synchronised(monkeypatch):
    """Every address is on GPU 3. Gives the streams that were waited for."""
    streams = []

    @contextlib.contextmanager
    def scratch(size, _stream):
        memory = np.zeros(size, np.uint8)
        yield memory.ctypes.data

    def launch(kinds, _device, _threads, _stream, to, address, count, columns, *strides):
        shape = (count // columns, columns)
        view(to, kinds[1], shape)[:] = view(address, kinds[0], shape, strides)

    monkeypatch.setenv("FAIL_AT", str(10**9))
    monkeypatch.setitem(sys.modules, "cupy", None)
    monkeypatch.setattr(_instance, "_cuda_users", set())
    monkeypatch.setattr(_gpu_array, "CONVERTED_BYTES", 50_000)
    monkeypatch.setattr(_gpu_array, "kernel", lambda *kinds: kinds)
    monkeypatch.setattr(_cuda, "device_of", lambda _: 3)
    monkeypatch.setattr(_cuda, "using", contextlib.nullcontext)
    monkeypatch.setattr(_cuda, "scratch", scratch)
    monkeypatch.setattr(_cuda, "launch", launch)
    monkeypatch.setattr(_cuda, "copy_to_host", lambda *copy: ctypes.memmove(*copy[:3]))
    monkeypatch.setattr(_cuda, "synchronise", streams.append)
    return streams


@pytest.mark.parametrize("wrap", [Interface, DLPack])
def test_any_layout_gives_the_hosts_peaks(bench, wrap):
    air, raw = bench.air, (bench.air.view("f4") * 16384).astype("i2")
    for x, settings in [
        (air, {}),
        (air.astype("c16").repeat(3)[1::3], {}),
        (air[::-1].copy()[::-1], {}),
        (np.stack([0 * air, air]), {}),
        (raw, {"format": "ci16"}),
        (raw.repeat(2)[::2], {"format": "ci16"}),
        (raw[::2], {}),
    ]:
        due = package.detect(x, bench.sync, **settings, **ON_A_GPU)
        sync = wrap(bench.sync.astype("c16").repeat(2)[None, ::2])
        peaks = package.detect(wrap(x), sync, **settings, **ON_A_GPU)
        assert peaks["offset"].tolist() == BURSTS
        assert peaks[["channel", "gain"]].tolist() == due[["channel", "gain"]].tolist()
    assert len(package.detect(wrap(air[:0]), bench.sync)) == 0


def test_the_producers_stream_is_used_or_else_the_copy_is_waited_for(
    bench, synchronised, monkeypatch
):
    used, call = set(), _instance.call

    def watched(name, *arguments):
        if name == "cuda_push":
            used.add(arguments[1]._obj.stream)
        return call(name, *arguments)

    monkeypatch.setattr(_instance, "call", watched)
    package.detect(Interface(bench.air, stream=1234), bench.sync, **ON_A_GPU)
    assert (used, synchronised) == ({1234}, [])
    both = DLPack(bench.air)
    both.__cuda_array_interface__ = bench.air.__array_interface__
    for x in [Interface(bench.air), both]:
        used.clear()
        package.detect(x, bench.sync, **ON_A_GPU)
        assert (used, synchronised.pop()) == ({1}, 1)
    assert both.streams == [1]


def test_the_device_follows_the_samples_and_else_the_reference(bench, monkeypatch):
    def device(reference, **settings):
        return _request.Request.of(reference, None, settings).setting("device")

    assert (device(Interface(bench.sync)), device(Interface(bench.sync), device=1)) == ("3", "1")
    opened, real = [], _instance.Instance
    monkeypatch.setattr(_instance, "Instance", lambda asked: opened.append(asked) or real(asked))
    package.detect(DLPack(bench.air, (2, 5)), Interface(bench.sync), **ON_A_GPU)
    assert [each.setting("device") for each in opened] == ["5"]
    monkeypatch.setenv("FAIL_AT", "0")  # the stand-in serves one instance at a time
    with package.Stream(bench.sync, backend="auto", device=3, **ON_A_GPU) as stream:
        monkeypatch.setenv("FAIL_AT", str(10**9))
        stream.push(Interface(bench.air))
        with pytest.raises(package.SettingsError, match="device=5.* the first had .*device=3"):
            stream.push(DLPack(bench.air, (2, 5)))
    assert stream.events()["offset"].tolist() == BURSTS


@pytest.mark.parametrize("setting", ["device = 0", 'backend = "cpu"', 'cuda = { input = "host"; }'])
def test_a_setting_that_contradicts_the_samples_is_refused(bench, setting):
    bench.configure(setting + ";")
    with pytest.raises(package.SettingsError, match="on GPU 3, but the settings have"):
        package.detect(Interface(bench.air), conf=bench.settings)


@pytest.mark.parametrize(
    ("more", "words"),
    [
        ({"mask": 1}, "has a mask"),
        ({"typestr": ">c8"}, "big-endian"),
        ({"typestr": "|S8"}, "its type is"),
        ({"strides": (7,)}, "not aligned"),
        ({"shape": ()}, "array of numbers"),
        ({"shape": (9, 9, 9)}, "one axis"),
    ],
)
def test_an_array_that_cannot_be_read_names_the_cause(bench, more, words):
    with pytest.raises(package.SettingsError, match=words):
        package.detect(Interface(bench.air, **more), bench.sync)


def test_dlpack_on_the_host_is_searched_there(bench):
    x, sync = (DLPack(each, (1, 0)) for each in (bench.air.repeat(2)[::2], bench.sync))
    assert package.detect(x, sync, backend="cpu")["offset"].tolist() == BURSTS
