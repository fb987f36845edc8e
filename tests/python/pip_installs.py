"""Each way to install with pip, in a fresh venv. `make test-wheel` runs this."""

import os
import shutil
import subprocess
import sys

import pytest
from conftest import BUILD, ROOT
from examples import python_example

SYSTEM = ("libliquid", "libvolk", "libfftw3f", "libconfig", "libjansson", "libcairo")


@pytest.mark.parametrize("source", ["checkout", "editable", "git", "wheel"])
def test_it_runs_the_readmes_example_and_the_command(source, tmp_path):
    def run(*command):
        unwanted = ("PYTHONPATH", "MAKEFLAGS", "MAKELEVEL", "BUILD", "CUDA_ARCH")
        environment = {key: value for key, value in os.environ.items() if key not in unwanted}
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)

    if source == "editable":  # of a copy, as it leaves the library in the checkout
        shutil.copytree(ROOT, tmp_path / "copy", ignore=shutil.ignore_patterns(".*", "build*"))
    wanted = {"checkout": [ROOT], "editable": ["-e", "./copy"], "git": [f"git+file://{ROOT}"]}
    run(sys.executable, "-m", "venv", "venv")
    run("venv/bin/pip", "install", *wanted.get(source, (BUILD / "wheel").glob("*.whl")))
    program, output = python_example(ROOT / "README.md")
    assert run("venv/bin/python", "-c", program) == output
    assert "gps-ca" in run("venv/bin/peaktag", "waveform")
    run("venv/bin/python", ROOT / "docs/figures/packets.py")
    assert run("venv/bin/peaktag", "scan", "air.sigmf-meta").count("protocol") == 3
    assert run("venv/bin/peaktag", "detect", "--find", "dmr", "air.sigmf-meta").count("dmr") == 5
    (command,) = tmp_path.glob("**/peaktag/native/peaktag")
    assert command.is_relative_to(tmp_path / ("copy" if source == "editable" else "venv"))
    needed = [line for line in run("ldd", command).splitlines() if line.strip().startswith(SYSTEM)]
    assert len(needed) == len(SYSTEM)
    assert all((str(tmp_path) in line) == (source == "wheel") for line in needed), needed
