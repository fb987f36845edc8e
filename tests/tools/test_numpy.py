"""NumPy's .npy files, as the input and as a reference."""

import json

import numpy as np
import pytest
from conftest import BURSTS


def detect(bench, array, *options):
    np.save(bench.folder / "a.npy", array)
    return bench.detect(*options, recording="a.npy")


def columns(samples, dtype):
    """I and Q, at the type's full scale."""
    values, kind = samples.view(np.float32).reshape(-1, 2).astype(float), np.dtype(dtype)
    if kind.kind != "f":
        values = np.floor((values + (kind.kind == "u")) * 2 ** (8 * kind.itemsize - 1))
    return values.astype(kind)


def assert_found(result):
    assert result.offsets == BURSTS
    assert result.events[1]["gain"] == pytest.approx(0.5, abs=0.02)
    assert result.events[1]["phase"] == pytest.approx(0, abs=0.1)


@pytest.mark.parametrize("version", [1, 2, 3])
@pytest.mark.parametrize("dtype", ["<c8", ">c8", "<c16", ">c16"])
def test_complex_arrays(bench, dtype, version):
    for name, samples in [("a.npy", bench.air), ("r.npy", bench.sync)]:
        with open(bench.folder / name, "wb") as file:
            np.lib.format.write_array(file, samples.astype(dtype), (version, 0))
    bench.configure(entry='file = "r.npy";')
    assert_found(bench.detect(recording="a.npy"))


@pytest.mark.parametrize(
    "dtype", ["<f2", ">f4", "<f8", "i1", "u1", "<i2", ">i2", ">u2", "<i4", "<u4"]
)
def test_real_arrays_alone_or_as_i_and_q(bench, dtype):
    pair = columns(bench.air, dtype)
    for array in [pair, np.asfortranarray(pair), pair.T, np.ascontiguousarray(pair.T)]:
        assert_found(detect(bench, array))
    assert detect(bench, pair[:, 0], "-s", "threshold=0.3").offsets == BURSTS


def test_the_settings_say_what_two_real_columns_are(bench):
    pair = columns(bench.air, "f4")
    assert "read as I and Q" in detect(bench, pair).err
    assert "warning" not in detect(bench, pair, "-s", "channels=1").err
    for setting in ["channels=2", "format=rf32"]:
        events = detect(bench, np.asfortranarray(pair), "-s", setting, "-s", "threshold=0.3").events
        assert [(e["offset"], e["channel"]) for e in events] == [
            (offset, channel) for offset in BURSTS for channel in [0, 1]
        ]


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("axis", [0, 1])
def test_channels_lie_along_the_shorter_axis(bench, axis, order):
    array = np.stack([0 * bench.air, np.roll(bench.air, -7), bench.air], axis).copy(order)
    events = detect(bench, array, "--start", 1000, "--count", 10000).events
    assert [(e["channel"], e["offset"]) for e in events] == [(1, 4993), (2, 5000)]
    assert_found(detect(bench, np.expand_dims(bench.air, axis).copy(order)))


@pytest.mark.parametrize("dtype", ["<i8", ">i8"])
def test_a_code_of_python_integers_keeps_its_scale(bench, dtype):
    code = np.where(bench.sync.real > 0, 1, -1)
    np.save(bench.folder / "r.npy", code.astype(dtype))
    bench.configure(entry='file = "r.npy";')
    (event,) = detect(bench, np.pad(3 * code, 300).astype("c8")).events
    assert (event["offset"], event["gain"]) == (300, pytest.approx(3, rel=1e-3))


@pytest.mark.parametrize(
    ("array", "words"),
    [
        (np.zeros(99, [("i", "f4"), ("q", "f4")]), "structured"),
        (np.array([{}, 1], object), "pickled"),
        (np.array(["a", "b"]), "<U1"),
        (np.ones(99, bool), "|b1"),
        (np.ones(99, np.clongdouble), "<c32"),
        (np.ones((100, 200), "c8"), "axes of 100 and 200"),
        (np.ones((8, 16), "c8"), "axes of 8 and 16"),
        (np.ones((99, 2, 2), "f4"), "more than two axes"),
    ],
)
def test_what_is_not_plainly_samples_is_refused(bench, array, words):
    detect(bench, array).assert_refused("a.npy", words)
    bench.configure(entry='file = "a.npy"; format = "cf32";')
    bench.detect().assert_refused("a.npy", words)


def test_damage_is_named(bench):
    np.save(bench.folder / "a.npy", bench.air)
    whole = (bench.folder / "a.npy").read_bytes()
    for data, words in [
        (whole[:40], "broken NumPy header"),
        (whole.replace(b"shape", b"shade"), "broken NumPy header"),
        (whole[:6] + b"\4" + whole[7:], "version 4"),
        (whole + whole, "one array in each file"),
    ]:
        (bench.folder / "a.npy").write_bytes(data)
        bench.detect(recording="a.npy").assert_refused(words)
    (bench.folder / "a.npy").write_bytes(whole[:-800])
    result = bench.detect(recording="a.npy")
    assert result.offsets == BURSTS[:2]
    assert "sooner than its header" in result.err


def test_the_content_counts_for_more_than_the_name(bench):
    with open(bench.folder / "a.cf32", "wb") as file:
        np.save(file, bench.air)
    assert_found(bench.detect(recording="a.cf32"))
    bench.air.tofile(bench.folder / "raw.npy")
    assert_found(bench.detect("-s", "format=cf32", recording="raw.npy"))


def test_annotations_describe_the_array_or_are_refused(bench):
    detect(bench, np.stack([bench.air, bench.air]), "--annotate").assert_refused("cannot describe")
    assert_found(detect(bench, bench.air.astype(">c16"), "--annotate"))
    meta = json.loads((bench.folder / "a.sigmf-meta").read_text())
    assert meta["global"]["core:datatype"] == "cf64_be"
    assert_found(bench.detect(recording="a.sigmf-meta"))
