"""--bursts, and the references of real transmitters."""

import json

import numpy as np
import pytest
from conftest import BURSTS, peaktag

CUT = ["-s", "burst.before=10", "-s", "burst.length=200"]


def test_bursts_are_one_recording_that_can_be_searched_again(bench):
    meta = bench.folder / "cut.sigmf-meta"
    events = bench.detect(*CUT, "--bursts", meta).events
    starts, lengths = [0, 4990, 19862], [190, 200, 138]
    assert [(e["burst_offset"], e["burst_length"]) for e in events] == [
        *zip(starts, lengths, strict=True)
    ]
    samples = np.fromfile(bench.folder / "cut.sigmf-data", np.complex64)
    assert np.array_equal(samples, np.r_[bench.air[:190], bench.air[4990:5190], bench.air[19862:]])
    about = json.loads(meta.read_text())
    assert [c["core:sample_start"] for c in about["captures"]] == [0, 190, 390]
    assert [
        (
            a["core:sample_start"],
            a["core:sample_count"],
            a["core:label"],
            a["peaktag:burst_is_short"],
        )
        for a in about["annotations"]
    ] == [(0, 190, "sync", True), (190, 200, "sync", False), (390, 138, "sync", True)]
    again = bench.detect(recording="cut.sigmf-meta").events
    assert [e["offset"] for e in again if e["event"] == "peak"] == BURSTS
    row = bench.detect(*CUT, "--print", "csv").out.splitlines()
    fields = dict(zip(row[0].split(","), row[1].split(","), strict=True))
    assert (fields["burst_length"], fields["burst_is_short"]) == ("190", "1")


def test_no_peaks_give_an_empty_recording(bench):
    assert (
        bench.detect(*CUT, "-s", "threshold=1", "--bursts", bench.folder / "a.sigmf-data").events
        == []
    )
    assert json.loads((bench.folder / "a.sigmf-meta").read_text())["captures"] == []


def test_what_cannot_be_cut_is_refused_and_nothing_is_lost(bench):
    meta = bench.folder / "cut.sigmf-meta"
    bench.detect("--bursts", meta).assert_refused("burst.length")
    bench.detect("-s", "burst.correct=true").assert_refused("add burst.length")
    bench.detect(*CUT, "-s", "burst.before=200").assert_refused("raise burst.length")
    bench.detect(*CUT, "-s", "report=best").assert_refused('report = "peaks"')
    bench.detect(*CUT, "--bursts", bench.folder / "cut.cf32").assert_refused(".sigmf-meta")
    bench.detect(*CUT, "--bursts", bench.folder / "no/a.sigmf-meta").assert_refused("--bursts")
    assert not meta.exists()
    assert bench.detect(*CUT, "--bursts", meta).status == 0
    kept = meta.read_bytes()
    bench.detect(*CUT, "--bursts", meta, recording=meta.name).assert_refused("the recording itself")
    assert meta.read_bytes() == kept


def written(folder, *words):
    result = peaktag("waveform", *words, "-o", folder / "w.cf32")
    assert result.status == 0, result.err
    return np.fromfile(folder / "w.cf32", np.complex64)


def test_on_off_keying_is_on_for_a_1(tmp_path):
    words = ["sync-word", "bits=10110", "modulation=ook", "symbol_rate=250"]
    made = written(tmp_path, "-s", "sample_rate=1e3", *words)
    assert made == pytest.approx(np.repeat([1, 0, 1, 1, 0], 4))


def sigmf_tone(folder, hertz, rate):
    def at(seconds):
        return np.sin(np.pi * seconds / 2e-3) ** 2 * np.exp(2j * np.pi * hertz * seconds)

    at(np.arange(round(2e-3 * rate)) / rate).astype(np.complex64).tofile(folder / "r.sigmf-data")
    about = {"global": {"core:datatype": "cf32_le", "core:sample_rate": rate}}
    (folder / "r.sigmf-meta").write_text(json.dumps(about))
    return at(np.arange(2000) / 1e6)


@pytest.mark.parametrize("rate", [400e3, 1.0005e6, 7.68e6])
def test_a_reference_at_another_rate_is_resampled(tmp_path, rate):
    due = sigmf_tone(tmp_path, 1.5e5, rate)
    made = written(tmp_path, "-s", "sample_rate=1e6", "--cut", tmp_path / "r.sigmf-meta")
    assert made == pytest.approx(due, abs=2e-4)


@pytest.mark.parametrize(
    ("entry", "words"),
    [
        ('file = "r.sigmf-meta";', "outside the band"),
        ("deviation = { min = 2e4; };", "min = LOWER; max = HIGHER"),
        ("deviation = { min = 3e4; max = 2e4; };", "min = LOWER; max = HIGHER"),
        ("deviation = { min = 1; max = 4e5; };", "narrow their range"),
    ],
)
def test_references_that_cannot_be_made_say_why(bench, entry, words):
    sigmf_tone(bench.folder, 2e6, 8e6)
    word = 'waveform = "sync-word"; hex = "ffff0000"; symbol_rate = 1e4; modulation = "fsk";'
    bench.configure(entry=entry if "file" in entry else word + entry)
    bench.detect().assert_refused(words)
