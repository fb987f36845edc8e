"""What make decides to build, with stand-ins for nvcc and nvidia-smi, and what it prints."""

import re
import shutil
import subprocess

import pytest
from conftest import ROOT

pytestmark = pytest.mark.skipif(not shutil.which("make"), reason="no make")

# As nvcc lists them, which is not in order.
CUDA_12 = [50, 52, 53, 60, 61, 62, 70, 72, 75, 80, 86, 87, 89, 90, 100, 101, 103, 120, 121]
CUDA_13 = [75, 80, 86, 87, 88, 89, 90, 100, 110, 103, 120, 121]
PASCAL_TO_BLACKWELL = CUDA_12[3:]

# It compiles only with GCC 10, which is the host's if `gcc-version` says so, or -ccbin names it.
NVCC = """
case "$*" in *-ccbin=g++-10*) gcc=10 ;; *) gcc=$(cat gcc-version) ;; esac
case "$*" in
--list-gpu-code) cat known ;;
*-dM*) echo "#define __GNUC__ $gcc" ;;
*) echo "$*" >> compiled; [ "$gcc" = 10 ] || { echo "parameter packs not expanded" >&2; exit 1; } ;;
esac
"""


class Host:
    """A machine with CUDA 12, a GCC that suits it and no card, until a test says otherwise."""

    def __init__(self, folder):
        self.folder = folder
        self.build = folder / "build"
        self.install("nvcc", NVCC)
        self.install("nvidia-smi", "echo 'No devices were found'; exit 6")
        self.set_gcc(10)
        self.set_known_cards(CUDA_12)

    def install(self, name, script):
        (self.folder / name).write_text(f"#!/bin/sh\ncd '{self.folder}'\n{script}\n")
        (self.folder / name).chmod(0o755)

    def set_gcc(self, version):
        (self.folder / "gcc-version").write_text(f"{version}\n")

    def set_known_cards(self, cards):
        (self.folder / "known").write_text("".join(f"sm_{card}\n" for card in cards))

    def set_cards(self, *capabilities):
        self.install("nvidia-smi", f"printf '%s\\n' {' '.join(capabilities)}")

    def count_compiles(self):
        log = self.folder / "compiled"
        return len(log.read_text().splitlines()) if log.exists() else 0

    def make(self, *arguments):
        done = subprocess.run(
            ["make", f"BUILD={self.build}", *arguments],
            cwd=ROOT,
            env={"PATH": f"{self.folder}:/usr/bin:/bin"},
            capture_output=True,
            text=True,
            check=False,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    def left_out(self, *arguments):
        """What `make` says at its end. It is given no products, so that it builds nothing."""
        return self.make("PRODUCTS=", *arguments)

    def architectures(self, *arguments):
        """Those that `make` would compile machine code for, and the one kept as PTX."""
        lines = self.make("--dry-run", *arguments).splitlines()
        (targets,) = {tuple(re.findall(r"code=(\w+)", line)) for line in lines if ".cu -o" in line}
        *machine, ptx = targets
        return [int(each.removeprefix("sm_")) for each in machine], ptx


@pytest.fixture
def host(tmp_path):
    return Host(tmp_path)


def test_an_nvcc_that_cannot_compile_is_left_out_with_the_cause_and_a_cure(host):
    host.set_gcc(11)
    commands = host.make("--dry-run")
    assert "libpeaktag.so" in commands
    assert ".cu " not in commands
    (said,) = (line for line in host.left_out().splitlines() if "cuda" in line)
    assert said.startswith(f"left out: the cuda back end ({host.folder}/nvcc cannot compile")
    log = host.build / "nvcc-trial/log"
    assert str(log) in said
    assert log.read_text() == "parameter packs not expanded\n"
    cure = said.split(" make ")[-1]
    assert "cuda" not in host.left_out(cure)
    assert "libpeaktag-cuda.so" in host.make("--dry-run", cure)


@pytest.mark.parametrize("before, after", [(10, 11), (11, 10)])
def test_nvcc_is_tried_once_for_each_host_compiler(host, before, after):
    for compiles, gcc in enumerate([before, after], start=1):
        host.set_gcc(gcc)
        for _ in range(2):
            assert ("cuda" in host.left_out()) == (gcc == 11)
            assert host.count_compiles() == compiles


def test_nvcc_is_not_tried_when_there_is_nothing_to_decide(host):
    host.set_gcc(11)
    assert "libpeaktag-cuda.so" in host.make("--dry-run", "CUDA=1")
    assert "CUDA=0" in host.left_out("CUDA=0")
    assert "test-debian13" in host.make("help")
    assert host.count_compiles() == 0


@pytest.mark.parametrize(
    "known, expected", [(CUDA_12, PASCAL_TO_BLACKWELL), (CUDA_13, sorted(CUDA_13))]
)
def test_with_no_card_it_compiles_for_all_from_pascal_on(host, known, expected):
    host.set_known_cards(known)
    assert host.architectures() == (expected, "compute_121")


def test_it_compiles_for_the_cards_that_are_present(host):
    host.set_cards("12.0", "8.6", "8.6")
    assert host.architectures() == ([86, 120], "compute_120")
    assert host.architectures("CUDA_ARCH=75 90") == ([75, 90], "compute_90")


def test_packages_are_for_every_card_whichever_is_present(host):
    host.set_cards("8.6")
    assert host.architectures("deb") == (PASCAL_TO_BLACKWELL, "compute_121")


def test_a_card_newer_than_nvcc_gets_ptx(host):
    host.set_known_cards([75, 80, 86])
    host.set_cards("12.0")
    assert host.architectures() == ([75, 80, 86], "compute_86")
    assert "card" not in host.left_out()


def test_a_card_that_nvcc_has_dropped_is_named(host):
    host.set_known_cards(CUDA_13)
    host.set_cards("6.1")
    assert re.search("left out: .* sm_61 .* use CUDA 12", host.left_out())


def test_commands_are_shown_only_with_v(host):
    target = f"{host.build}/obj/flowgraphs/find_bursts.c.o"
    arguments = ["--always-make", "CC=true", target]
    assert host.make(*arguments).split() == ["CC", target]
    assert f"-c flowgraphs/find_bursts.c -o {target}" in host.make("V=1", *arguments)
    assert host.make("--silent", *arguments) == ""
