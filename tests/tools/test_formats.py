"""Every form of recording gives the same peaks, as the input and as a reference."""

import json
import os
import struct
import tarfile
import zipfile
import zlib

import numpy as np
import pytest
from conftest import BURSTS

TYPES = [
    kind + order for kind in ["f32", "f64", "i32", "i16", "u32", "u16"] for order in ["_le", "_be"]
]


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


@pytest.fixture
def unsaid(bench):
    """The settings say neither the format nor the rate."""
    bench.configure(rate="")
    return bench


def assert_found(bench, recording):
    events = bench.detect(recording=recording).events
    assert [event["offset"] for event in events] == BURSTS
    assert events[1]["gain"] == pytest.approx(0.5, abs=0.02)


@pytest.mark.parametrize("kind", [*TYPES, "i8", "u8"])
def test_every_sigmf_datatype(unsaid, kind):
    sigmf(unsaid, encode(unsaid.air, "c" + kind), "c" + kind)
    assert_found(unsaid, "a.sigmf-meta")
    sigmf(unsaid, encode(unsaid.air, "r" + kind), "r" + kind)
    assert unsaid.detect("-s", "threshold=0.3", recording="a.sigmf-data").offsets == BURSTS


@pytest.mark.parametrize("packing", ["", "gz", "xz", "zip"])
def test_a_sigmf_archive(unsaid, packing):
    sigmf(unsaid, unsaid.air.tobytes())
    path = unsaid.folder / f"a.sigmf.{packing}".rstrip(".")
    with (
        zipfile.ZipFile(path, "w")
        if packing == "zip"
        else tarfile.open(path, f"w:{packing}") as archive
    ):
        for name in ["a.sigmf-data", "a.sigmf-meta"]:
            (archive.write if packing == "zip" else archive.add)(unsaid.folder / name, f"a/{name}")
    assert_found(unsaid, path.name)


def test_libarchive_is_needed_only_for_an_archive(bench):
    """An empty file that comes first on the loader's path stands for a missing library."""
    sigmf(bench, bench.air.tobytes())
    with tarfile.open(bench.folder / "a.sigmf", "w") as archive:
        for name in ["a.sigmf-data", "a.sigmf-meta"]:
            archive.add(bench.folder / name, name)
    (bench.folder / "libarchive.so.13").touch()
    paths = [str(bench.folder), *filter(None, [os.environ.get("LD_LIBRARY_PATH")])]
    without = {**os.environ, "LD_LIBRARY_PATH": ":".join(paths)}
    assert bench.detect(recording="a.sigmf-meta", env=without).offsets == BURSTS
    bench.detect(recording="a.sigmf", env=without).assert_refused("needs libarchive", "install")
    bench.configure(entry='file = "a.sigmf"; start = 5000; count = 128;')
    assert bench.detect().offsets == BURSTS
    bench.detect(env=without).assert_refused("a.sigmf", "needs libarchive")


def test_sigmf_channels(unsaid):
    sigmf(unsaid, np.stack([0 * unsaid.air, unsaid.air], 1).tobytes(), num_channels=2)
    events = unsaid.detect(recording="a.sigmf-meta").events
    assert [(event["channel"], event["offset"]) for event in events] == [(1, n) for n in BURSTS]


def test_sigmf_captures_with_headers_gaps_and_times(unsaid):
    parts = [part.tobytes() for part in np.split(unsaid.air, [5050, 9000])]
    captures = [
        {"sample_start": 100, "header_bytes": 3, "datetime": "2001-09-09T01:46:40.000000007Z"},
        {"sample_start": 5150, "header_bytes": 3},
        {"sample_start": 9100, "header_bytes": 3, "global_index": 9600},
    ]
    sigmf(
        unsaid,
        b"abc" + b"abc".join(parts) + b"tail",
        captures=captures,
        offset=100,
        trailing_bytes=4,
    )
    result = unsaid.detect(recording="a.sigmf-meta")
    assert result.offsets == [100, 5100, 9600, 20472]
    assert result.events[2]["lost"] == 500
    assert result.events[3]["time_ns"] == 10**18 + 7 + 20372000
    assert "warning" not in result.err
    for start in [0, 5000, 5001, 9000, 9001, 19872]:
        halves = [["--count", start], ["--start", start]]
        assert (
            sum((unsaid.detect(*half, recording="a.sigmf-meta").events for half in halves), [])
            == result.events
        )


def test_a_global_index_that_starts_again_is_one_gap(unsaid):
    captures = [
        {"sample_start": n, "global_index": index} for n, index in [(0, 0), (3000, 0), (5050, 2050)]
    ]
    sigmf(unsaid, unsaid.air.tobytes(), captures=captures)
    assert unsaid.detect(recording="a.sigmf-meta").offsets == [0, 0, 2000, 16872]


@pytest.mark.parametrize("index", [4000, 5000, 6000])
def test_offsets_losses_and_times_are_right_after_a_step_back(unsaid, index):
    captures = [
        {"sample_start": 0},
        {"sample_start": 3000, "global_index": 1000, "datetime": "1970-01-01T00:00:01Z"},
        {"sample_start": 5500, "global_index": index},
    ]
    for shift in [0, 1500]:  # with which the file's index may catch up exactly
        captures[2]["global_index"] = later = index + shift
        sigmf(unsaid, unsaid.air.tobytes(), captures=captures)
        events = unsaid.detect(recording="a.sigmf-meta").events
        assert [(e["offset"], e.get("lost")) for e in events] == [
            (0, None),
            (1000, 0),
            (3000, None),
            (later, later - 3500),
            (later + 14372, None),
        ]
        assert all(e["time_ns"] == 10**9 + 1000 * (e["offset"] - 1000) for e in events[1:])
        halves = [unsaid.detect(h, 5200, recording="a.sigmf-meta") for h in ["--count", "--start"]]
        assert halves[0].events + halves[1].events == events


@pytest.mark.parametrize(
    "time", ["2001-09-09 01:46:40Z", "2001-09-09T07:16:40.0+05:30", "yesterday"]
)
def test_a_time_is_read_in_any_zone_or_warned_of(unsaid, time):
    sigmf(unsaid, unsaid.air.tobytes(), captures=[{"sample_start": 0, "datetime": time}])
    result = unsaid.detect(recording="a.sigmf-meta")
    assert result.events[0].get("time_ns") == (None if time == "yesterday" else 10**18)
    assert ("core:datetime" in result.err) == (time == "yesterday")


def test_more_captures_than_the_library_holds_at_once(unsaid):
    captures = [{"sample_start": n, "frequency": n} for n in range(200, 4200, 4)]
    sigmf(unsaid, unsaid.air.tobytes(), captures=captures)
    events = unsaid.detect(recording="a.sigmf-meta").events
    assert [event["offset"] for event in events if event["event"] == "peak"] == BURSTS
    assert len(events) == 1003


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
