"""Samples of 1 and 2 bits give just what the same values give as bytes."""

import numpy as np
import pytest
from conftest import BURSTS, peaktag

FORMATS = ["ri1", "ri2", "ci1", "ci2"]


def save(folder, stem, samples, name):
    """Writes STEM.NAME packed, and STEM.ri8 or STEM.ci8. Returns the latter's name."""
    bits = int(name[2])
    values = (samples.view(np.float32) if name[0] == "c" else samples.real).ravel()
    codes = np.clip(np.floor(4 * values), -bits, bits - 1).astype(np.int8)
    (2 * codes + 1).tofile(folder / f"{stem}.{name[0]}i8")
    np.packbits(np.unpackbits(codes.view(np.uint8)[:, None], axis=1)[:, -bits:]).tofile(
        folder / f"{stem}.{name}"
    )
    return f"{stem}.{name[0]}i8"


@pytest.fixture
def coarse(bench):
    bench.configure('backend = "cpu";')
    bench.settings.write_text(bench.settings.read_text().replace("0.5", "0.25"))
    return bench


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize("name", FORMATS)
def test_files_pipes_and_slices(coarse, name, channels):
    air = np.stack([np.roll(coarse.air, -n) for n in range(channels)], 1)
    plain = save(coarse.folder, "a", air, name)
    given = [f"-schannels={channels}"]
    wanted = coarse.detect(*given, recording=plain).events
    assert [event["offset"] for event in wanted if event["channel"] == 0] == BURSTS
    for chunk in [1, 333, 65536]:
        options = [*given, f"--chunk={chunk}"]
        assert coarse.detect(*options, recording=f"a.{name}").events == wanted
        data = (coarse.folder / f"a.{name}").read_bytes()
        piped = coarse.detect(*options, f"-sformat={name}", recording="-", input=data)
        assert piped.events == wanted
        assert "in 20000 samples" in piped.err
    for cut in [4999, 5001]:
        halves = [
            coarse.detect(*given, h, cut, recording=f"a.{name}") for h in ["--count", "--start"]
        ]
        assert halves[0].events + halves[1].events == wanted


def test_the_first_sample_is_in_the_highest_bits(bench):
    (bench.folder / "a.bin").write_bytes(bytes([0b00011011, 0b11100100]))
    for name, levels in [
        ("ri2", [1, 3, -3, -1, -1, -3, 3, 1]),
        ("ri1", [1, 1, 1, -1, -1, 1, -1, -1, -1, -1, -1, 1, 1, -1, 1, 1]),
    ]:
        bench.configure(f'format = "{name}";', f'file = "a.bin"; format = "{name}";')
        cut = ["--cut", bench.folder / "a.bin", f"format={name}", "-o", bench.folder / "r.cf32"]
        assert peaktag("waveform", "-c", bench.settings, *cut).status == 0
        assert list(128 * np.fromfile(bench.folder / "r.cf32", np.complex64)) == levels


@pytest.mark.parametrize("name", FORMATS)
def test_a_reference_cut_from_within_a_byte(coarse, name):
    plain = save(coarse.folder, "a", coarse.air, name)
    coarse.configure(entry=f'file = "a.{name}"; start = 5003; count = 101;')
    best = max(coarse.detect(recording=plain).events, key=lambda event: event["score"])
    assert (best["offset"], best["score"]) == (5003, pytest.approx(1, abs=1e-4))


def test_one_of_several_recordings(coarse):
    plain = save(coarse.folder, "a", coarse.air, "ci2")
    wanted = coarse.detect(coarse.folder / plain, recording=plain).events
    assert len(wanted) == 6
    assert coarse.detect(coarse.folder / plain, recording="a.ci2").events == wanted


def test_padding_in_the_last_byte_is_no_part_of_a_sample(coarse):
    save(coarse.folder, "a", np.stack([coarse.air[:19998]] * 3, 1), "ri2")
    data = (coarse.folder / "a.ri2").read_bytes()
    for source in ["a.ri2", "-"]:
        result = coarse.detect("-schannels=3", "-sformat=ri2", recording=source, input=data)
        assert "in 19998 samples" in result.err
        assert "warning" not in result.err


def test_where_packed_samples_cannot_work(coarse):
    plain = save(coarse.folder, "a", coarse.air, "ci2")
    coarse.detect("--annotate", recording="a.ci2").assert_refused("SigMF cannot describe")
    coarse.detect("-sformat=ci2", recording=plain).assert_refused("ci8", "ci2")
    coarse.detect("-sformat=ci8", recording="a.ci2").assert_refused("ci8", "ci2")
    assert "ci8" in peaktag("info", "-c", coarse.settings, "-sformat=ci2").out
