"""Checks that includes run one way: down the layers, and in no circle among modules."""

import graphlib
import re
import sys
from pathlib import Path

INCLUDE = ["include/peaktag", "include/backend", "include/rules"]
CORE = [
    "settings",
    "runtime",
    "input",
    "bank",
    "detect",
    "symbols",
    "confirm",
    "search",
    "subband",
    "live",
    "stream",
    "api",
    "recording",
    "scan",
]
KERNELS = [
    "device",
    "runtime",
    "input",
    "measure",
    "screen",
    "partitioned",
    "methods",
    "channels",
    "view",
    "cross",
    "confirm",
]
FILES = ["formats", "readers"]
HOST = ["host_dsp", "host_dsp/math", "host_dsp/fft", "host_dsp/waveforms", "host_dsp/common"]
PEAKS = ["peaks", "peaks/fit", "peaks/decide"]

# In each stack, a folder may include from itself and from those before it.
STACKS = [
    [*INCLUDE, *HOST, *PEAKS, *FILES, "plugin", *(f"plugin/{name}" for name in CORE)],
    [*INCLUDE, *HOST, "host_dsp/cpu"],
    [*INCLUDE, *HOST, "host_dsp/liquid"],
    [*INCLUDE, *PEAKS, *(f"kernels/{name}" for name in KERNELS), "kernels", "kernels/baselines"],
    ["include/peaktag", "plugin/gnuradio"],
    ["include/peaktag", "formats", "tools"],
]
EXCEPTIONS = {("tools/bench/rows.h", "include/backend/baselines.h")}
MOST_LOOSE = 8


def layer_of(path: Path) -> str:
    return "tools" if path.parts[0] == "tools" else str(path.parent)


def includes_of(path: Path) -> list[Path]:
    names = re.findall(r'^#include "(.*)"', path.read_text(), re.MULTILINE)
    places = [folder / name for name in names for folder in (Path(), Path("include"), path.parent)]
    return [place for place in places if place.exists()]


def may_include(upper: str, lower: str) -> bool:
    return any(upper in stack and lower in stack[: stack.index(upper) + 1] for stack in STACKS)


def faults_of(files: list[Path]) -> list[str]:
    faults = []
    modules: dict[Path, set[Path]] = {}
    for file in files:
        module = file.with_suffix("")
        for included in includes_of(file):
            excepted = (str(file), str(included)) in EXCEPTIONS
            if not excepted and not may_include(layer_of(file), layer_of(included)):
                faults.append(f"{file} may not include {included}")
            modules.setdefault(module, set()).update({included.with_suffix("")} - {module})
    try:
        graphlib.TopologicalSorter(modules).prepare()
    except graphlib.CycleError as circle:
        faults.append("a circle: " + " <- ".join(map(str, circle.args[1])))
    for top in ("plugin", "peaks", "kernels", "host_dsp"):
        if sum(path.is_file() for path in Path(top).iterdir()) > MOST_LOOSE:
            faults.append(f"{top}/ has over {MOST_LOOSE} loose files; group them by topic")
    return faults


if __name__ == "__main__":
    sys.exit("\n".join(faults_of([Path(name) for name in sys.argv[1:]])) or 0)
