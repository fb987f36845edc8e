"""Containers and text are never taken for samples, nor samples for them."""

import bz2
import gzip
import io
import lzma
import pickle
import struct
import tarfile

import numpy as np
import pytest
from conftest import BURSTS

RANDOM = np.random.default_rng(2)
VALUES = RANDOM.standard_normal((600, 2))
NOISE = RANDOM.bytes(4800)
CSV = "I,Q\r\n" + "".join(f"{i:.6f},{q:.6f}\r\n" for i, q in VALUES)


def written(write):
    file = io.BytesIO()
    write(file)
    return file.getvalue()


def write_tar(file):
    with tarfile.open(fileobj=file, mode="w") as archive:
        archive.addfile(tarfile.TarInfo("a.cf32"))


FOREIGN = [
    ("MATLAB file", "loadmat", b"MATLAB 5.0 MAT-file".ljust(124) + b"\0\1IM" + NOISE),
    ("MATLAB 7.3", "h5py", b"MATLAB 7.3 MAT-file".ljust(512) + b"\x89HDF\r\n\x1a\n" + NOISE),
    ("MATLAB 4", "loadmat", struct.pack("<5i", 0, 1, 300, 1, 2) + b"x\0" + NOISE),
    ("MATLAB 4", "loadmat", struct.pack(">5i", 1010, 600, 1, 1, 5) + b"iq_1\0" + NOISE),
    ("HDF5", "h5py", b"\x89HDF\r\n\x1a\n" + NOISE),
    (".npz", "unzip", written(lambda file: np.savez(file, VALUES))),
    ("pickle", "numpy.save", pickle.dumps(VALUES, 4)),
    ("pickle", "numpy.save", pickle.dumps(VALUES, 5)),
    ("tar", "tar -xf", written(write_tar)),
    ("gzip", "gunzip", gzip.compress(NOISE)),
    ("bzip2", "bunzip2", bz2.compress(NOISE)),
    ("xz", "unxz", lzma.compress(NOISE)),
    ("zstd", "unzstd", b"\x28\xb5\x2f\xfd" + NOISE),
    ("FLAC", "ffmpeg", b"fLaC\0\0\0\x22" + NOISE),
    ("Ogg", "ffmpeg", b"OggS\0\2" + NOISE),
    ("MP3", "ffmpeg", b"ID3\4\0\0" + NOISE),
    ("MP3", "ffmpeg", (b"\xff\xfb\x90\x64" + NOISE[:413]) * 12),
    ("MP3", "ffmpeg", (b"\xff\xf3\x84\x64" + NOISE[:188]) * 12),
    ("BLUE", "export", b"BLUEEEEIEEEI" + NOISE),
    ("GNU Radio", "File Meta Source", b"\t\7\2\0\4strt\x0b" + bytes(8) + b"\t\7\2\0\7rx_rate\4"),
    *[
        ("text", "loadtxt", CSV.encode(coding))
        for coding in ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"]
    ],
    ("text", "loadtxt", ("Größe in µV\n" + CSV.replace(",", ";")).encode("cp1252")),
    ("text", "loadtxt", str(VALUES.ravel().tolist()).encode()),
    ("text", "loadtxt", b"1\n-1\n1\n1\n-1\n-1\n1\n-1\n"),
    ("text", "loadtxt", CSV.replace("-", "\u2212").encode()),
    ("text", "loadtxt", b"1,-1,1,1,-1,-1,1,-1"),
]


@pytest.mark.parametrize(("what", "cure", "data"), FOREIGN, ids=[each[0] for each in FOREIGN])
def test_refused_under_any_name_in_a_pipe_and_as_a_reference(bench, what, cure, data):
    bench.configure('backend = "liquid";')
    (bench.folder / "a.cf32").write_bytes(data)
    bench.detect(recording="a.cf32").assert_refused("a.cf32", what, cure)
    bench.detect("-s", "format=ci8", recording="-", input=data).assert_refused("stdin", what, cure)
    bench.configure(entry='file = "a.cf32"; format = "cf32";')
    bench.detect().assert_refused("a.cf32", what, cure)


def test_a_header_is_seen_in_a_pipe_read_a_sample_at_a_time_and_in_sigmf_data(bench):
    bench.configure('backend = "liquid";')
    data = written(lambda file: np.save(file, bench.air))
    piped = bench.detect("--chunk", 1, "-s", "format=cf32", recording="-", input=data)
    piped.assert_refused("NumPy", "name the file")
    (bench.folder / "a.sigmf-data").write_bytes(data)
    meta = '{"global": {"core:datatype": "cf32_le"}, "captures": [{"core:header_bytes": %d}]}'
    (bench.folder / "a.sigmf-meta").write_text(meta % 0)
    bench.detect(recording="a.sigmf-meta").assert_refused("NumPy", "core:header_bytes")
    (bench.folder / "a.sigmf-meta").write_text(meta % 128)
    assert bench.detect(recording="a.sigmf-meta").offsets == BURSTS


def noise(mean, deviation, dtype):
    return RANDOM.normal(mean, deviation, 6000).round().astype(dtype).tobytes()


RAW = {
    "zeros": bytes(6000),
    "cu8 near 127": noise(127.5, 2, "u1"),
    "cu8 that is all printable": noise(120, 1, "u1"),
    "a level among the digits": noise(50, 3, "i1"),
    "a level on the line feed": noise(10, 0.4, "i1"),
    "ci16 among the digits": noise(50, 3, "<i2"),
    "quiet ci8": noise(0, 1, "i1"),
    "a UTF-16 mark": b"\xff\xfe" + noise(0, 1, "i1"),
    "an MP3 header": b"\xff\xfb\x90\x00" + noise(0, 4, "i1"),
    "a level like MP3 headers": b"\xff\xfb\x94\x00" * 1500,
    "a gzip mark": b"\x1f\x8b\x08\x70" + NOISE,
    "spaces": b" " * 6000,
    "digits": b"0" * 6000,
}


@pytest.mark.parametrize("name", RAW)
def test_samples_that_look_like_something_else_are_searched(bench, name):
    (bench.folder / "a.ci8").write_bytes(RAW[name])
    piped = bench.detect("-s", "format=ci8", recording="-", input=RAW[name])
    for result in [bench.detect(recording="a.ci8"), piped]:
        assert result.offsets == []
        assert f"in {len(RAW[name]) // 2} samples" in result.err
