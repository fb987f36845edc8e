"""WAV files, in their codings and layouts."""

import json
import struct

import numpy as np
import pytest
from conftest import BURSTS
from recordings import assert_found, chunk, encode, wav


@pytest.mark.parametrize("extensible", [False, True])
@pytest.mark.parametrize("kind", ["cu8", "ci16", "ci24", "ci32", "cf32", "cf64"])
def test_every_wav_coding(unsaid, kind, extensible):
    wav(
        unsaid,
        chunk(b"data", encode(unsaid.air, kind)),
        int(kind[2:]),
        3 if "f" in kind else 1,
        extensible,
    )
    assert_found(unsaid, "a.WAV")


@pytest.mark.parametrize("count", [2, 4, 6])
@pytest.mark.parametrize("setting", ["channels={}", "format=ri16"])
def test_a_wav_of_real_channels(unsaid, count, setting):
    sound = np.stack([np.roll(unsaid.air, -n) for n in range(count)], 1)[:19000]
    wav(unsaid, chunk(b"data", encode(sound.ravel(), "ri16")), channels=count)
    result = unsaid.detect("-sthreshold=0.3", "-s", setting.format(count), recording="a.WAV")
    found = sorted((event["channel"], event["offset"]) for event in result.events)
    assert found == [(0, 0)] + [(n, 5000 - n) for n in range(count)]
    assert "warning" not in result.err


@pytest.mark.parametrize("setting", ["channels=4", "format=ri16"])
def test_several_wavs_of_real_channels(unsaid, setting):
    wav(unsaid, chunk(b"data", encode(np.stack([0 * unsaid.air, unsaid.air], 1).ravel(), "ri16")))
    result = unsaid.detect(
        "-sthreshold=0.3", "-s", setting, unsaid.folder / "a.WAV", recording="a.WAV"
    )
    assert [(e["offset"], e["channel"]) for e in result.events] == [
        (n, c) for n in BURSTS for c in (1, 3)
    ]


def test_a_wav_of_two_complex_channels(unsaid):
    both = np.stack([0 * unsaid.air, unsaid.air], 1).ravel()
    wav(unsaid, chunk(b"data", encode(both, "ci16")), channels=4)
    events = unsaid.detect("-schannels=2", recording="a.WAV").events
    assert [(event["channel"], event["offset"]) for event in events] == [(1, n) for n in BURSTS]


@pytest.mark.parametrize("form", ["extras", "rf64", "kiwi", "zero", "unknown", "too long"])
def test_wav_layouts(unsaid, form):
    data, tail = encode(unsaid.air, "ci16"), chunk(b"LIST", b"\x7f" * 801)
    if form == "extras":
        wav(
            unsaid,
            chunk(b"auxi", bytes(164)) + chunk(b"data", data) + tail,
            before=chunk(b"JUNK", b"odd"),
        )
    elif form == "rf64":
        sizes = chunk(b"ds64", struct.pack("<QQQI", 0, len(data), 0, 0))
        wav(unsaid, chunk(b"data", data, 2**32 - 1) + tail, riff=b"RF64", before=sizes)
    elif form == "kiwi":
        wav(
            unsaid,
            b"".join(
                chunk(b"kiwi", bytes(10)) + chunk(b"data", data[n : n + 2048])
                for n in range(0, len(data), 2048)
            ),
        )
    else:
        wav(
            unsaid, chunk(b"data", data, {"zero": 0, "unknown": 2**32 - 1, "too long": 10**6}[form])
        )
    result = unsaid.detect(recording="a.WAV")
    assert result.offsets == BURSTS
    assert "in 20000 samples" in result.err
    assert ("sooner than its header" in result.err) == (form == "too long")


def test_a_wav_length_that_has_wrapped(unsaid):
    data = encode(unsaid.air, "ci16")
    wav(unsaid, chunk(b"data", b"", len(data)))
    with open(unsaid.folder / "a.WAV", "r+b") as file:
        file.seek(2**32, 2)
        file.write(data + chunk(b"LIST", bytes(40)))
    assert unsaid.detect("--start", 2**30, recording="a.WAV").offsets == [2**30 + n for n in BURSTS]


@pytest.mark.parametrize(
    "auxi",
    [
        struct.pack("<32xI128x", 433920000),
        '<?xml?><D RadioCenterFreq="433920000"/>'.encode("utf-16-le"),
    ],
)
def test_auxi_gives_annotations_their_frequency(unsaid, auxi):
    wav(unsaid, chunk(b"auxi", auxi) + chunk(b"data", encode(unsaid.air, "ci16")))
    assert unsaid.detect("--annotate", recording="a.WAV").offsets == BURSTS
    meta = json.loads((unsaid.folder / "a.sigmf-meta").read_text())
    assert meta["annotations"][0]["core:freq_lower_edge"] == pytest.approx(433.47e6, abs=0.03e6)
    assert_found(unsaid, "a.sigmf-meta")
