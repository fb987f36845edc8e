"""Live radios, through SoapySDR itself and a driver that plays a file. And every file in conf/."""

import json
import os
import re
import signal
import subprocess

import numpy as np
import pytest
from conftest import BUILD, BURSTS, ROOT, peaktag

DRIVER = {**os.environ, "SOAPY_SDR_PLUGIN_PATH": str(BUILD / "soapy")}
pytestmark = pytest.mark.skipif(not (BUILD / "soapy").exists(), reason="no SoapySDR")


def on_air(folder, samples, arguments=""):
    (samples.astype(np.complex64).view(np.float32) * 8000).astype(np.int16).tofile(
        folder / "air.cs16"
    )
    return f"soapy:file={folder / 'air.cs16'},{arguments}"


def listen(settings, radio):
    """Presses Ctrl-C once the file has played."""
    command = [BUILD / "peaktag", "detect", "-c", settings, "-s", "radio.driver=playback", radio]
    with subprocess.Popen(
        command, env=DRIVER, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as child:
        log = "".join(iter(lambda: child.stderr.readline() or "played\n", "played\n"))
        child.send_signal(signal.SIGINT)
        log += child.stderr.read()
        events = [json.loads(line) for line in child.stdout]
    assert child.returncode == 0, log
    return events, log


@pytest.fixture
def tuned(bench):
    bench.configure(
        'radio = { driver = "playback"; frequency = 5800000000; gain = 12; antenna = "B"; };'
    )
    return bench


def test_ctrl_c_drains_and_closes_the_radio(tuned):
    events, log = listen(tuned.settings, on_air(tuned.folder, tuned.air))
    assert [event["offset"] for event in events] == BURSTS
    for words in ["tuned 5800000000", "gain 12", "antenna B", "closed", "3 peaks"]:
        assert words in log


@pytest.mark.parametrize(("clock", "lost"), [("clock=1", 1000), ("", 0)])
def test_an_overflow_is_a_gap_and_time_stamps_reach_the_events(tuned, clock, lost):
    events, _ = listen(tuned.settings, on_air(tuned.folder, tuned.air, f"overflow=3000,{clock}"))
    assert [event["offset"] for event in events] == [0, 3000 + lost, 4000 + lost, 18872 + lost]
    assert (events[1]["event"], events[1]["lost"]) == ("gap", lost)
    assert events[2].get("time_ns") == (7005000000 if clock else None)


def test_a_radio_that_fails_or_is_wrongly_set(tuned):
    def detect(*arguments):
        return peaktag("detect", "-c", tuned.settings, *arguments, env=DRIVER)

    radio = on_air(tuned.folder, tuned.air, "fail=1")
    failed = detect(radio)
    assert (failed.status, len(failed.out.splitlines())) == (1, 3)
    assert "the radio failed" in failed.err
    assert "runs at 1000" in detect("-s", "sample_rate=1000.4", radio).err
    assert "cannot give cu8" in detect("-s", "format=cu8", radio).err
    assert "cannot open the radio" in detect("soapy:").err


@pytest.mark.parametrize("path", sorted((ROOT / "conf").glob("*.cfg")), ids=lambda path: path.stem)
def test_each_ready_set_up_finds_its_signal(path, tmp_path):
    entry = re.search(r"\{ name.*?\}", path.read_text(), re.DOTALL)[0]
    one = re.sub(r'id = "\d+-\d+"', "id = 2", entry)
    words = [word.replace('"', "").replace(" ", "") for word in re.findall(r"\w+ = [^;]+", one)]
    peaktag("waveform", "-c", path, words[1].split("=")[1], *words[2:], "-o", tmp_path / "w.cf32")
    wanted = np.tile(
        np.fromfile(tmp_path / "w.cf32", np.complex64), 12 if "gps" in path.stem else 1
    )
    air = 0.1 * np.random.default_rng(1).standard_normal(2 * len(wanted) + 4000).view(complex)
    air[1000 : 1000 + len(wanted)] += 0.2 * wanted
    if "radio" in path.read_text():
        events, _ = listen(path, on_air(tmp_path, air))
    else:
        events = peaktag("detect", "-c", path, "-", input=air.astype(np.complex64).tobytes()).events
    assert max(events, key=lambda event: event["score"])["offset"] == 1000
