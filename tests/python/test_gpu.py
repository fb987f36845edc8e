"""Arrays on a real GPU. Only the tests of CuPy's own arrays may import CuPy."""

import os
import subprocess
import sys

import numpy as np
import peaktag as package
import pytest
from conftest import BUILD, BURSTS, require_backend
from peaktag import _gpu_array, _protocols


def offsets(peaks):
    return peaks["offset"].tolist()


@pytest.fixture
def on_gpu(monkeypatch):
    def load(name):
        require_backend("cuda")
        monkeypatch.setenv("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
        library = pytest.importorskip(name)
        if name != "cupy":
            monkeypatch.setitem(sys.modules, "cupy", None)
        return library

    return load


class OnlyDLPack:
    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


def test_cupy_arrays_are_searched_in_order_on_their_stream(bench, on_gpu):
    cupy = on_gpu("cupy")
    air, x = cupy.asarray(bench.air), cupy.zeros(len(bench.air), np.complex64)
    slow = cupy.ElementwiseKernel(
        "T x", "T y", "for (long long t = clock64(); clock64() - t < 200000000;); y = x", "slow"
    )
    assert offsets(package.detect(air, cupy.asarray(bench.sync))) == BURSTS
    with cupy.cuda.Stream(non_blocking=True):
        slow(air, x)
        assert offsets(package.detect(x, bench.sync)) == BURSTS
    assert offsets(package.detect(air.real.astype(float), bench.sync.real)) == BURSTS
    peaks = package.detect(cupy.stack([0 * air, air]), bench.sync, burst={"length": 3000})
    assert np.array_equal(peaks["burst"][1], bench.air[5000:8000])
    long = cupy.tile(air, 2000)
    assert len(package.detect(long, bench.sync)) == 6000
    assert package.surface(air, bench.sync).scores[0, 5000] > 0.9


def test_tensors_are_searched_in_order_on_their_stream(bench, on_gpu):
    torch = on_gpu("torch")
    air = torch.from_numpy(bench.air)
    assert offsets(package.detect(air.clone().requires_grad_(), bench.sync)) == BURSTS
    air = air.cuda()
    x = torch.zeros_like(air)
    assert offsets(package.detect(air.conj(), torch.from_numpy(bench.sync).cuda().conj())) == BURSTS
    with package.Stream(bench.sync) as stream, torch.cuda.stream(torch.cuda.Stream()):
        stream.push(x[:1000])
        torch.cuda._sleep(200_000_000)
        x.copy_(air)
        stream.push(x)
        x.zero_()
        assert stream.info()["backend"] == "cuda"
    assert offsets(stream.events()) == [1000 + n for n in BURSTS]


def test_dlpack_waits_for_the_producer_and_is_read_before_push_returns(bench, on_gpu):
    torch = on_gpu("torch")
    air = torch.from_numpy(bench.air).cuda()
    x = torch.zeros_like(air)
    with package.Stream(OnlyDLPack(air[5000:5128])) as stream:
        stream.push(OnlyDLPack(x[:1000]))
        torch.cuda.synchronize()
        with torch.cuda.stream(torch.cuda.Stream()):
            torch.cuda._sleep(200_000_000)
            x.copy_(air)
            stream.push(OnlyDLPack(x))
            x.zero_()
    assert offsets(stream.events()) == [1000 + n for n in BURSTS]


@pytest.mark.parametrize("kind", _gpu_array.TYPES)
def test_each_type_is_converted_exactly(on_gpu, monkeypatch, kind):
    torch = on_gpu("torch")
    monkeypatch.setattr(_gpu_array, "CONVERTED_BYTES", 2400)
    values = np.random.default_rng(2).integers(-120, 120, (2000, 2)).astype(float)
    values = values @ [1, 1j] if "complex" in kind else values[:, 0]
    if "uint" in kind:
        values += 130
    x = torch.from_numpy(values).to(getattr(torch, kind)).cuda()
    due = values != 0 if kind == "bool" else values
    assert np.array_equal(_protocols.read_array(x[1::2], "x").to_host(), due[1::2])


@pytest.mark.parametrize("name", ["torch", "jax.numpy", "numba.cuda", "cupy"])
def test_each_librarys_arrays_give_the_hosts_peaks(bench, on_gpu, monkeypatch, name):
    library = on_gpu(name)
    monkeypatch.setattr(_gpu_array, "CONVERTED_BYTES", 50_000)
    upload = {
        "torch": lambda x: library.from_numpy(x).cuda(),
        "numba.cuda": lambda x: library.to_device(x),
    }.get(name) or library.asarray
    raw = (bench.air.view("f4") * 16384).astype("i2")
    bytes_ = (bench.air.view("f4") * 100 + 128).astype("u1")
    whole, every_third = slice(None), slice(None, None, 3)
    for x, part, settings in [
        (bench.air, whole, {}),
        (bench.air.astype("c16").repeat(3), every_third, {}),
        (np.stack([0 * bench.air, bench.air]), whole, {}),
        (raw, whole, {"format": "ci16"}),
        (bytes_.repeat(3), every_third, {"format": "cu8"}),
    ]:
        due = package.detect(x[part], bench.sync, **settings)
        peaks = package.detect(upload(x)[part], upload(bench.sync.repeat(2))[::2], **settings)
        assert offsets(peaks) == BURSTS and peaks["channel"].tolist() == due["channel"].tolist()
        assert peaks["gain"] == pytest.approx(due["gain"], rel=1e-5)
    assert len(package.detect(upload(bench.air[:0]), bench.sync)) == 0
    with pytest.raises(package.SettingsError, match="on GPU 0, but the settings have device = 1"):
        package.detect(upload(bench.air), bench.sync, device=1)
    spoilt = bench.air.copy()
    spoilt[900:903] = np.nan
    with pytest.warns(RuntimeWarning, match="3 NaN"):
        assert offsets(package.detect(upload(spoilt), bench.sync)) == BURSTS


def test_a_jax_array_that_is_still_being_computed_is_waited_for(bench, on_gpu):
    jax = on_gpu("jax")

    @jax.jit
    def late(x, square):
        for _ in range(20):
            square = square @ square
        return x * square[0, 0]

    air, square = jax.numpy.asarray(bench.air), jax.numpy.eye(4096)
    package.detect(0 * late(air, square), bench.sync)
    assert offsets(package.detect(late(air, square), bench.sync)) == BURSTS
    assert offsets(package.detect(air.real.astype("bfloat16"), bench.sync.real)) == BURSTS


def test_negative_strides(bench, on_gpu):
    backwards = on_gpu("cupy").asarray(bench.air[::-1].copy())
    assert offsets(package.detect(backwards[::-1], bench.sync)) == BURSTS


FORKS = """
import ctypes, os, signal, numpy as np, peaktag, pytest
x = np.exp(1j * np.arange(500) ** 2)
{use_cuda}
if os.fork() == 0:
    signal.alarm(20)
    with pytest.warns(RuntimeWarning, match="on the CPU.*forked"):
        assert peaktag.detect(x, x[100:200])["offset"].tolist() == [100]
    with pytest.raises(peaktag.BackendError, match="forked"):
        peaktag.detect(x, x[100:200], backend="cuda")
    os._exit(0)
assert os.wait()[1] == 0
assert peaktag.detect(x, x[100:200], backend="cuda")["offset"].tolist() == [100]
"""


@pytest.mark.parametrize(
    "use_cuda", ["peaktag.detect(x, x[100:200])", "ctypes.CDLL('libcuda.so.1').cuInit(0)"]
)
def test_a_forked_worker_says_that_it_has_no_gpu(use_cuda):
    require_backend("cuda")
    command = [sys.executable, "-c", FORKS.format(use_cuda=use_cuda)]
    subprocess.run(command, env={**os.environ, "PYTHONPATH": str(BUILD / "python")}, check=True)
