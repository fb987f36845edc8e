"""No output replaces a file that the run reads, another output, or what it did not write."""

import json
import os
import shutil

import numpy as np
import pytest
from conftest import BURSTS, peaktag
from recordings import sigmf

CUT = ["-s", "burst.length=200"]
BARKER = ["waveform", "-s", "sample_rate=1e6", "barker"]


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


@pytest.fixture
def refuses(bench, monkeypatch):
    """Runs in the bench's folder, which a refusal must leave as it was."""
    monkeypatch.chdir(bench.folder)

    def check(words, *arguments, **options):
        before = contents(bench.folder)
        peaktag(*arguments, **options).assert_refused(words)
        assert contents(bench.folder) == before

    return check


DETECT = ["detect", "-c", "radio.cfg", *CUT]
OUTPUTS = [("--bursts", "o.sigmf-meta"), ("--bursts", "o.sigmf-data"), ("--plot", "o.png")]


@pytest.mark.parametrize(("option", "name"), OUTPUTS)
@pytest.mark.parametrize("link", [os.link, os.symlink])
@pytest.mark.parametrize(
    "read",
    ["radio.cfg", "more.cfg", "r.sigmf-meta", "r.sigmf-data", "air.cf32", "a.sigmf-meta"]
    + ["a.sigmf-data", "all.sigmf-collection"],
)
def test_nothing_that_is_read_is_replaced(bench, refuses, option, name, link, read):
    sigmf(bench, bench.sync.tobytes())
    for ending in ["meta", "data"]:
        os.rename(f"a.sigmf-{ending}", f"r.sigmf-{ending}")
    sigmf(bench, bench.air.tobytes())
    (bench.folder / "more.cfg").write_text("# nothing\n")
    bench.configure('@include "more.cfg"', 'file = "r.sigmf-meta";')
    streams = {"collection": {"core:streams": [{"name": "a"}]}}
    (bench.folder / "all.sigmf-collection").write_text(json.dumps(streams))
    link(read, name)
    inputs = ["all.sigmf-collection"] if "all" in read else ["air.cf32", "a.sigmf-data"]
    refuses("itself", *DETECT, option, name, *inputs)


def test_earlier_bursts_are_kept_while_they_are_read(bench, refuses):
    assert peaktag(*DETECT, "--bursts", "o.sigmf-meta", "air.cf32").offsets == BURSTS
    again = [*DETECT, "--bursts", "./o.sigmf-meta"]
    with open("o.sigmf-data", "rb") as samples:
        refuses("the recording itself", *again, "-s", "format=cf32", "-", stdin=samples)
    bench.configure(entry='file = "o.sigmf-meta"; count = 128;')
    refuses("a reference", *again, "air.cf32")


@pytest.mark.parametrize("missing", [None, "a.sigmf-meta", "a.sigmf-data"])
def test_bursts_replace_no_other_recording(bench, refuses, missing):
    sigmf(bench, bench.air.tobytes())
    if missing:
        os.remove(missing)
    refuses("belongs to a recording", *DETECT, "--bursts", "a.sigmf-meta", "air.cf32")


def test_bursts_and_a_raw_files_annotations_stay_apart(refuses):
    both = [*DETECT, "--bursts", "./air.sigmf-meta", "air.cf32"]
    refuses("--annotate and --bursts would both write", *both, "--annotate")
    assert peaktag(*DETECT, "--annotate", "air.cf32").offsets == BURSTS
    refuses("--bursts did not write", *both)


def test_two_outputs_do_not_share_a_file(refuses):
    os.symlink("o.sigmf-data", "o.png")
    refuses("both write", *DETECT, "--bursts", "o.sigmf-meta", "--plot", "o.png", "air.cf32")
    with open("p.svg", "wb") as out:
        refuses("stdout and --plot", *DETECT, "--plot", "p.svg", "air.cf32", stdout=out)
    with open("air.cf32", "ab") as out:
        refuses("the recording itself", *DETECT, "air.cf32", stdout=out)


@pytest.mark.parametrize("name", ["o.png", "o.svg"])
def test_a_plot_replaces_only_a_picture(refuses, name):
    for _ in range(2):
        assert peaktag(*DETECT, "--plot", name, "air.cf32").offsets == BURSTS
    shutil.copy("air.cf32", name)
    refuses("not a picture", *DETECT, "--plot", name, "air.cf32")


def test_a_snapshot_replaces_no_recording(refuses):
    if "needs OpenGL" in peaktag("scope").err:
        pytest.skip("no OpenGL")
    os.symlink("air.cf32", "o.png")
    refuses("the recording itself", "scope", "-c", "radio.cfg", "--snapshot", "o.png", "air.cf32")


def test_a_recording_that_gives_the_reference_can_be_annotated(bench):
    sigmf(bench, bench.air.tobytes())
    bench.configure(entry='file = "a.sigmf-meta"; start = 5000; count = 128;')
    assert bench.detect("--annotate", recording="a.sigmf-meta").offsets == BURSTS


def test_a_waveform_replaces_no_recording_and_nothing_that_it_reads(bench, refuses):
    refuses("may be a recording", *BARKER, "-o", "air.cf32")
    refuses("itself", *BARKER, "-c", "radio.cfg", "-o", "radio.cfg")
    sigmf(bench, bench.air.tobytes())
    os.symlink("a.sigmf-data", "o.cf32")
    refuses("itself", "waveform", "--cut", "a.sigmf-meta", "count=128", "-o", "o.cf32")


@pytest.mark.parametrize("name", ["w.cf32", "w.npy"])
def test_a_waveform_replaces_its_own(bench, refuses, name):
    assert peaktag(*BARKER, "-o", name).status == 0
    shutil.copyfile(name, "copy" + name)  # which has no extended attributes
    assert peaktag(*BARKER, "-o", "copy" + name).status == 0
    assert peaktag(*BARKER, "length=11", "-o", name).status == 0
    assert os.path.getsize(name) % 128 == 11 * 8
    np.ones(100, np.complex64).tofile(name)
    refuses("may be a recording", *BARKER, "-o", name)


def test_a_waveform_without_its_attribute_says_how_to_replace_it(refuses):
    assert peaktag(*BARKER, "-o", "first.cf32").status == 0
    shutil.copyfile("first.cf32", "w.cf32")  # which drops extended attributes
    shorter = [*BARKER, "length=11", "-o", "w.cf32"]
    refuses("to replace it, remove it first", *shorter)
    os.remove("w.cf32")
    assert peaktag(*shorter).status == 0
    assert os.path.getsize("w.cf32") == 11 * 8
