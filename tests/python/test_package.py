"""The Python package, as `make` leaves it in build/python."""

import ctypes
import multiprocessing
import os
import signal
import subprocess
import sys
import threading

import numpy as np
import peaktag as package
import pytest
from conftest import BUILD, BURSTS, ROOT
from peaktag import _abi, _instance

GRID = {"sample_rate": 1e6, "frequency": {"min": -5e3, "max": 5e3}}


def offsets(peaks):
    return peaks["offset"].tolist()


def test_the_structs_are_the_headers(tmp_path):
    names = ["reference", "setup", "mark", "event", "output", "lookback", "info", "cuda_input"]
    names += ["recording_info", "segment", "protocol", "scan_request"]
    structs = {name: getattr(_abi, name.title().replace("_", "")) for name in names}
    checks = [
        f"_Static_assert(offsetof(peaktag_{name}, {field}) == {getattr(struct, field).offset}"
        f' && sizeof(((peaktag_{name} *)0)->{field}) == {ctypes.sizeof(kind)}, "{field}");'
        for name, struct in structs.items()
        for field, kind in struct._fields_
    ]
    checks.append(f'_Static_assert(sizeof(peaktag_event) == {ctypes.sizeof(_abi.Event)}, "");')
    includes = [f'#include "peaktag/{name}.h"' for name in ("cuda", "recording", "protocols")]
    (tmp_path / "a.c").write_text("\n".join(includes + checks))
    subprocess.run(["cc", "-fsyntax-only", f"-I{ROOT}/include", tmp_path / "a.c"], check=True)


def test_the_events_are_the_commands(bench):
    air = bench.air * np.exp(2j * np.pi * 1.2e-3 * np.arange(len(bench.air)))
    air.astype(np.complex64).tofile(bench.folder / "air.cf32")
    peaks = package.detect(air, bench.sync, **GRID)
    from_file = package.detect(bench.folder / "air.cf32", bench.sync, **GRID)
    assert offsets(peaks) == offsets(from_file) == BURSTS
    assert peaks.dtype == from_file.dtype
    assert peaks["frequency"] == pytest.approx(1200, abs=150)
    assert list(peaks["reference"]) == ["reference"] * 3 == list(from_file["reference"])
    assert np.isnan(peaks["delay"]).all() and (peaks["time_ns"] == from_file["time_ns"]).all()
    for name in ["fraction", "frequency", "score", "phase", "gain", "snr_db", "peak_snr_db"]:
        assert peaks[name] == pytest.approx(from_file[name], abs=0.006)


def test_any_array_will_do(bench):
    air, sync = bench.air, bench.sync
    for x in [air.astype(">c16"), list(air), np.repeat(air, 3)[::3], air[:, None], air[None]]:
        peaks = package.detect(x, list(sync))
        assert offsets(peaks) == BURSTS and min(peaks["score"]) > 0.95
    for x in [air.real, (1000 * air.real).astype(int), air.real.astype(np.float16)]:
        assert offsets(package.detect(x, sync.real)) == BURSTS
    both = np.stack([0 * air, air])
    for x in [both, both.T]:
        assert package.detect(x, sync)[["channel", "offset"]].tolist() == [(1, n) for n in BURSTS]
    raw = (air.view(np.float32) * 16384).astype(np.int16)
    for x in [raw, raw.reshape(-1, 2)]:
        assert package.detect(x, sync, format="ci16")["gain"] == pytest.approx([0.25] * 3, abs=0.01)
    assert len(package.detect(air[:0], sync)) == len(package.detect([], sync)) == 0


@pytest.mark.parametrize(("kind", "format"), [("f4", "cf32"), ("i4", "ci16"), ("i1", "cu8")])
def test_real_values_that_are_not_their_formats_are_refused(bench, kind, format):
    with pytest.raises(package.SettingsError, match=f"{format} does not describe real values"):
        package.detect((100 * bench.air.view("f4")).astype(kind), bench.sync, format=format)


def test_numpys_truth_values_are_settings_and_bursts_have_their_lengths(bench):
    peaks = package.detect(bench.air, bench.sync, remove_dc=np.True_, burst={"length": 200})
    assert peaks["burst_length"].tolist() == [200, 200, 128]


def test_each_kind_of_reference(bench):
    names = ["file", 'a "b" \\ é']
    for x in [bench.air, str(bench.folder / "air.cf32")]:
        peaks = package.detect(x, dict.fromkeys(names, bench.sync), sample_rate=1e6)
        assert list(peaks["reference"]) == names * 3
        assert offsets(package.detect(x, conf=bench.settings)) == BURSTS
        assert offsets(package.detect(x, bench.folder / "sync.cf32", sample_rate=1e6)) == BURSTS
        assert len(package.detect(x, bench.sync[::-1], bench.settings)) == 0
    code = package.waveform("gps-ca", 2.046e6, id=7)
    air = np.r_[bench.air[200:1000], code]
    wanted = [{"waveform": "gps-ca", "id": range(5, 9)}, "adsb"]
    assert package.detect(air, wanted, sample_rate=2.046e6)[["reference", "offset"]].tolist() == [
        ("gps-ca_07", 800)
    ]
    live = {"channel": 0, "length": 4096, "lags": {"min": 0, "max": 20}}
    both = np.stack([bench.air, np.roll(bench.air, 9)], 1)
    assert package.detect(both, live, sample_rate=1)["delay"] == pytest.approx([9] * 4, abs=0.01)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"frequncy": {"max": 1}}, 'nearest known key is "frequency.max"'),
        ({"reference": np.zeros(64)}, "all zeros"),
        ({"reference": np.ones((9, 9))}, "several axes"),
        ({"reference": "gps"}, 'no waveform "gps"'),
        ({"reference": None}, "no references"),
        ({"x": np.ones((2, 3, 4))}, "must have one axis"),
        ({"x": [None]}, "array of numbers"),
        ({"x": "missing.cf32"}, "missing.cf32 cannot be read"),
        ({"channels": 2}, "1 channels"),
        ({"conf": "missing.cfg"}, "missing.cfg"),
    ],
)
def test_errors_have_the_librarys_message(bench, arguments, words):
    with pytest.raises(ValueError, match=words) as error:
        package.detect(**{"x": bench.air, "reference": bench.sync, "sample_rate": 1, **arguments})
    assert isinstance(error.value, package.Error)


def test_a_missing_library_names_its_package(monkeypatch):
    def missing(_):
        raise OSError("libliquid.so.1: cannot open shared object file")

    monkeypatch.setattr(ctypes, "CDLL", missing)
    with pytest.raises(ImportError, match="libliquid-dev"):
        _abi.load()
    done = subprocess.run([ROOT / "mk/require-headers", "cc -nostdinc"], capture_output=True)
    assert (
        done.returncode == 1 and b"apt install" in done.stderr and b"libliquid-dev" in done.stderr
    )


def test_bursts_come_with_their_peaks(bench):
    burst = {"before": 10, "length": 200}
    for x in [bench.air, bench.folder / "air.cf32"]:
        peaks = package.detect(x, bench.sync, sample_rate=1e6, burst=burst)
        assert peaks["burst_is_short"].tolist() == [True, False, True]
        for peak in peaks:
            cut = bench.air[max(peak["offset"] - 10, 0) : peak["offset"] + 190]
            assert np.array_equal(peak["burst"], cut)
    assert len(package.detect(bench.air, bench.sync[::-1], burst=burst)["burst"]) == 0


def test_a_stream_gives_the_same_peaks_with_its_gaps_and_times(bench):
    found = []
    with package.Stream(bench.sync, **GRID) as stream:
        stream.time(10**9)
        for piece in np.split(bench.air, 20):
            stream.push(piece)
            found.append(stream.events())
            if len(found) == 10:
                stream.gap(500)
        assert stream.info()["samples"] == len(bench.air)
        with pytest.raises(ValueError, match="channels"):
            stream.push(np.ones((100, 2)))
    events = np.concatenate([*found, stream.events()])
    assert events[["event", "offset", "time_ns"]].tolist() == [
        (kind, n, 10**9 + 1000 * n)
        for kind, n in [("peak", 0), ("peak", 5000), ("gap", 10500), ("peak", 20372)]
    ]
    with pytest.raises(ValueError, match="closed"):
        stream.push(bench.air)


def test_a_stream_of_real_samples_keeps_an_early_change(bench):
    with package.Stream(bench.sync.real) as stream:
        stream.set(threshold=0.999)
        stream.push(bench.air.real)
        stream.set(pfa=1e-9)
        stream.push(bench.air.real)
        assert stream.info()["format"] == "rf32"
    assert offsets(stream.events()) == [len(bench.air) + n for n in BURSTS]


def test_a_surface_is_as_defined(bench, monkeypatch):
    monkeypatch.setattr(package._calls, "CELLS_AT_A_TIME", 2000)
    x = bench.air[4800:5500]
    scores, frequencies, lags = package.surface(x, bench.sync, **GRID)
    windows = np.lib.stride_tricks.sliding_window_view(x, 128)
    turned = bench.sync * np.exp(2j * np.pi * frequencies[:, None] / 1e6 * np.arange(128))
    due = abs(turned.conj() @ windows.T) ** 2 / (abs(windows) ** 2).sum(1) / 128
    assert scores == pytest.approx(due, abs=1e-5) and lags.tolist() == list(range(573))
    coarse = package.surface(x, bench.sync, columns=50, **GRID)
    assert coarse.scores == pytest.approx(np.maximum.reduceat(due, coarse.offsets, 1), abs=1e-5)
    whole = package.surface(bench.folder / "air.cf32", bench.sync, sample_rate=1e6).scores
    assert sorted(np.argsort(whole[0])[-3:]) == BURSTS


def test_calls_that_are_alike_share_an_instance(bench, monkeypatch):
    opened, real = [], _instance.Instance
    monkeypatch.setattr(_instance, "Instance", lambda request: opened.append(1) or real(request))
    sync = bench.sync * 1.5
    for start in (0, 1000, 2000):
        assert package.detect(bench.air[start:], sync)["offset"][-1] == BURSTS[-1] - start
    assert len(opened) == 1
    sync[:] = sync[::-1].copy()
    assert len(package.detect(bench.air, sync)) == 0
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert len(pool.apply_async(package.detect, (bench.air, sync)).get(60)) == 0


def test_a_long_call_lets_other_threads_run_and_ctrl_c_stops_it(bench):
    endless = np.broadcast_to(np.complex64(1), 1 << 40)
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background job ignores it
    threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        package.detect(endless, bench.sync)
    assert offsets(package.detect(bench.air, bench.sync)) == BURSTS


def test_it_runs_the_command():
    environment = {**os.environ, "PYTHONPATH": str(BUILD / "python")}
    command = [sys.executable, "-m", "peaktag", "--version"]
    said = subprocess.run(command, env=environment, capture_output=True, text=True, check=True)
    assert package.__version__ in said.stdout
