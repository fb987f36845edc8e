"""Searches recordings by the command, which has their readers."""

import json
import subprocess
import tempfile
import warnings
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from . import _abi, _events
from ._request import Request


def _run(arguments: Sequence[str]) -> str:
    done = subprocess.run([_abi.COMMAND, *arguments], capture_output=True, check=False)
    lines = done.stderr.decode(errors="replace").splitlines()
    said = [line.removeprefix("peaktag: ") for line in lines]
    if done.returncode != 0:
        causes = [line for line in said if not line.startswith(("warning: ", "using the "))]
        kind = _abi.SettingsError if done.returncode == 2 else _abi.BackendError
        raise kind("; ".join(causes) or f"the search ended with status {done.returncode}")
    for line in said:
        if line.startswith("warning: "):
            warnings.warn(line.removeprefix("warning: "), RuntimeWarning, stacklevel=4)
    return done.stdout.decode()


def search(paths: Sequence[str], request: Request) -> _events.Events:
    has_bursts = bool(request.setting("burst.length"))
    with tempfile.TemporaryDirectory() as folder:
        entries = []
        for number, (name, samples) in enumerate(request.arrays.items()):
            entries.append({"name": name, "file": f"{folder}/{number}.npy"})
            np.save(entries[-1]["file"], samples)
        if entries:
            request = replace(request, entries=tuple(entries))
        options = [f"--set={each}" for each in request.overrides]
        options += [f"--config={request.conf}"] if request.conf else []
        options += [f"--bursts={folder}/bursts.sigmf-meta"] if has_bursts else []
        lines = _run(["detect", "--print=jsonl", *options, "--", *paths]).splitlines()
        rows = [json.loads(line) for line in lines]
        if has_bursts:
            samples = np.fromfile(Path(folder, "bursts.sigmf-data"), np.complex64)
            ends = np.cumsum([row.get("burst_length", 0) for row in rows], dtype=int)
            for row, burst in zip(rows, np.split(samples, ends), strict=False):
                row["burst"] = burst
    return _events.from_json(rows, has_bursts)
