"""Recordings that a release's `detect --bursts` cut from annotations/air.ci8 still open whole. In
`cut` the two bursts overlap, and `none` had no peaks."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from conftest import peaktag

RELEASES = sorted(Path(__file__).parent.glob("*/bursts"))
pytestmark = pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.parent.name)


def detect(release, *arguments):
    return peaktag("detect", "-c", release.parent / "annotations/air.cfg", *arguments)


def test_every_sample_and_offset_is_read(release, tmp_path):
    events = detect(release, release / "cut.sigmf-meta").events
    assert [event["offset"] for event in events if event["event"] == "peak"] == [100, 600, 600]
    whole = tmp_path / "whole.cf32"
    assert peaktag("waveform", "--cut", release / "cut.sigmf-meta", "-o", whole).status == 0
    stored = np.fromfile(release / "cut.sigmf-data", "c8")
    assert np.fromfile(whole, "c8") == pytest.approx(stored, abs=1e-6)
    assert detect(release, release / "none.sigmf-meta").events == []


@pytest.mark.parametrize("name", ["cut", "none"])
def test_the_same_command_replaces_them(release, name, tmp_path):
    shutil.copytree(release, tmp_path, dirs_exist_ok=True)
    path = tmp_path / f"{name}.sigmf-meta"
    cut = ["-s", "burst.before=8", "-s", "burst.length=600", "--bursts", path]
    assert detect(release, *cut, release.parent / "annotations/air.ci8").offsets == [100, 600]
    new, old = (json.loads(each.read_text()) for each in [path, release / "cut.sigmf-meta"])
    assert new["global"]["core:extensions"][0].pop("version") == "0.3.0"
    del old["global"]["core:extensions"][0]["version"]
    assert (new["global"], new["captures"]) == (old["global"], old["captures"])
    for was, mark in zip(old["annotations"], new["annotations"], strict=True):
        assert list(mark) == [*was, "peaktag:errors", "peaktag:inverted"]
