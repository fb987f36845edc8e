"""A C program reads recordings through recording.h."""

import json
import shutil
import subprocess

import numpy as np
import pytest
from conftest import BUILD, BURSTS, ROOT
from recordings import encode, sigmf

pytestmark = pytest.mark.skipif(not shutil.which("cc"), reason="no compiler")


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    made = tmp_path_factory.mktemp("host") / "host"
    source = ROOT / "tests/tools/recording_host.c"
    link = [f"-L{BUILD}", f"-Wl,-rpath,{BUILD}", "-lpeaktag", "-o", made]
    strict = ["cc", "-std=c99", "-pedantic", "-Wall", "-Werror"]
    subprocess.run([*strict, f"-I{ROOT}/include", source, *link], check=True)
    return made


@pytest.fixture
def host(program, bench):
    def run(job, *names, **options):
        command = [program, job, bench.settings, *names]
        done = subprocess.run(
            command, cwd=bench.folder, capture_output=True, check=False, **options
        )
        lines = done.stdout.decode().splitlines()
        return (
            ([json.loads(line) for line in lines], done.stderr) if done.returncode == 0 else lines
        )

    return run


def test_samples_segments_and_events(bench, host):
    bench.configure(rate="")
    start, far = 10**18, 2**62
    captures = [
        {"sample_start": 0, "frequency": 433e6, "datetime": "2001-09-09T01:46:40Z"},
        {"sample_start": 1000, "datetime": "2001-09-09T01:46:40.001Z"},
        {"sample_start": 2000, "datetime": "2001-09-09T01:46:41Z"},
        {"sample_start": 9000, "global_index": far, "datetime": "2001-09-09T01:46:42Z"},
    ]
    sigmf(bench, encode(bench.air, "cf64_be"), "cf64_be", captures)
    (facts, *segments), samples = host("read", "a.sigmf-meta")
    assert (facts, samples) == (["cf32", 1e6, 1, 20000], bench.air.tobytes())
    assert segments == [
        [0, 1000, 0, 0, start, 433e6],
        [1000, 1000, 1000, 0, start + 10**6, 433e6],
        [2000, 7000, 2000, 1, start + 10**9, 433e6],
        [9000, 11000, far, 1, start + 2 * 10**9, 433e6],
    ]
    assert host("search", "a.sigmf-meta")[0][1:] == [
        [0, 0, start],
        [5000, 5000, start + 10**9 + 3_000_000],
        [19872, far + 10872, start + 2 * 10**9 + 10_872_000],
    ]


def test_several_files_are_channels(bench, host):
    (facts, _), samples = host("read", "air.cf32", "air.cf32")
    assert (facts, samples) == (["cf32", 1e6, 2, 20000], np.repeat(bench.air, 2).tobytes())


def test_a_pipe_with_part_of_a_sample_left_over(bench, host):
    bench.configure('format = "cf32";')
    data = bench.air.tobytes()
    (facts, warning), samples = host("read", "-", input=data + b"abc")
    assert (facts, samples) == (["cf32", 1e6, 1, 0], data)
    assert "stdin ends in part of a cf32 sample (3 bytes)" in warning
    assert host("search", "-", input=data)[0][1:] == [[n, n, -1] for n in BURSTS]


def test_a_refusal_has_its_code_and_cause(host):
    code, cause = host("read", "absent.cf32")
    assert json.loads(code) == {"error": -1}
    assert "absent.cf32 cannot be read" in cause
