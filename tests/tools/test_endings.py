"""However a run is stopped, it ends in order."""

import json
import signal
import subprocess

import pytest
from conftest import BUILD, BURSTS


def start(bench, *arguments, before=()):
    """A search of a pipe that stays open, once it has printed its first two peaks."""
    command = [*before, BUILD / "peaktag", "detect", "-c", bench.settings, "-s", "format=cf32"]
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    child = subprocess.Popen([*command, *arguments, "-"], bufsize=0, **pipes)
    child.stdin.write(bench.air.tobytes())
    assert [json.loads(child.stdout.readline())["offset"] for _ in range(2)] == BURSTS[:2]
    return child


@pytest.mark.parametrize("name", ["SIGHUP", "SIGINT", "SIGTERM", "SIGQUIT"])
def test_a_signal_ends_the_search_as_usual(bench, name):
    with start(bench) as child:
        child.send_signal(signal.Signals[name])
        assert child.wait(60) == 0
        assert b"searched in" in child.stderr.read()


def test_nohup_outlasts_a_hang_up(bench):
    with start(bench, before=["nohup"]) as child:
        child.send_signal(signal.SIGHUP)
        _, errors = child.communicate(bench.air.tobytes(), 60)
        assert b"6 peaks" in errors
