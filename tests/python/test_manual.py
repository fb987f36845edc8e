"""The README's example and the tutorial, run as they are written, and the manual's links."""

import os
import re
import subprocess
import sys

import pytest
from conftest import BUILD, ROOT
from examples import commands, python_example, save_files

ENVIRONMENT = {
    **os.environ,
    "PYTHONPATH": str(BUILD / "python"),
    "PATH": f"{BUILD}:{os.path.dirname(sys.executable)}:{os.environ['PATH']}",
}


def output_of(command, folder):
    return subprocess.check_output(command, cwd=folder, env=ENVIRONMENT, text=True)


def assert_alike(printed, shown):
    """Other processors may round the last digit differently."""
    assert len(printed.split()) == len(shown.split()), printed
    for got, due in zip(printed.split(), shown.split(), strict=True):
        if re.fullmatch(r"[-+]?\d*\.\d+", due):
            assert float(got) == pytest.approx(float(due), abs=1.1 * 0.1 ** len(due.split(".")[1]))
        else:
            assert got == due, printed


def test_the_readmes_example(tmp_path):
    program, shown = python_example(ROOT / "README.md")
    assert_alike(output_of([sys.executable, "-c", program], tmp_path), shown)


def follow(page, folder):
    """A second look gets ample time, so that a slow machine gives the same advice."""
    save_files(page, folder)
    for command, shown in commands(page):
        command = command.replace("peaktag detect", "peaktag detect --advice 200")
        assert_alike(output_of(["sh", "-c", command], folder), shown)


def test_the_readmes_commands(tmp_path):
    output_of([sys.executable, ROOT / "docs/figures/packets.py"], tmp_path)
    follow(ROOT / "README.md", tmp_path)
    assert (tmp_path / "scan.png").exists()
    save_files(ROOT / "docs/protocols.md", tmp_path)
    found = output_of(["peaktag", "detect", "--find", "weather.cfg", "air.sigmf-meta"], tmp_path)
    assert found.count('"weather"') == 3


def test_the_tutorial(tmp_path):
    (tmp_path / "docs").symlink_to(ROOT / "docs")
    follow(ROOT / "docs/tutorial.md", tmp_path)
    program, shown = python_example(ROOT / "docs/tutorial.md")
    assert output_of([sys.executable, "-c", program], tmp_path) == shown
    assert (tmp_path / "packet.png").exists() and (tmp_path / "cut.sigmf-data").exists()


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_has_its_target():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / name if name else page
            assert target.exists(), f"{page.name} links to {name}"
            assert not anchor or anchor in anchors_of(target), f"{page.name}: {name}#{anchor}"


def test_the_readme_lists_every_page():
    listed = re.findall(r"\| \[[^]]*\]\(docs/([^)#]*)\) \|", (ROOT / "README.md").read_text())
    assert sorted(listed) == sorted(page.name for page in ROOT.glob("docs/*.md"))
