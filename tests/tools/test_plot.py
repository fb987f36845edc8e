"""What --plot draws, read back from its pixels."""

import numpy as np
import pytest
from pictures import Trace, make_air, read_png
from recordings import sigmf

TRACE, SURFACE = np.s_[40:275, 90:900], np.s_[770:1295, 90:900]  # inside their axes
SPECTROGRAM = np.s_[370:675, 90:900]
PFA = ["-s", "pfa=1e-9"]


def plot(bench, *arguments, **options):
    events = bench.detect("--plot", bench.folder / "a.png", *arguments, **options).events
    pixels = read_png(bench.folder / "a.png")
    return events, Trace(pixels[TRACE]), pixels


def hottest(pixels):
    """The middle of the surface's palest yellow, as shares across and up; and its width."""
    surface = pixels[SURFACE]
    rows, columns = np.nonzero((surface[..., 1] > 235) & (surface[..., 0] < 200))
    height, width = surface.shape[:2]
    return columns.mean() / width, 1 - rows.mean() / height, np.ptp(columns) / width


def test_heights_are_decibels_over_the_threshold(bench):
    make_air(bench, 20000, {3000: 1, 9000: 10, 15000: 3})
    events, trace, pixels = plot(bench, "-s", "threshold=0.2")
    trace.assert_peaks([0.15, 0.45, 0.75])
    trace.assert_decibels([event["snr_db"] - 10 * np.log10(0.2 / 0.8) for event in events])
    assert pixels.shape[:2] == (1350, 1000)
    assert hottest(pixels)[:2] == pytest.approx((0.5, 0.5), abs=0.02)


def test_a_tone_that_outscores_the_bursts_is_under_the_threshold(bench):
    make_air(bench, 100000, {30000: 1, 70000: 2}, tone=30)
    events, trace, _ = plot(bench, *PFA)
    assert max(event["score"] for event in events) < 0.05
    trace.assert_peaks([0.3, 0.7])


@pytest.mark.parametrize("count", [4000, 50000, 3000000])
def test_noise_is_an_unbroken_floor_at_any_length(bench, count):
    make_air(bench, count, {})
    _, trace, pixels = plot(bench, *PFA)
    trace.assert_peaks([])
    assert trace.filled[: int(trace.width * (1 - 128 / count)) - 2].all()
    assert np.count_nonzero(np.diff(trace.heights[:700])) > 100
    assert len(pixels) == 730


def test_a_frame_that_is_set_is_kept_and_a_pipe_has_no_surface(bench):
    air = make_air(bench, 8000, {2000: 2})
    set_frame = plot(bench, "-s", "frame=512")[1]
    _, piped, pixels = plot(bench, "-s", "format=cf32", recording="-", input=air.tobytes())
    for trace in (set_frame, piped):
        trace.assert_peaks([0.25])
        assert trace.filled[:790].all()
        assert np.count_nonzero(np.diff(trace.heights[:790])) < 50
    assert len(pixels) == 730


def test_the_events_are_those_with_no_plot(bench):
    make_air(bench, 30000, {100: 1, 9000: 1, 29000: 1}, tone=3)
    options = ["-s", "pfa=1e-3"]
    plotted = plot(bench, *options)[0]
    assert len(plotted) > 10
    for event, wanted in zip(plotted, bench.detect(*options).events, strict=True):
        assert event == pytest.approx(wanted, rel=1e-3, abs=0.011)


def test_a_slice_fills_the_plot(bench):
    make_air(bench, 60000, {19000: 5, 25000: 2, 35000: 3, 40100: 5})
    trace = plot(bench, *PFA, "--start", 20000, "--count", 20000)[1]
    trace.assert_peaks([0.25, 0.75])
    assert trace.filled.all()
    assert not plot(bench, "--start", 60000)[1].filled.any()


@pytest.mark.parametrize(
    ("lost", "peaks", "gap"), [(20000, [0.2, 0.8], (0.4, 0.6)), (2**60, [0.25, 0.75], (0.5, 0.5))]
)
def test_a_gap_is_shaded_and_a_long_one_is_closed_up(bench, lost, peaks, gap):
    air = make_air(bench, 80000, {20000: 2, 60000: 3})
    after = {"sample_start": 40000, "global_index": 40000 + lost}
    sigmf(bench, air.tobytes(), captures=[{"sample_start": 0, "global_index": 0}, after])
    _, trace, pixels = plot(bench, recording="a.sigmf-meta")
    trace.assert_peaks(peaks)
    assert trace.gaps == [pytest.approx(gap, abs=0.004)]
    assert trace.filled.mean() == pytest.approx(1 - (gap[1] - gap[0]), abs=0.01)
    assert hottest(pixels)[:2] == pytest.approx((0.5, 0.5), abs=0.02)


@pytest.mark.parametrize("period", [1000, 999.5])
@pytest.mark.parametrize("dwells", [1, 3])
def test_a_dwells_lags_are_spread_over_its_length(bench, dwells, period):
    starts = [round(look * period) + 250 for look in range(5 * dwells)]
    make_air(bench, 5000 * dwells + 2000, dict.fromkeys(starts, 0.5))
    bench.configure(f"integrate = {{ period = {period}; count = 5; }};")
    _, trace, pixels = plot(bench, *PFA)
    trace.assert_peaks([(dwell + 0.25) / dwells for dwell in range(dwells)])
    assert trace.filled.all()
    assert hottest(pixels)[:2] == pytest.approx((0.5, 0.5), abs=0.03)


def test_the_surface_ends_with_the_dwells_lags(bench):
    make_air(bench, 4000, dict.fromkeys([999, 1999, 2999], 2))
    bench.configure("integrate = { period = 1000; count = 3; };")
    assert hottest(plot(bench)[2])[0] > 0.97


def test_the_surface_holds_the_whole_of_a_wide_peak(bench):
    wide = np.repeat(bench.sync, 100)
    wide.tofile(bench.folder / "sync.cf32")
    np.pad(wide, 5000).tofile(bench.folder / "air.cf32")
    across, _, width = hottest(plot(bench)[2])
    assert across == pytest.approx(0.5, abs=0.02)
    assert width < 0.03


def test_every_channel_is_in_the_trace(bench):
    both = [make_air(bench, 20000, {offset: 2}) for offset in (15000, 5000)]
    np.stack(both, axis=1).tofile(bench.folder / "air.cf32")
    plot(bench, "-s", "channels=2")[1].assert_peaks([0.25, 0.75])


def test_best_has_no_threshold_to_draw(bench):
    refused = bench.detect("--plot", bench.folder / "a.png", "-s", "report=best")
    refused.assert_refused("--plot", "best", "--snapshot")
