"""Metadata that a release's `detect -c air.cfg --annotate` wrote still opens, and is built upon."""

import json
import re
import shutil
from pathlib import Path

import pytest
from conftest import peaktag

RELEASES = sorted(Path(__file__).parent.glob("*/annotations"))
pytestmark = [
    pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.parent.name),
    # What was made beside a raw file, and a SigMF recording that had an annotation of its own.
    pytest.mark.parametrize(
        ("name", "offsets"), [("air", [100, 600]), ("capture", [5100, 5600])], ids=["raw", "sigmf"]
    ),
]


@pytest.fixture
def metadata(release, name, tmp_path):
    shutil.copytree(release, tmp_path, dirs_exist_ok=True)
    shutil.copy(release / "air.ci8", tmp_path / "capture.sigmf-data")
    return tmp_path / f"{name}.sigmf-meta"


def detect(metadata, *arguments):
    return peaktag("detect", "-c", metadata.parent / "air.cfg", *arguments, metadata)


def test_the_peaks_are_where_it_marked_them(metadata, offsets):
    marks = json.loads(metadata.read_text())["annotations"]
    assert [mark["core:sample_start"] for mark in marks if mark["core:label"] == "sync"] == offsets
    assert detect(metadata).offsets == offsets


def test_annotating_again_adds_and_loses_nothing(metadata, offsets):
    """Each mark gets this build's estimate of its carrier, whose deviation here is 170 Hz, and the
    reference's own band about it."""
    carrier = re.compile(r"carrier ([-+]\d+) Hz")
    released = metadata.read_text()
    assert detect(metadata, "--annotate").offsets == offsets
    again = metadata.read_text()
    before, after = (json.loads(carrier.sub("", text)) for text in (released, again))
    edges = "core:freq_lower_edge", "core:freq_upper_edge"
    for was, mark in zip(before["annotations"], after["annotations"], strict=True):
        if mark["core:label"] == "sync":
            (first, last), (lower, upper) = (map(each.pop, edges) for each in (was, mark))
            assert first < lower < (first + last) / 2 < upper < last
    assert after == before
    old, new = ([int(hertz) for hertz in carrier.findall(text)] for text in (released, again))
    assert new == pytest.approx(old, abs=10)


def test_another_references_marks_join_them(metadata, offsets):
    released = json.loads(metadata.read_text())["annotations"]
    other = 'references=({ name = "other"; waveform = "barker"; symbol_rate = 250e3; })'
    assert detect(metadata, "--annotate", "-s", other).offsets == offsets
    marks = json.loads(metadata.read_text())["annotations"]
    assert [mark for mark in marks if mark["core:label"] != "other"] == released
    assert [mark["core:sample_start"] for mark in marks if mark["core:label"] == "other"] == offsets
