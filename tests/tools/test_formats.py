"""Raw files and instruments' own formats, and what holds for every form of recording."""

import json
import struct
import zlib

import numpy as np
import pytest
from conftest import BURSTS
from recordings import assert_found, chunk, encode, sigmf, wav


def wv(samples, head="{TYPE: SMU-WV,0}{CLOCK: 1e6}", tag="WAVEFORM", tail=""):
    data = encode(samples, "ci16")
    return f"{head}{{{tag}-{len(data) + 1}:#".encode() + data + b"}" + tail.encode()


@pytest.mark.parametrize(
    "tags",
    [
        {},
        {"head": "{TYPE:SMU-WV}", "tail": "{CLOCK:1000000.0}"},
        {"head": "{COMMENT: a-1: #2}\r\n{CLOCK:1e6}\r\n{TYPE:SMU-WV}\r\n"},
        {"head": "{TYPE:SMU-WV}{CLOCK:1e6}{CONTROL LIST WIDTH4-11:#}{CLOCK:5}}"},
        {"head": f"{{TYPE:SMU-WV}}{{MARKER LIST 1: {'0:1;' * 2000}}}{{CLOCK:1e6}}"},
        {"head": f"{{TYPE:SMU-WV}}{{CLOCK:1e6}}{{EMPTYTAG-16001: #{' ' * 16000}}}"},
    ],
    ids=range(6),
)
def test_a_signal_generators_waveform(unsaid, tags):
    (unsaid.folder / "a.wv").write_bytes(wv(unsaid.air, **tags))
    assert_found(unsaid, "a.wv")
    assert "20000 samples (0.02 s)" in unsaid.detect("--annotate", recording="a.wv").err
    assert_found(unsaid, "a.sigmf-meta")


def test_a_signal_generators_waveform_is_resampled_as_a_reference(bench):
    doubled = np.fft.ifft(np.insert(np.fft.fft(bench.sync), 64, np.zeros(128))) / 2
    (bench.folder / "r.wv").write_bytes(wv(doubled.astype("c8"), "{TYPE:SMU-WV}{CLOCK:2e6}"))
    bench.configure(entry='file = "r.wv";')
    assert bench.detect().offsets == BURSTS


@pytest.mark.parametrize(
    ("tags", "words"),
    [
        ({"tag": "WWAVEFORM"}, "encrypted"),
        ({"head": "{TYPE: SMU-MWV,0}"}, "multi-segment"),
        ({"head": "{TYPE: SMU-DL,0}"}, "TYPE SMU-DL"),
        ({"head": "{TYPE: SMU-WV}{CLOCK: fast}"}, "CLOCK"),
        ({"tag": "DATA"}, "no WAVEFORM"),
    ],
)
def test_a_waveform_that_cannot_be_read(bench, tags, words):
    (bench.folder / "a.wv").write_bytes(wv(bench.air, **tags))
    bench.detect("-sformat=ci16", recording="a.wv").assert_refused("a.wv", words)


def test_a_waveform_that_is_cut_short_or_piped(bench):
    (bench.folder / "a.wv").write_bytes(wv(bench.air)[:40000])
    result = bench.detect(recording="a.wv")
    assert (result.offsets, "sooner than its header" in result.err) == (BURSTS[:2], True)
    piped = bench.detect("-sformat=ci16", "-sbackend=cpu", recording="-", input=wv(bench.air))
    piped.assert_refused(".wv")


ENDINGS = {
    "cf32": "cf32 FC32 cfile complex cf32_le",
    "cf64": "cf64 fc64",
    "ci32": "cs32 sc32 ci32",
    "ci16": "cs16 Ci16 sc16 C16 complex32s",
    "ci16_be": "ci16_be",
    "cu16": "cu16 complex32u",
    "ci8": "cs8 ci8 c8 complex16s",
    "cu8": "CU8 uc8 complex16u",
}


@pytest.mark.parametrize(
    ("kind", "ending"), [(kind, each) for kind, words in ENDINGS.items() for each in words.split()]
)
def test_raw_files_by_their_endings(bench, kind, ending):
    for name, samples in [("a", bench.air), ("r", bench.sync / 2)]:
        (bench.folder / f"{name}.{ending}").write_bytes(encode(samples, kind))
    assert_found(bench, f"a.{ending}")
    bench.configure(entry=f'file = "r.{ending}";')
    assert bench.detect().offsets == BURSTS


def test_a_gqrx_name_gives_the_rate(unsaid):
    unsaid.air.tofile(unsaid.folder / "gqrx_20240131_120000_433920000_2000000_fc.raw")
    assert (
        "(0.01 s)" in unsaid.detect(recording="gqrx_20240131_120000_433920000_2000000_fc.raw").err
    )


@pytest.mark.parametrize(
    ("name", "rate", "frequency"),
    [
        ("g001_433.92M_250k.cu8", 250e3, 433.92e6),
        ("433.92M_250k.cu8", 250e3, 433.92e6),
        ("01_433.92M_250k.cu8", 250e3, 433.92e6),
        ("button_2_868M_1000k.cu8", 1e6, 868e6),
        ("door_12_868.3MHz_1.024Msps.cu8", 1.024e6, 868.3e6),
        ("door_868.3MHz_1.024Msps.cu8", 1.024e6, 868.3e6),
        ("RTL-SDR-20240131_120000-433_92MHz-2_5MSps-1MHz.complex16u", 2.5e6, 433.92e6),
        ("20240131-120000_48ksps.cu8", 48e3, None),
    ],
)
def test_a_name_gives_the_rate_and_the_frequency(unsaid, name, rate, frequency):
    (unsaid.folder / name).write_bytes(encode(unsaid.air, "cu8"))
    assert unsaid.detect("--annotate", recording=name).offsets == BURSTS
    meta = json.loads((unsaid.folder / name).with_suffix(".sigmf-meta").read_text())
    assert meta["global"]["core:sample_rate"] == pytest.approx(rate)
    assert meta["captures"][0].get("core:frequency") == pytest.approx(frequency)


@pytest.mark.parametrize("name", ["first_100k.cf32", "a_2_4Msps.cf32", "a_2,4Msps.cf32"])
def test_a_doubtful_name_gives_no_rate(unsaid, name):
    unsaid.air.tofile(unsaid.folder / name)
    unsaid.detect(recording=name).assert_refused("sample_rate")


def test_a_loose_name_gives_way_to_the_settings(bench):
    for name, samples in [("a_433M_250k.c8", bench.air), ("r_433M_250k.c8", bench.sync / 2)]:
        (bench.folder / name).write_bytes(encode(samples, "cu8"))
    bench.configure('format = "cu8";', entry='file = "r_433M_250k.c8"; format = "cu8";')
    result = bench.detect(recording="a_433M_250k.c8")
    assert result.offsets == BURSTS
    for words in ["format = ci8, but is read as cu8", "250000, but is read as 1000000", "(0.02 s)"]:
        assert words in result.err


@pytest.mark.parametrize("name", ["a.WAV", "a.sigmf-meta"])
def test_a_rate_on_the_command_line_overrides_a_header(unsaid, name):
    air = (unsaid.air * np.exp(2j * np.pi * 1e-3 * np.arange(20000))).astype(np.complex64)
    sigmf(unsaid, air.tobytes())
    wav(unsaid, chunk(b"data", encode(air, "ci16")))
    result = unsaid.detect("-s", "sample_rate=2e6", recording=name)
    assert result.events[1]["frequency"] == pytest.approx(2000, abs=250)
    assert "sample_rate = 1000000, but is read as 2000000" in result.err
    assert "warning" not in unsaid.detect("-s", "sample_rate=1e6", recording=name).err


def sdriq(samples, bits=16, stamp=10**12):
    header = struct.pack("<IQQII", 10**6, 5_800_000_000, stamp, bits, 0)
    values = np.floor(samples.view(np.float32) * 2 ** (bits - 1))
    data = values.astype("<i2" if bits == 16 else "<i4").tobytes()
    return header + struct.pack("<I", zlib.crc32(header)) + data


@pytest.mark.parametrize(
    ("name", "bits", "stamp"), [("a.sdriq", 16, 10**9), ("a.sdriq", 24, 10**12), ("a", 24, 10**9)]
)
def test_sdrangel(unsaid, name, bits, stamp):
    (unsaid.folder / name).write_bytes(sdriq(unsaid.air, bits, stamp))
    assert_found(unsaid, name)
    assert unsaid.detect("--annotate", recording=name).events[1]["time_ns"] == 10**18 + 5_000_000
    meta = json.loads((unsaid.folder / "a.sigmf-meta").read_text())
    assert meta["captures"][0]["core:frequency"] == 5.8e9
    assert unsaid.detect(recording="a.sigmf-meta").offsets == BURSTS


def test_sdrangel_with_a_bad_header_or_in_a_pipe(bench):
    bench.configure('backend = "liquid";')
    good = sdriq(bench.air)
    bench.detect("-s", "format=ci16", recording="-", input=good).assert_refused("SDRangel")
    (bench.folder / "a.sdriq").write_bytes(good[:28] + bytes(4) + good[32:])
    result = bench.detect(recording="a.sdriq")
    assert result.offsets == BURSTS
    assert "checksum" in result.err
    (bench.folder / "a.sdriq").write_bytes(good[32:])
    bench.detect(recording="a.sdriq").assert_refused("lacks SDRangel's header")


def test_references_as_sigmf_and_wav(bench):
    sigmf(bench, encode(bench.sync / 2, "cf64_be"), "cf64_be")
    wav(bench, chunk(b"data", encode(bench.sync / 2, "ci24")), 24)
    for name in ["a.sigmf-meta", "a.WAV"]:
        bench.configure(entry=f'file = "{name}";')
        assert bench.detect().offsets == BURSTS


def test_disagreements_name_both_and_nothing_is_guessed(bench):
    sigmf(bench, bench.air.tobytes())
    bench.configure(rate="sample_rate = 2e6;")
    bench.detect(recording="a.sigmf-meta").assert_refused("1000000", "2000000", "-s sample_rate")
    bench.detect("-s", "format=ci16").assert_refused("cf32", "ci16")
    bench.air.tofile(bench.folder / "a.bin")
    bench.detect(recording="a.bin").assert_refused("a.bin", "format=")
    bench.detect(recording="-", input=b"").assert_refused("stdin", "format=")
    assert bench.detect("-s", "format=CF32_le", recording="a.bin").offsets == BURSTS
    bench.configure(entry='file = "a.bin";')
    bench.detect().assert_refused("a.bin", "does not say its format")


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"datatype": "cf16_le"}, "cf16_le"),
        ({"sample_rate": "fast"}, "core:sample_rate"),
        ({"num_channels": 0}, "core:num_channels"),
        ({"offset": -1}, "core:offset"),
        ({"captures": [{"sample_start": 9}, {"sample_start": 3}]}, "out of order"),
    ],
)
def test_bad_metadata(bench, change, words):
    sigmf(bench, bench.air.tobytes(), **change)
    bench.detect(recording="a.sigmf-meta").assert_refused("a.sigmf-meta", words)


def test_broken_files(bench):
    for name in ["b.sigmf-meta", "b.sigmf", "b.wav"]:
        (bench.folder / name).write_text("{ nonsense")
        bench.detect(recording=name).assert_refused(name)
    wav(bench, chunk(b"data", bytes(64)), coding=7)
    bench.detect(recording="a.WAV").assert_refused("coding 7")
    sigmf(bench, b"")
    (bench.folder / "a.sigmf-data").unlink()
    bench.detect(recording="a.sigmf-meta").assert_refused("a.sigmf-data", "cannot be read")
