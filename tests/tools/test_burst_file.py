"""The recording that --bursts writes: valid however the run ends, and made in flat memory."""

import json
import os
import signal
import subprocess
import sys
import warnings

import numpy as np
import pytest
from conftest import BUILD, BURSTS, ROOT
from recordings import sigmf as write_sigmf
from test_annotate import with_room
from test_endings import start

sys.path.append(str(ROOT / "build/sigmf"))

CUT = ["-s", "burst.length=200"]


@pytest.fixture(params=["json", "sigmf"])
def opened(bench, request):
    """Gives the bursts' offsets, once peaktag and another reader have both read them."""
    if request.param == "sigmf":
        library = pytest.importorskip("sigmf", reason="`make sigmf` installs it")

    def check(name="cut"):
        path, data = (bench.folder / f"{name}.sigmf-{ending}" for ending in ["meta", "data"])
        about = json.loads(path.read_text())
        samples = data.stat().st_size / 8 if data.exists() else 0
        if request.param == "sigmf":
            with warnings.catch_warnings():
                warnings.simplefilter("error")
                recording = library.sigmffile.fromfile(str(path))
                recording.validate()
            assert recording.sample_count == samples
        marks = about["annotations"]
        assert len(about["captures"]) == len(marks)
        assert samples == sum(mark["core:sample_count"] for mark in marks)
        offsets = [mark["peaktag:offset"] for mark in marks]
        again = bench.detect(recording=path.name).events
        assert {event["offset"] for event in again if event["event"] == "peak"} == set(offsets)
        return offsets

    return check


def repeat(bench, count):
    """So many bursts, 256 samples apart."""
    np.tile(bench.air[4990:5246], count).tofile(bench.folder / "air.cf32")
    return list(range(10, 256 * count, 256))


def test_it_is_valid_with_many_peaks_and_with_none(bench, opened):
    due = repeat(bench, 500)
    command = [*CUT, "--bursts", bench.folder / "cut.sigmf-meta"]
    for threshold, offsets in [(0.5, due), (1, []), (0.5, due)]:
        assert bench.detect(*command, "-s", f"threshold={threshold}").offsets == offsets
        assert opened() == offsets
        assert b"\t" not in (bench.folder / "cut.sigmf-meta").read_bytes()
    assert not list(bench.folder.glob("*.part"))


def test_the_extension_defines_every_field(bench):
    write_sigmf(
        bench,
        bench.air.tobytes(),
        captures=[{"sample_start": 0, "datetime": "2001-09-09T01:46:40Z"}],
    )
    bench.detect(*CUT, "--bursts", bench.folder / "cut.sigmf-meta", recording="a.sigmf-meta")
    about = json.loads((bench.folder / "cut.sigmf-meta").read_text())
    text = (ROOT / "docs/peaktag.sigmf-ext.md").read_text()
    keys = [key for key in [*about["global"], *about["annotations"][0]] if "peaktag:" in key]
    assert len(keys) == 11
    assert all(f"| `{key.split(':')[1]}` |" in text for key in keys)
    assert text.splitlines()[0].endswith(" v" + about["global"]["core:extensions"][0]["version"])


@pytest.mark.parametrize(("name", "status"), [("SIGHUP", 0), ("SIGKILL", -9)])
def test_a_signal_leaves_the_bursts_that_were_printed(bench, opened, name, status):
    command = [*CUT, "--bursts", bench.folder / "cut.sigmf-meta"]
    with start(bench, *command) as child:
        child.send_signal(signal.Signals[name])
        assert child.wait(60) == status
    assert opened()[:2] == BURSTS[:2]
    assert bench.detect(*command).offsets == BURSTS


def test_a_stream_ends_when_stdout_closes(bench, opened):
    with start(bench, *CUT, "--bursts", bench.folder / "cut.sigmf-meta") as child:
        child.stdout.close()
        child.stdin.write(bench.air[:7000].tobytes())
        assert child.wait(60) == 0
        assert b"its bursts end here" in child.stderr.read()
    assert opened()[:3] == BURSTS


def test_with_no_stdout_the_results_go_into_no_file(bench, opened):
    command = [*CUT, "--bursts", bench.folder / "cut.sigmf-meta"]
    assert bench.detect(*command, preexec_fn=lambda: os.close(1)).status == 1
    assert opened() == BURSTS


@pytest.mark.parametrize(("length", "room"), [(200, 1000), (200, 100_000), (130, 40_000)])
def test_a_full_disk_keeps_the_whole_bursts(bench, opened, length, room):
    due = repeat(bench, 500)
    command = ["-s", f"burst.length={length}", "--bursts", bench.folder / "cut.sigmf-meta"]
    result = bench.detect(*command, preexec_fn=with_room(room))
    assert result.status == 1
    assert result.err.count("cannot write any more bursts (File too large)") == 1
    kept = opened()
    assert kept == due[: len(kept)]
    assert bool(kept) == (room > 1000)
    assert not list(bench.folder.glob("*.part"))


def test_overlapping_bursts_keep_their_offsets(bench, opened):
    bench.air[5150:5278] += 0.5 * bench.sync
    bench.air.tofile(bench.folder / "air.cf32")
    bench.detect("-s", "burst.length=300", "--bursts", bench.folder / "cut.sigmf-meta")
    assert opened() == [0, 5000, 5150, 19872]
    again = [*CUT, "--bursts", bench.folder / "again.sigmf-meta"]
    events = bench.detect(*again, recording="cut.sigmf-meta").events
    assert [(event["offset"], event.get("lost")) for event in events] == [
        (0, None),
        (5000, 4700),
        (5000, None),
        (5150, None),
        (5150, 0),
        (5150, None),
        (19872, 19872 - 5450),
        (19872, None),
    ]
    assert opened("again") == [0, 5000, 5150, 5150, 19872]


def peak_kilobytes(bench, *arguments):
    """A child's figure starts from its parent's, so a small one stands in between."""
    script = (
        "import resource as r, subprocess as s, sys;"
        "s.run(sys.argv[1:], stdout=s.DEVNULL, check=True);"
        "print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss)"
    )
    command = [BUILD / "peaktag", "detect", "-c", bench.settings, "-s", "threads=1", *arguments]
    return int(subprocess.check_output([sys.executable, "-Sc", script, *command], cwd=bench.folder))


@pytest.mark.parametrize(
    "options",
    [[*CUT, "--bursts", "cut.sigmf-meta"], ["--annotate"], ["--print", "summary"]],
    ids=["bursts", "annotate", "summary"],
)
def test_ten_times_the_peaks_take_no_more_memory(bench, options):
    """Keeping as little as 40 bytes for each peak would fail. The second run meets the first's
    output."""
    peaks = []
    for count in [6000, 60000]:
        repeat(bench, count)
        peaks.append(peak_kilobytes(bench, *options, "air.cf32"))
    assert peaks[1] - peaks[0] < 2000
