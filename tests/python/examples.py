"""Reads the examples out of the manual."""

import re
import textwrap


def blocks(page):
    """Each run of indented lines, without the indent."""
    runs = re.findall(r"(?<=\n\n)(?: {4}.*\n|\n(?= {4}))+", page.read_text())
    return [textwrap.dedent(run) for run in runs]


def commands(page):
    """Each that follows a prompt, with the output that is shown."""
    shown = [block for block in blocks(page) if block.startswith("$ ")]
    steps = [step for block in shown for step in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]]
    return [step.partition("\n")[::2] for step in steps]


def save_files(page, folder):
    """Each block whose first line names it as a settings file."""
    for block in blocks(page):
        if name := re.match(r"# (\S+\.cfg)\n", block):
            (folder / name[1]).write_text(block)


def python_example(page):
    """The first program on a page, and the output that follows it."""
    found = blocks(page)
    place = next(i for i, block in enumerate(found) if block.startswith("import "))
    return found[place], found[place + 1]
