"""Real recordings with known answers, where the folder that RECORDINGS names exists."""

import json
import subprocess
import sys

import pytest
from conftest import BUILD, RECORDINGS, needs_recordings, peaktag, require_backend

SHORT = ["glonass_nt1065", "lte_srs_cell150", "wifi_mcs2", "adsb_rs_a"]

# This packet has two paths. On whole lags they score 0.282 and 0.276, and at their own delays,
# which is how `pfa` compares them, 0.292 and 0.343.
STRONGER_PATH = {("wifi_mcs2", 17636): 17640}

pytestmark = needs_recordings


@pytest.mark.parametrize("backend", ["cpu", "cuda", "liquid"])
def test_the_known_peaks_are_found_and_no_others(backend):
    require_backend(backend)
    cases = SHORT if backend == "liquid" else []
    command = [sys.executable, RECORDINGS / "check", BUILD / "peaktag", "-s", f"backend={backend}"]
    done = subprocess.run([*command, *cases], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout


@pytest.mark.parametrize("backend", ["cpu", "cuda"])
def test_with_no_threshold_the_strong_peaks_are_found_and_few_others(backend):
    require_backend(backend)
    for path in RECORDINGS.glob("*.json"):
        known = json.loads(path.read_text())
        settings = ["-c", path.with_suffix(".cfg"), "-s", "pfa=1e-9", "-s", f"backend={backend}"]
        found = peaktag("detect", *settings, RECORDINGS / known["recording"]).events
        for peak in known["peaks"]:
            distances = [
                abs(e["offset"] - STRONGER_PATH.get((path.stem, peak["offset"]), peak["offset"]))
                for e in found
                if e["reference"] == peak["reference"]
            ]
            assert (
                min(distances, default=1e9) <= known["offset_tolerance"] or not peak["required"]
            ), path.stem
        assert len(found) <= len(known["peaks"]) + 6, path.stem
