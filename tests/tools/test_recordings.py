"""Real recordings with known answers, where the folder that RECORDINGS names exists."""

import os
import subprocess
import sys

import pytest
from conftest import BUILD, ROOT, require_backend

RECORDINGS = ROOT / os.environ.get("RECORDINGS", "recordings")
SHORT = ["glonass_nt1065", "lte_srs_cell150", "wifi_mcs2", "adsb_rs_a"]

pytestmark = pytest.mark.skipif(not (RECORDINGS / "check").exists(), reason="no recordings")


@pytest.mark.parametrize("backend", ["cpu", "cuda", "liquid"])
def test_the_known_peaks_are_found_and_no_others(backend):
    require_backend(backend)
    raw = [path.stem for path in RECORDINGS.glob("*.json") if not path.with_suffix(".wav").exists()]
    cases = SHORT if backend == "liquid" else raw
    command = [sys.executable, RECORDINGS / "check", BUILD / "peaktag", "-s", f"backend={backend}"]
    done = subprocess.run([*command, *cases], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout
