"""--print summary, and the plot's bar for each reference."""

import numpy as np
import pytest
from pictures import BLUE, Trace, make_air, read_png, runs_of


@pytest.fixture
def three(bench):
    """The first is in the air three times, the second never, and the third once."""
    others = np.exp(2j * np.pi * np.random.default_rng(2).random((2, 128))).astype(np.complex64)
    air = make_air(bench, 30000, {1000: 2, 9000: 6, 17000: 3})
    air[25000:25128] += 2 * others[1]
    air.tofile(bench.folder / "air.cf32")
    for name, samples in zip(["absent", "once"], others, strict=True):
        samples.tofile(bench.folder / f"{name}.cf32")
    bench.configure(entry='file = "sync.cf32"; }, { file = "absent.cf32"; }, { file = "once.cf32";')
    return bench


def rows_of(result):
    heading, *rows = (line.split() for line in result.out.splitlines())
    return [dict(zip(heading, row, strict=True)) for row in rows]


def test_each_reference_found_has_its_count_and_its_best_peak(three):
    rows = rows_of(three.detect("--print", "summary"))
    got = [(row["reference"], row["count"], row["offset"]) for row in rows]
    assert got == [("once", "1", "25000"), ("sync", "3", "9000")]
    assert float(rows[1]["cn0_dbhz"]) == pytest.approx(10 * np.log10(36 * 1e6), abs=1)


def test_best_lags_are_summed_up_by_their_scores(three):
    rows = rows_of(three.detect("--print", "summary", "-s", "report=best"))
    assert [row["offset"] for row in rows[1:]] == ["25000", "9000"]


def test_a_bar_is_as_high_as_its_references_best_peak(three):
    events = three.detect("--plot", three.folder / "a.png").events
    bars = Trace(read_png(three.folder / "a.png")[-240:-70, 90:900])
    heights, runs = bars.has(BLUE).sum(axis=0), runs_of(bars.filled)
    assert [bars.place_of(run) for run in runs] == pytest.approx([1 / 6, 5 / 6], abs=0.01)
    wanted = events[3]["peak_snr_db"] / events[1]["peak_snr_db"]
    assert heights[runs[1]].max() / heights[runs[0]].max() == pytest.approx(wanted, abs=0.02)
