"""Draws sweep.png from the output of `peaktag bench sweep`, for one or more back ends, on stdin."""

import csv
import sys
from pathlib import Path

import matplotlib.pyplot as plt

PANELS = {
    "one": ("length", "1 reference,\n1 frequency"),
    "length": ("length", "16 references,\n21 frequencies"),
    "references": ("references", "1,024 samples,\n21 frequencies"),
    "frequencies": ("frequencies", "16 references,\n1,024 samples"),
}

rows = list(csv.DictReader(sys.stdin))
figure, plots = plt.subplots(1, len(PANELS), figsize=(12, 3.4), sharey=True)
for plot, (axis, (column, title)) in zip(plots, PANELS.items(), strict=True):
    for backend in ("cuda", "cpu"):
        points = [row for row in rows if (row["axis"], row["backend"]) == (axis, backend)]
        rates = [float(row["G cells/s"]) for row in points]
        plot.loglog([int(row[column]) for row in points], rates, ".-", label=backend)
    plot.set(xlabel=column, title=title)
    plot.grid(alpha=0.3)
plots[0].set_ylabel("G cells a second")
plots[0].legend()
figure.savefig(Path(__file__).with_suffix(".png"), dpi=90, bbox_inches="tight")
