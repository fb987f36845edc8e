"""What detect writes: slices, plots, names, and where its output cannot go."""

import csv
import io
import json
import os
import pty
import select
import struct
import subprocess

import numpy as np
import pytest
from conftest import BUILD, BURSTS, peaktag


@pytest.mark.parametrize(
    "settings",
    [
        ["pfa=1e-3"],
        ["report=best", "history=3"],
        ["threshold=0.02", "integrate.period=777.5", "integrate.count=3"],
        ["pfa=1e-3", "remove_dc=true"],
    ],
)
def test_slices_joined_equal_the_whole(bench, settings):
    np.convolve(np.tile(bench.air, 8), [1, 0.7]).astype(np.complex64).tofile(
        bench.folder / "air.cf32"
    )
    options = [f"--set={each}" for each in ["history=4", *settings]]
    whole = bench.detect(*options).events
    parts = [
        bench.detect(*options, "--start", n, "--count", 45000).events
        for n in range(0, 160000, 45000)
    ]
    assert len(whole) > 20
    for joined, event in zip(sum(parts, []), whole, strict=True):
        assert joined == pytest.approx(event, rel=1e-3, abs=1e-3)


def test_a_slice_takes_out_the_very_same_mean(bench):
    air = np.tile(bench.air, 60) + np.complex64(3)
    air.tofile(bench.folder / "air.cf32")
    options, start = ["--set=remove_dc=true", "--set=backend=cpu"], 1000003
    whole = [each for each in bench.detect(*options).events if each["offset"] >= start]
    assert len(whole) > 20
    assert bench.detect(*options, "--start", start).events == whole


def test_plots(bench):
    assert bench.detect("--plot", bench.folder / "a.png").offsets == BURSTS
    assert struct.unpack(">II", (bench.folder / "a.png").read_bytes()[16:24]) == (1000, 1350)
    bench.detect("--plot", bench.folder / "a.svg")
    assert "<image" in (bench.folder / "a.svg").read_text()
    bench.detect("--plot", "a.jpg").assert_refused(".png or .svg")
    bench.detect("--plot", bench.folder / "absent/a.png").assert_refused("check the path")


@pytest.mark.parametrize("name", ["=1+1", "007", 'a,"b"\\é'])
def test_a_name_stays_text(bench, name):
    bench.configure(entry=f'name = {json.dumps(name, ensure_ascii=False)}; file = "sync.cf32";')
    assert bench.detect().events[0]["reference"] == name
    cell = next(csv.DictReader(io.StringIO(bench.detect("--print", "csv").out)))["reference"]
    assert cell == (name if name[0] == "a" else "'" + name)


def test_a_closed_pipe_is_quiet_and_a_full_disk_is_an_error(bench):
    read, write = os.pipe()
    os.close(read)
    closed = bench.detect("-s", "backend=liquid", stdout=write)
    assert (closed.status, closed.err) == (0, "")
    with open("/dev/full", "wb") as full:
        result = bench.detect(stdout=full)
    assert result.status == 1
    assert "No space left" in result.err


def test_events_are_flushed_as_they_come(bench):
    command = [BUILD / "peaktag", "detect", "-c", bench.settings, "-s", "format=cf32", "-"]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0
    ) as child:
        child.stdin.write(bench.air[:1000].tobytes())
        assert select.select([child.stdout], [], [], 60)[0]
        assert json.loads(child.stdout.readline())["offset"] == 0


def test_a_terminal_gets_a_table_and_a_progress_bar(bench):
    with open(bench.folder / "air.cf32", "ab") as air:
        air.truncate(1 << 40)
    ours, theirs = pty.openpty()
    command = [BUILD / "peaktag", "detect", "-c", bench.settings, bench.folder / "air.cf32"]
    with subprocess.Popen(command, stdout=theirs, stderr=theirs) as child:
        shown = b""
        while b"left" not in shown and select.select([ours], [], [], 60)[0]:
            shown += os.read(ours, 4096)
        child.terminate()
    (bench.folder / "air.cf32").unlink()
    assert b"MS/s" in shown
    assert b" snr_db peak_snr_db " in shown


def test_bench_says_whether_settings_keep_up(bench):
    for rate, verdict in [("1e3", "keeps up"), ("1e12", "too slow")]:
        lines = peaktag(
            "bench", "-c", bench.settings, "-s", f"sample_rate={rate}", "--milliseconds", 20
        ).out.splitlines()
        assert lines[2].startswith("liquid")
        assert lines[2].endswith(verdict)
    chosen = peaktag("bench", "-c", bench.settings, "-s", "backend=cpu", "--milliseconds", 20)
    assert [line.split()[0] for line in chosen.out.splitlines()] == ["cpu"]
    assert "qdetector" in peaktag("bench", "carrier", "--milliseconds", 20).out


def test_the_benchmark_takes_dense_traffic_and_a_recording(bench):
    rows = peaktag("bench", "traffic", "--milliseconds", 20).out.splitlines()
    assert rows[0].startswith("dense Wi-Fi") and rows[2].startswith("dense Mode S")
    assert [float(row.split()[-1]) for row in rows[1::2]] == pytest.approx([1, 1], abs=0.1)
    own = peaktag("bench", "-c", bench.settings, "--milliseconds", 20, bench.folder / "air.cf32")
    assert own.status == 0 and own.out.count("with its values shuffled") >= 2
    (bench.folder / "empty.cf32").touch()
    assert peaktag("bench", "-c", bench.settings, bench.folder / "empty.cf32").status == 2
    peaktag("bench", "-c", bench.settings, "bank").assert_refused("either your own settings")
