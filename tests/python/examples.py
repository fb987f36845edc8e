"""Reads the examples out of the manual."""

import re
import textwrap


def blocks(page):
    """Each run of indented lines, without the indent."""
    runs = re.findall(r"(?<=\n\n)(?: {4}.*\n|\n(?= {4}))+", page.read_text())
    return [textwrap.dedent(run) for run in runs]


def python_example(page):
    """The first program on a page, and the output that follows it."""
    found = blocks(page)
    place = next(i for i, block in enumerate(found) if block.startswith("import "))
    return found[place], found[place + 1]
