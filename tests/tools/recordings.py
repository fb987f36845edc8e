"""Writes recordings in several forms."""

import json
import struct

import numpy as np
import pytest
from conftest import BURSTS


def encode(samples, name):
    """As a SigMF datatype, or ci24."""
    values = (samples.view(np.float32) if name[0] == "c" else samples.real).astype(float)
    bits = int(name[2:].split("_")[0])
    if name[1] != "f":
        values = np.floor((values + (name[1] == "u")) * 2 ** (bits - 1))
    if bits == 24:
        return values.astype("<i4").view(np.uint8).reshape(-1, 4)[:, :3].tobytes()
    return values.astype(f"{'>' if name.endswith('be') else '<'}{name[1]}{bits // 8}").tobytes()


def sigmf(bench, data, datatype="cf32_le", captures=(), **more):
    fields = {"datatype": datatype, "sample_rate": 1e6, "version": "1.0.0", **more}

    def core(named):
        return {f"core:{key}": value for key, value in named.items()}

    meta = {
        "global": core(fields),
        "captures": [core(each) for each in captures],
        "annotations": [],
    }
    (bench.folder / "a.sigmf-meta").write_text(json.dumps(meta))
    (bench.folder / "a.sigmf-data").write_bytes(data)


def chunk(name, body, length=None):
    return (
        name
        + struct.pack("<I", len(body) if length is None else length)
        + body
        + b"\0" * (len(body) % 2)
    )


def wav(bench, chunks, bits=16, coding=1, extensible=False, riff=b"RIFF", before=b"", channels=2):
    align = channels * bits // 8
    form = struct.pack(
        "<HHIIHH", 0xFFFE if extensible else coding, channels, 10**6, 10**6 * align, align, bits
    )
    form += struct.pack("<HHIH14x", 22, bits, 3, coding) if extensible else b""
    (bench.folder / "a.WAV").write_bytes(
        chunk(riff, b"WAVE" + before + chunk(b"fmt ", form) + chunks)
    )


def assert_found(bench, recording):
    events = bench.detect(recording=recording).events
    assert [event["offset"] for event in events] == BURSTS
    assert events[1]["gain"] == pytest.approx(0.5, abs=0.02)
