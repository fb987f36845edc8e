"""What the Python tests share: a way to run the command, and a recording with known bursts."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[1]
BUILD = ROOT / os.environ.get("BUILD", "build")
RECORDINGS = ROOT / (os.environ.get("RECORDINGS") or "recordings")
BURSTS = [0, 5000, 19872]
sys.path.insert(0, str(BUILD / "python"))

# Under nohup, the command would inherit an ignored SIGHUP. A handler is not inherited.
if signal.getsignal(signal.SIGHUP) == signal.SIG_IGN:
    signal.signal(signal.SIGHUP, lambda *_: None)

needs_recordings = pytest.mark.skipif(not (RECORDINGS / "check").exists(), reason="no recordings")


class Result:
    def __init__(self, done):
        self.status = done.returncode
        self.out = done.stdout.decode() if done.stdout is not None else ""
        self.err = done.stderr.decode()

    @property
    def events(self):
        assert self.status == 0, self.err
        return [json.loads(line) for line in self.out.splitlines()]

    @property
    def offsets(self):
        return [event["offset"] for event in self.events]

    def assert_refused(self, *words):
        assert self.status == 2, self.err
        assert self.out == ""
        assert len(self.err.splitlines()) == 1, self.err
        for word in words:
            assert word in self.err


def peaktag(*arguments, **options):
    options.setdefault("stdout", subprocess.PIPE)
    command = [BUILD / "peaktag", *map(str, arguments)]
    return Result(
        subprocess.run(command, stderr=subprocess.PIPE, timeout=300, check=False, **options)
    )


def require_backend(backend):
    """Skips the test if the back end cannot run here, unless it is a GPU under REQUIRE_GPU=1."""
    result = peaktag("info", "-s", f"backend={backend}")
    if result.status and not (backend == "cuda" and os.environ.get("REQUIRE_GPU") == "1"):
        assert "cannot run" in result.err
        pytest.skip(result.err)


class Bench:
    """A folder with sync.cf32, air.cf32 that holds it at BURSTS, and radio.cfg."""

    def __init__(self, folder):
        random = np.random.default_rng(1)
        self.folder = folder
        self.sync = np.exp(2j * np.pi * random.random(128)).astype(np.complex64)
        self.air = (0.05 * random.standard_normal(40000)).astype(np.float32).view(np.complex64)
        for offset in BURSTS:
            self.air[offset : offset + 128] += 0.5 * self.sync
        self.sync.tofile(folder / "sync.cf32")
        self.air.tofile(folder / "air.cf32")
        self.settings = folder / "radio.cfg"
        self.configure()

    def configure(
        self, more="", entry='name = "sync"; file = "sync.cf32";', rate="sample_rate = 1e6;"
    ):
        self.settings.write_text(
            f"{rate}\nthreshold = 0.5;\nreferences = ( {{ {entry} }} );\n{more}\n"
        )

    def detect(self, *arguments, recording="air.cf32", **options):
        source = recording if recording == "-" else self.folder / recording
        return peaktag("detect", "-c", self.settings, *arguments, source, **options)


@pytest.fixture
def bench(tmp_path):
    return Bench(tmp_path)


@pytest.fixture
def unsaid(bench):
    """The settings say neither the format nor the rate."""
    bench.configure(rate="")
    return bench
