"""detect() and surface() on recordings, which the library reads."""

import json
import os
import subprocess
import sys

import numpy as np
import peaktag as package
import pytest
from conftest import BUILD, BURSTS

GRID = {"sample_rate": 1e6, "frequency": {"min": -4e3, "max": 4e3}}


def sigmf(bench, captures):
    about = {"core:datatype": "cf32_le", "core:sample_rate": 1e6, "core:version": "1.2.0"}
    listed = [{f"core:{key}": value for key, value in each.items()} for each in captures]
    (bench.folder / "a.sigmf-meta").write_text(json.dumps({"global": about, "captures": listed}))
    bench.air.tofile(bench.folder / "a.sigmf-data")
    return bench.folder / "a.sigmf-meta"


def test_figures_and_bursts_are_the_arrays_at_full_precision(bench):
    settings = {**GRID, "threshold": 0.5, "backend": "cpu", "burst": {"length": 100}}
    from_file = package.detect(bench.folder / "air.cf32", bench.sync, **settings)
    wanted = package.detect(bench.air, bench.sync, **settings)
    assert from_file["offset"].tolist() == BURSTS
    for name in ["fraction", "frequency", "score", "phase", "gain", "snr_db", "peak_snr_db"]:
        assert from_file[name] == pytest.approx(wanted[name], rel=1e-9, abs=1e-9)
    assert np.array_equal(from_file["burst"][1], bench.air[5000:5100])


def test_gaps_and_times_are_kept(bench):
    far = 2**62
    path = sigmf(
        bench,
        [
            {"sample_start": 0, "global_index": far, "datetime": "2001-09-09T01:46:40Z"},
            {"sample_start": 5050, "global_index": far + 6050},
        ],
    )
    peaks = package.detect(path, bench.sync, threshold=0.5)
    assert peaks["offset"].tolist() == [far, far + 20872]
    assert peaks["time_ns"].tolist() == [10**18, 10**18 + 20_872_000]
    scores, _, offsets = package.surface(path, bench.sync)
    due = package.surface(bench.air, bench.sync).scores
    due[:, 5050 - 127 : 5050] = 0
    assert scores == pytest.approx(due, abs=1e-5)
    assert offsets.tolist() == [far + n + 1000 * (n >= 5050) for n in range(19873)]


@pytest.mark.parametrize("columns", [None, 1, 7, 500])
@pytest.mark.parametrize("more", [{}, {"remove_dc": True}])
def test_a_surface_is_the_same_a_part_at_a_time(bench, monkeypatch, columns, more):
    due = package.surface(bench.air, bench.sync, columns=columns, **GRID, **more)
    monkeypatch.setattr(package._calls, "LAGS_AT_A_TIME", 1500)
    made = package.surface(bench.folder / "air.cf32", bench.sync, columns=columns, **GRID, **more)
    assert made.scores == pytest.approx(due.scores, abs=1e-5)
    assert np.array_equal(made.offsets, due.offsets)


LONG = """
import sys, numpy, peaktag
path, sync = sys.argv[1], numpy.fromfile(sys.argv[2], "c8")
peaks = peaktag.detect(path, sync, sample_rate=1e6, threshold=0.5, backend="cpu")
scores, _, offsets = peaktag.surface(path, sync, columns=1000, backend="cpu")
most = [line.split()[1] for line in open("/proc/self/status") if line.startswith("VmHWM")]
print(*peaks["offset"], offsets[scores[0].argmax()], offsets[1], *most)
"""


def test_past_the_longest_reference_memory_stays_flat(bench):
    memory = []
    for count in [2**23, 2**25]:  # the shorter fills the ring
        with open(bench.folder / "long.cf32", "wb") as file:
            file.seek(8 * (count - 1000))
            file.write(bench.air[4500:5500].tobytes())
        command = [sys.executable, "-c", LONG, file.name, bench.folder / "sync.cf32"]
        printed = subprocess.check_output(
            command, env={**os.environ, "PYTHONPATH": str(BUILD / "python")}
        )
        peak, column, width, kilobytes = map(int, printed.split())
        assert peak == count - 500 and column <= peak < column + width
        memory.append(kilobytes)
    assert memory[1] - memory[0] < 8 << 10  # the longer has 192 MiB more samples


def test_a_key_that_is_none_is_left_out_of_an_entry(bench):
    entry = {"file": bench.folder / "sync.cf32", "name": None, "count": None}
    peaks = package.detect(bench.air, entry, sample_rate=1e6, threshold=0.5)
    assert peaks[["reference", "offset"]].tolist() == [("sync", n) for n in BURSTS]


def test_warnings_and_refusals(bench):
    (bench.folder / "odd.cf32").write_bytes(bench.air.tobytes() + b"abc")
    with pytest.warns(RuntimeWarning, match="ends in part of a cf32 sample"):
        package.detect(bench.folder / "odd.cf32", bench.sync, sample_rate=1e6)
    with pytest.warns(RuntimeWarning, match="but is read as 2000000"):
        package.detect(sigmf(bench, []), bench.sync, sample_rate=2e6)
    with pytest.raises(package.SettingsError, match="absent.cf32 cannot be read"):
        package.detect(bench.folder / "absent.cf32", bench.sync)
    with pytest.raises(package.SettingsError, match="not a pipe"):
        package.surface("/dev/null", bench.sync, format="cf32")
    with pytest.raises(package.SettingsError, match="packed"):
        package.detect(np.zeros(1000, np.uint8), bench.sync, format="ri2")
    with pytest.raises(package.SettingsError, match="packed"):
        package.Stream(bench.sync, format="ci1")
