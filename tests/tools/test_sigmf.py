"""SigMF recordings and archives."""

import os
import tarfile
import zipfile

import numpy as np
import pytest
from conftest import BURSTS
from recordings import assert_found, encode, sigmf

TYPES = [
    kind + order for kind in ["f32", "f64", "i32", "i16", "u32", "u16"] for order in ["_le", "_be"]
]


@pytest.mark.parametrize("kind", [*TYPES, "i8", "u8"])
def test_every_sigmf_datatype(unsaid, kind):
    sigmf(unsaid, encode(unsaid.air, "c" + kind), "c" + kind)
    assert_found(unsaid, "a.sigmf-meta")
    sigmf(unsaid, encode(unsaid.air, "r" + kind), "r" + kind)
    assert unsaid.detect("-s", "threshold=0.3", recording="a.sigmf-data").offsets == BURSTS


@pytest.mark.parametrize("packing", ["", "gz", "xz", "zip"])
def test_a_sigmf_archive(unsaid, packing):
    sigmf(unsaid, unsaid.air.tobytes())
    path = unsaid.folder / f"a.sigmf.{packing}".rstrip(".")
    with (
        zipfile.ZipFile(path, "w")
        if packing == "zip"
        else tarfile.open(path, f"w:{packing}") as archive
    ):
        for name in ["a.sigmf-data", "a.sigmf-meta"]:
            (archive.write if packing == "zip" else archive.add)(unsaid.folder / name, f"a/{name}")
    assert_found(unsaid, path.name)


def test_libarchive_is_needed_only_for_an_archive(bench):
    """An empty file that comes first on the loader's path stands for a missing library."""
    sigmf(bench, bench.air.tobytes())
    with tarfile.open(bench.folder / "a.sigmf", "w") as archive:
        for name in ["a.sigmf-data", "a.sigmf-meta"]:
            archive.add(bench.folder / name, name)
    (bench.folder / "libarchive.so.13").touch()
    paths = [str(bench.folder), *filter(None, [os.environ.get("LD_LIBRARY_PATH")])]
    without = {**os.environ, "LD_LIBRARY_PATH": ":".join(paths)}
    assert bench.detect(recording="a.sigmf-meta", env=without).offsets == BURSTS
    bench.detect(recording="a.sigmf", env=without).assert_refused("needs libarchive", "install")
    bench.configure(entry='file = "a.sigmf"; start = 5000; count = 128;')
    assert bench.detect().offsets == BURSTS
    bench.detect(env=without).assert_refused("a.sigmf", "needs libarchive")


def test_sigmf_channels(unsaid):
    sigmf(unsaid, np.stack([0 * unsaid.air, unsaid.air], 1).tobytes(), num_channels=2)
    events = unsaid.detect(recording="a.sigmf-meta").events
    assert [(event["channel"], event["offset"]) for event in events] == [(1, n) for n in BURSTS]


def test_sigmf_captures_with_headers_gaps_and_times(unsaid):
    parts = [part.tobytes() for part in np.split(unsaid.air, [5050, 9000])]
    captures = [
        {"sample_start": 100, "header_bytes": 3, "datetime": "2001-09-09T01:46:40.000000007Z"},
        {"sample_start": 5150, "header_bytes": 3},
        {"sample_start": 9100, "header_bytes": 3, "global_index": 9600},
    ]
    sigmf(
        unsaid,
        b"abc" + b"abc".join(parts) + b"tail",
        captures=captures,
        offset=100,
        trailing_bytes=4,
    )
    result = unsaid.detect(recording="a.sigmf-meta")
    assert result.offsets == [100, 5100, 9600, 20472]
    assert result.events[2]["lost"] == 500
    assert result.events[3]["time_ns"] == 10**18 + 7 + 20372000
    assert "warning" not in result.err
    for start in [0, 5000, 5001, 9000, 9001, 19872]:
        halves = [["--count", start], ["--start", start]]
        assert (
            sum((unsaid.detect(*half, recording="a.sigmf-meta").events for half in halves), [])
            == result.events
        )


def test_a_global_index_that_starts_again_is_one_gap(unsaid):
    captures = [
        {"sample_start": n, "global_index": index} for n, index in [(0, 0), (3000, 0), (5050, 2050)]
    ]
    sigmf(unsaid, unsaid.air.tobytes(), captures=captures)
    assert unsaid.detect(recording="a.sigmf-meta").offsets == [0, 0, 2000, 16872]


@pytest.mark.parametrize("index", [4000, 5000, 6000])
def test_offsets_losses_and_times_are_right_after_a_step_back(unsaid, index):
    captures = [
        {"sample_start": 0},
        {"sample_start": 3000, "global_index": 1000, "datetime": "1970-01-01T00:00:01Z"},
        {"sample_start": 5500, "global_index": index},
    ]
    for shift in [0, 1500]:  # with which the file's index may catch up exactly
        captures[2]["global_index"] = later = index + shift
        sigmf(unsaid, unsaid.air.tobytes(), captures=captures)
        events = unsaid.detect(recording="a.sigmf-meta").events
        assert [(e["offset"], e.get("lost")) for e in events] == [
            (0, None),
            (1000, 0),
            (3000, None),
            (later, later - 3500),
            (later + 14372, None),
        ]
        assert all(e["time_ns"] == 10**9 + 1000 * (e["offset"] - 1000) for e in events[1:])
        halves = [unsaid.detect(h, 5200, recording="a.sigmf-meta") for h in ["--count", "--start"]]
        assert halves[0].events + halves[1].events == events


@pytest.mark.parametrize(
    "time", ["2001-09-09 01:46:40Z", "2001-09-09T07:16:40.0+05:30", "yesterday"]
)
def test_a_time_is_read_in_any_zone_or_warned_of(unsaid, time):
    sigmf(unsaid, unsaid.air.tobytes(), captures=[{"sample_start": 0, "datetime": time}])
    result = unsaid.detect(recording="a.sigmf-meta")
    assert result.events[0].get("time_ns") == (None if time == "yesterday" else 10**18)
    assert ("core:datetime" in result.err) == (time == "yesterday")


def test_more_captures_than_the_library_holds_at_once(unsaid):
    captures = [{"sample_start": n, "frequency": n} for n in range(200, 4200, 4)]
    sigmf(unsaid, unsaid.air.tobytes(), captures=captures)
    events = unsaid.detect(recording="a.sigmf-meta").events
    assert [event["offset"] for event in events if event["event"] == "peak"] == BURSTS
    assert len(events) == 1003
