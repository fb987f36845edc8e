"""peaktag detect and info, as a user runs them."""

import csv
import io
import os
import subprocess

import numpy as np
import pytest
from conftest import BUILD, BURSTS, peaktag

NO_GPU = {**os.environ, "CUDA_VISIBLE_DEVICES": ""}
PEAK_SNR_DB = 10 * np.log10(128 * 0.5**2 / (2 * 0.05**2))  # a burst's energy over the noise's power


def test_finds_the_bursts_with_every_field(bench):
    events = bench.detect().events
    assert [event["offset"] for event in events] == BURSTS
    assert {"event": "peak", "channel": 0, "reference": "sync"}.items() <= events[1].items()
    assert events[1]["gain"] == pytest.approx(0.5, abs=0.02)
    assert events[1]["snr_db"] == pytest.approx(17, abs=1)
    assert events[1]["peak_snr_db"] == pytest.approx(PEAK_SNR_DB, abs=1)
    assert {"fraction", "frequency", "score", "phase"} <= events[1].keys()


def test_peak_snr_db_leaves_out_a_tone_and_snr_db_does_not(bench):
    air = bench.air + 2 * np.exp(0.3j * np.arange(len(bench.air)))
    air.astype(np.complex64).tofile(bench.folder / "air.cf32")
    event = next(e for e in bench.detect("-s", "pfa=1e-9").events if e["offset"] == BURSTS[1])
    assert event["peak_snr_db"] == pytest.approx(PEAK_SNR_DB, abs=1.5)
    assert event["snr_db"] < -5


@pytest.mark.parametrize("chunk", [1, 509, 1000000])
def test_stdin_and_any_chunk_give_the_same(bench, chunk):
    piped = bench.detect(
        "--chunk", chunk, "-s", "format=cf32", recording="-", input=bench.air.tobytes()
    )
    assert piped.events == bench.detect().events


def test_best_reports_each_frame(bench):
    events = bench.detect("-s", "report=best", "-s", "history=2").events
    assert [event["frame"] for event in events] == list(range(40))
    assert events[11]["offset"] == 5000


def test_csv_and_table(bench):
    rows = list(csv.DictReader(io.StringIO(bench.detect("--print", "csv").out)))
    assert [int(row["offset"]) for row in rows] == BURSTS
    assert list(rows[1])[12:15] == ["time_ns", "peak_snr_db", "stronger"]
    assert rows[1]["stronger"] == "0"
    assert float(rows[1]["peak_snr_db"]) == pytest.approx(PEAK_SNR_DB, abs=1)
    heading, *lines = map(str.split, bench.detect("--print", "table").out.splitlines())
    assert len(lines) == len(BURSTS)
    cells = dict(zip(heading, lines[1], strict=True))
    assert float(cells["peak_snr_db"]) == pytest.approx(PEAK_SNR_DB, abs=1)
    best = csv.DictReader(io.StringIO(bench.detect("--print", "csv", "-s", "report=best").out))
    assert {row["peak_snr_db"] for row in best} == {""}


def test_memory_does_not_grow_with_the_stream(bench):
    def peak_kib(blocks):
        command = [BUILD / "peaktag", "detect", "-c", bench.settings, "-s", "format=cf32", "-"]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as child:
            for _ in range(blocks):
                child.stdin.write(bench.air.tobytes())
            with open(f"/proc/{child.pid}/status") as status:
                return next(int(line.split()[1]) for line in status if line.startswith("VmHWM"))

    assert peak_kib(2000) < peak_kib(400) + 4096


def test_part_of_a_sample_is_a_warning(bench):
    (bench.folder / "cut.cf32").write_bytes(bench.air.tobytes() + b"\0\0\0")
    result = bench.detect(recording="cut.cf32")
    assert result.offsets == BURSTS
    assert "part of a cf32 sample" in result.err


@pytest.mark.parametrize("count", [0, 127])
def test_a_short_recording_says_why_it_has_no_peaks(bench, count):
    bench.air[:count].tofile(bench.folder / "short.cf32")
    result = bench.detect(recording="short.cf32")
    assert result.offsets == []
    assert f"has {count} samples" in result.err
    assert "128" in result.err


@pytest.mark.parametrize(
    ("samples", "words"),
    [
        (None, "cannot be read"),
        ([], "is empty"),
        ([0] * 64, "all zeros"),
        ([1] * 63 + [np.nan], "NaN or infinite"),
        ([1] * 7, "has 7 samples"),
    ],
)
def test_a_bad_reference(bench, samples, words):
    if samples is not None:
        np.array(samples, np.complex64).tofile(bench.folder / "bad.cf32")
    bench.configure(entry='name = "sync"; file = "bad.cf32";')
    bench.detect().assert_refused("radio.cfg:3", "references", "bad.cf32", words)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("spaceing = 3;", ['"spaceing"', '"spacing"']),
        ("frequency = { stepp = 3; };", ['"frequency.step"']),
        ("frame = 3;", ["frame", "16 to 65536"]),
        ("frame = 128.5;", ["frame", "whole number"]),
        ('backend = "gpu";', ["backend", '"cuda"']),
        ("frequency = { min = 5; max = -5; };", ["frequency.min", "lower one first"]),
        ("frequency = { max = 6e5; };", ["frequency.max", "outside the sampled band"]),
        ("integrate = { count = 3; };", ["integrate.period"]),
    ],
)
def test_a_bad_setting(bench, line, words):
    bench.configure(line)
    bench.detect().assert_refused("radio.cfg:4", *words)


def test_bad_usage(bench):
    bench.detect(recording="absent.cf32").assert_refused("absent.cf32", "cannot be read")
    bench.detect("-s", "threshold=2").assert_refused("threshold", "0 to 1")
    bench.detect("--chunk", "0").assert_refused("--chunk")
    bench.detect("--print", "xml").assert_refused("xml", "jsonl")
    peaktag("detect", "-c", "absent.cfg", "-").assert_refused("absent.cfg", "cannot read")
    peaktag("detcet").assert_refused("detcet")


def test_without_a_gpu_auto_says_why_and_cuda_fails(bench):
    fallen_back = bench.detect(env=NO_GPU)
    assert fallen_back.offsets == BURSTS
    reason = fallen_back.err.splitlines()[0].split("back end: ")[1]
    refused = bench.detect("-s", "backend=cuda", env=NO_GPU)
    assert refused.status == 1
    assert reason in refused.err


def test_a_missing_or_foreign_cuda_library_is_named(bench):
    assert "no CUDA library" in bench.detect("-s", "cuda.library=/absent.so").err
    foreign = bench.detect("-s", f"cuda.library={BUILD / 'libpeaktag.so'}")
    assert "is not the CUDA back end" in foreign.err
    assert foreign.offsets == BURSTS


def test_info_shows_the_plan(bench):
    bench.configure("frequency = { min = -1e4; max = 1e4; };")
    result = peaktag("info", "-c", bench.settings, env=NO_GPU)
    for words in ["because cuda cannot run", "7 frequencies", "MiB", "at most 769 samples"]:
        assert words in result.out


def test_the_example_host_finds_its_bursts():
    done = subprocess.run([BUILD / "find_bursts"], capture_output=True, text=True, check=True)
    assert "found 5 of 5" in done.stdout
