"""Indices past the library's 2^53, and a KiwiSDR's GPS stamps."""

import json
import struct
from fractions import Fraction

import numpy as np
import pytest
from conftest import BURSTS
from recordings import chunk, encode, sigmf, wav

LARGE = [2**53 - 3000, 2**53 + 1, 34 * 10**15 + 7, 2**63 - 1]


def detect(bench, *options):
    return bench.detect(*options, recording="a.sigmf-meta")


def start_at(bench, index, samples=None):
    data = (bench.air if samples is None else samples).tobytes()
    sigmf(bench, data, captures=[{"sample_start": 0, "global_index": index}])


@pytest.mark.parametrize("index", LARGE)
def test_offsets_and_slices_follow_a_large_index(bench, index):
    start_at(bench, index)
    assert detect(bench).offsets == [index + n for n in BURSTS]
    assert detect(bench, "--start", 4000, "--count", 2000).offsets == [index + 5000]
    assert detect(bench, "--plot", bench.folder / "a.svg").status == 0
    assert "<image" in (bench.folder / "a.svg").read_text()


@pytest.mark.parametrize("index", LARGE)
def test_frames_are_counted_from_index_0(bench, index):
    def best(first):
        start_at(bench, first)
        events = detect(bench, "-s", "report=best", "-s", "frame=300", "-s", "history=2").events
        return [(e["offset"] - first, e["frame"] - first // 300) for e in events]

    assert best(index) == best(index % 300) != []


def test_frames_follow_an_index_that_steps_back(bench):
    captures = [
        {"sample_start": 0, "global_index": 3000},
        {"sample_start": 6000, "global_index": 0},
    ]
    sigmf(bench, bench.air[:12000].tobytes(), captures=captures)
    events = detect(bench, "-s", "report=best", "-s", "frame=300", "-s", "history=2").events
    assert [e["frame"] for e in events if e["event"] == "best"] == [*range(10, 30), *range(20)]


def test_a_rate_on_the_command_line_may_have_spaces(bench):
    start_at(bench, 0)
    result = detect(bench, "-s", " sample_rate = 2e6")
    assert result.offsets == BURSTS
    assert "is read as 2000000" in result.err


@pytest.mark.parametrize("period", ["1000", "777.5", "1000.1", "1000.00000012345"])
def test_dwells_are_counted_from_index_0(bench, period):
    index, step = 2**63 - 10**6, Fraction(period)
    air = np.random.default_rng(3).normal(0, 0.05, 40000).astype("f4").view("c8")
    periods = range(int(index / step) + 1, int((index + 19000) / step))
    for number in periods:
        air[round(number * step) - index + 40 :][:128] += bench.sync
    start_at(bench, index, air)
    bench.configure(f"integrate = {{ period = {period}; count = 3; }};")
    wanted = [round(number * step) + 40 for number in periods[:-2] if number % 3 == 0]
    found = [e["offset"] for e in detect(bench).events if e["score"] > 0.9 or "." in period]
    assert len(wanted) >= 5
    assert all(min(abs(n - each) for each in found) <= ("." in period) for n in wanted)
    assert len(found) <= len(wanted) + 1


def test_long_jumps_keep_their_length_and_their_time(bench):
    captures = [
        {"sample_start": 0, "datetime": "1970-01-01T00:00:01Z"},
        {"sample_start": 3000, "global_index": 2**60},
        {"sample_start": 9000, "global_index": 2**62 + 1},
    ]
    sigmf(bench, bench.air.tobytes(), captures=captures, sample_rate=1e9)
    bench.configure(rate="")
    events = detect(bench).events
    assert [(e["offset"], e.get("lost")) for e in events] == [
        (0, None),
        (2**60, 2**60 - 3000),
        (2**60 + 2000, None),
        (2**62 + 1, 2**62 + 1 - 2**60 - 6000),
        (2**62 + 10873, None),
    ]
    assert all(abs(e["time_ns"] - 10**9 - e["offset"]) <= 1 for e in events)
    assert detect(bench, "--count", 8000).events + detect(bench, "--start", 8000).events == events


def test_annotations_count_from_a_large_offset(bench):
    first = 2**63 - 20000
    sigmf(bench, bench.air.tobytes(), captures=[{"sample_start": first}], offset=first)
    for _ in range(2):
        assert detect(bench, "--annotate").offsets == [first + n for n in BURSTS]
    written = json.loads((bench.folder / "a.sigmf-meta").read_text())["annotations"]
    assert [each["core:sample_start"] for each in written] == [first + n for n in BURSTS]
    start_at(bench, 2**63)
    detect(bench).assert_refused("core:global_index", "2^63 - 1")


RATE, WEEK = 1_000_095.0, 604800 * 10**9  # the header says 1e6


def kiwi(bench, start_ns, lost=(), errors=None, fix=0):
    """`errors` gives some blocks' stamps a false start."""
    body = b""
    for block in sorted(set(range(40)) - set(lost)):
        begin = (errors or {}).get(block, start_ns)
        time = (begin + round(block * 512e9 / RATE)) % WEEK if begin else 0
        body += chunk(b"kiwi", struct.pack("<BBII", fix, 0, *divmod(time, 10**9)))
        body += chunk(b"data", encode(bench.air[512 * block :][:512], "ci16"))
    wav(bench, body)


START, STALE = 400_000 * 10**9, 399_500 * 10**9 + 1234


@pytest.mark.parametrize(
    ("start", "lost", "errors"),
    [
        (START, [], {}),
        (START, [20], {0: STALE}),
        (START, [12, 13, 15], {0: 0, 1: STALE}),
        (START, [1, 37], {}),
        (START, [], {0: STALE, 1: STALE, 9: STALE, 30: 0}),
        (WEEK - 10**7, [19], {}),
    ],
)
def test_kiwi_stamps_give_times_and_gaps(bench, start, lost, errors):
    kiwi(bench, start, lost, errors)
    events = bench.detect(recording="a.WAV").events
    assert [e["offset"] for e in events if e["event"] == "peak"] == BURSTS
    gaps = [(e["offset"], e["lost"]) for e in events if e["event"] == "gap"]
    assert [n // 512 for end, count in gaps for n in range(end - count, end, 512)] == lost
    for event in events:
        assert abs(event["time_ns"] - start - event["offset"] * 1e9 / RATE) < 10
    halves = [bench.detect(half, 6000, recording="a.WAV").events for half in ["--count", "--start"]]
    assert halves[0] + halves[1] == events
    bench.detect("--plot", bench.folder / "a.svg", recording="a.WAV")
    assert "<image" in (bench.folder / "a.svg").read_text()


def test_a_kiwi_with_no_fix_gives_no_times(bench):
    kiwi(bench, START, fix=255)
    result = bench.detect(recording="a.WAV")
    assert result.offsets == BURSTS
    assert "time_ns" not in result.out
    assert "no usable GPS stamps" in result.err


@pytest.mark.parametrize(("age", "is_stale"), [(0, False), (251, False), (252, True), (254, True)])
def test_a_kiwi_with_a_stale_fix_is_warned_of(bench, age, is_stale):
    kiwi(bench, START, fix=age)
    result = bench.detect(recording="a.WAV")
    assert result.events[0]["time_ns"] == pytest.approx(START, abs=10)
    assert ("stale GPS fix" in result.err) == is_stale


def test_a_kiwi_is_never_two_real_channels(bench):
    kiwi(bench, START)
    bench.detect("-s", "channels=2", recording="a.WAV").assert_refused("has channels = 1")
