"""peaktag scope: its snapshots, and its window on a virtual display."""

import json
import os
import shutil
import signal
import subprocess
import time

import numpy as np
import pytest
from conftest import BUILD, BURSTS, RECORDINGS, needs_recordings, peaktag, require_backend
from pictures import BLUE, Trace, make_air, read_png

HEAT = np.s_[76:414, 91:749]  # inside its axes
TRACE = np.s_[470:610, 90:750]
GRID = ["-s", "frequency.min=-2e4", "-s", "frequency.max=2e4"]

pytestmark = pytest.mark.skipif("left out" in peaktag("scope").err, reason="no OpenGL")


def hottest(pixels):
    """Where the heat map is at its palest yellow, as shares across and up."""
    heat = pixels[HEAT]
    rows, columns = np.nonzero((heat[..., 1] > 240) & (heat[..., 0] < 200))
    return [(x / heat.shape[1], 1 - y / heat.shape[0]) for x, y in zip(columns, rows, strict=True)]


def shows_only(pixels, across, up):
    spots = hottest(pixels)
    return bool(spots) and all(abs(x - across) < 0.01 and abs(y - up) < 0.1 for x, y in spots)


def snapshot(folder, *arguments):
    result = peaktag("scope", "--snapshot", folder / "scope.png", *arguments)
    assert result.status == 0, result.err
    return result, read_png(folder / "scope.png").astype(int)


def test_an_index_past_the_librarys_is_printed_and_its_peak_is_marked(bench):
    bench.air.tofile(bench.folder / "a.sigmf-data")
    pictures = []
    for index in [2**20, 2**62]:
        capture = {"core:sample_start": 0, "core:global_index": index}
        meta = {"global": {"core:datatype": "cf32_le"}, "captures": [capture]}
        (bench.folder / "a.sigmf-meta").write_text(json.dumps(meta))
        result, pixels = snapshot(bench.folder, "-c", bench.settings, bench.folder / "a.sigmf-meta")
        assert result.offsets[-3:] == [index + n for n in BURSTS]
        pictures.append(np.r_[pixels[HEAT].ravel(), pixels[TRACE].ravel()])
        assert len(Trace(pixels[TRACE]).rings) == len(BURSTS)
    assert np.array_equal(*pictures)


@pytest.fixture
def two_signals(bench):
    """The sync word is clearest at 12,000 and +10 kHz. Its mirror image is at 3,000 and -10 kHz."""
    turning = np.exp(2j * np.pi * 0.01 * np.arange(128))
    air = (0.05 * np.random.default_rng(2).standard_normal(40000)).view(complex)
    air[12000:12128] += bench.sync * turning
    air[3000:3128] += 0.1 * (bench.sync * turning).conj()
    air.astype(np.complex64).tofile(bench.folder / "air.cf32")
    bench.sync.conj().tofile(bench.folder / "mirror.cf32")
    bench.configure(entry='file = "mirror.cf32"; }, { file = "sync.cf32";')
    return ["-c", bench.settings, *GRID, bench.folder / "air.cf32"]


SYNC_SPOT, MIRROR_SPOT = (12000 / 19890, 0.73), (3000 / 19890, 0.27)


@pytest.mark.parametrize("backend", ["cpu", "cuda"])
def test_a_snapshot_shows_the_strongest_or_the_one_named(two_signals, tmp_path, backend):
    require_backend(backend)
    arguments = [*two_signals, "-s", f"backend={backend}"]
    result, pixels = snapshot(tmp_path, *arguments)
    assert shows_only(pixels, *SYNC_SPOT)
    assert result.err == ""
    assert result.events == peaktag("detect", *arguments).events
    assert shows_only(snapshot(tmp_path, "--reference", "mirror", *arguments)[1], *MIRROR_SPOT)
    assert shows_only(snapshot(tmp_path, "--count", 6127, *arguments)[1], 0.5, MIRROR_SPOT[1])


def trace_of(bench, *arguments):
    result, pixels = snapshot(
        bench.folder, "-c", bench.settings, *arguments, bench.folder / "air.cf32"
    )
    return result.events, Trace(pixels[TRACE])


def test_the_trace_is_in_decibels_over_the_threshold(bench):
    make_air(bench, 20127, {3000: 1, 9000: 10, 15000: 3})
    events, trace = trace_of(bench, "-s", "threshold=0.2")
    trace.assert_peaks([0.15, 0.45, 0.75])
    trace.assert_decibels([event["snr_db"] - 10 * np.log10(0.2 / 0.8) for event in events])
    assert trace.filled.all()
    assert np.count_nonzero(np.diff(trace.heights)) > 100


def test_the_trace_has_the_heat_maps_lags_long_into_a_stream_with_a_tone(bench):
    """At 16 lags a frame, there are more margins than the scope keeps."""
    first = 6_000_000 - 16000
    make_air(bench, 6_000_000, {first - 500: 3, first + 3968: 1, first + 11904: 2}, tone=30)
    trace = trace_of(bench, "-s", "pfa=1e-9", "-s", "frame=16", "-s", "history=999")[1]
    trace.assert_peaks([0.25, 0.75])
    assert trace.filled.all()


def test_the_trace_is_of_the_newest_dwell(bench):
    make_air(bench, 13000, {1000 * look + (250 if look < 5 else 700): 0.5 for look in range(10)})
    bench.configure("integrate = { period = 1000; count = 5; };")
    trace = trace_of(bench, "-s", "pfa=1e-9")[1]
    trace.assert_peaks([0.7])
    assert trace.filled.all()


def test_the_trace_is_of_the_channel_that_is_shown(bench):
    both = [make_air(bench, 20127, {offset: 2}) for offset in (15000, 5000)]
    np.stack(both, axis=1).tofile(bench.folder / "air.cf32")
    for channel, place in enumerate([0.75, 0.25]):
        trace_of(bench, "-s", "channels=2", "--channel", channel)[1].assert_peaks([place])


def test_the_trace_covers_every_reference_and_colours_the_shown_ones_ring(two_signals, tmp_path):
    for name, spot in [("sync", SYNC_SPOT), ("mirror", MIRROR_SPOT)]:
        trace = Trace(snapshot(tmp_path, "--reference", name, *two_signals)[1][TRACE])
        assert trace.passing == pytest.approx([MIRROR_SPOT[0], SYNC_SPOT[0]], abs=0.006)
        assert [place for place, _ in trace.rings] == pytest.approx([spot[0]], abs=0.006)


def test_best_has_a_trace_of_scores_and_no_threshold(bench):
    make_air(bench, 20127, {5000: 3, 15000: 1})
    trace = trace_of(bench, "-s", "report=best")[1]
    assert trace.threshold is None
    tops = len(trace.rgb) - np.where(trace.filled, trace.has(BLUE).argmax(axis=0), len(trace.rgb))
    assert tops[330:].max() / tops[:330].max() == pytest.approx(0.5 / 0.9, abs=0.1)


@needs_recordings
def test_pixel_buffers_give_the_cpus_picture_of_a_gps_recording(tmp_path):
    require_backend("cuda")
    arguments = ["-c", RECORDINGS / "gps_cttc.cfg", RECORDINGS / "gps_cttc.cf32"]
    result, on_gpu = snapshot(tmp_path, "-s", "backend=cuda", *arguments)
    assert "through the host" not in result.err
    on_cpu = snapshot(tmp_path, "-s", "backend=cpu", *arguments)[1]
    assert shows_only(on_gpu, 3705 / 4000, 0.82)
    assert np.abs(on_gpu - on_cpu)[HEAT].max() <= 3  # one step of the palette
    assert np.mean(on_gpu[45:655] != on_cpu[45:655]) < 0.002


def test_a_snapshot_is_of_the_end_even_if_the_reader_leaves(two_signals, tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    arguments = [*two_signals, "-s", "backend=cpu", "-s", "report=best", "--speed", 0.1]
    assert peaktag("scope", "--snapshot", tmp_path / "x.png", *arguments, stdout=writer).status == 0
    os.close(writer)
    assert shows_only(read_png(tmp_path / "x.png"), *SYNC_SPOT)


def test_a_name_that_is_not_utf8_does_not_blank_the_page(bench):
    odd = bench.folder / os.fsdecode(b"caf\xe9.cf32")
    shutil.copy(bench.folder / "air.cf32", odd)
    pixels = snapshot(bench.folder, "-c", bench.settings, "-s", "backend=cpu", odd)[1]
    assert (pixels[50:130, 890:] < 128).any()


def test_what_cannot_be_shown_is_refused(bench):
    def scope(*arguments, **options):
        source = bench.folder / "air.cf32"
        return peaktag(
            "scope", "-c", bench.settings, "-s", "backend=cpu", *arguments, source, **options
        )

    picture = ["--snapshot", bench.folder / "scope.png"]
    scope("--snapshot", "scope.jpg").assert_refused("scope.jpg", ".png")
    scope("--snapshot", bench.folder / "no" / "scope.png").assert_refused("cannot write")
    scope(*picture, "--reference", "synk").assert_refused("synk")
    scope(*picture, "--channel", 1).assert_refused("channels = 1")
    scope(*picture, "--speed", "fast").assert_refused("--speed")
    scope(*picture, *GRID, "-s", "frequency.step=5").assert_refused("frequency.step")
    assert "surface is empty" in scope(*picture, "--count", 100).err
    without_display = scope(env={**os.environ, "DISPLAY": "", "WAYLAND_DISPLAY": ""})
    assert without_display.status == 1
    assert "--snapshot" in without_display.err


class Display:
    def __init__(self, folder):
        command = ["Xvfb", "-displayfd", "1", "-screen", "0", "1200x680x24", "-nolisten", "tcp"]
        command += ["-fbdir", folder, "-r"]  # no auto-repeat: a late release would press again
        self.server = subprocess.Popen(command, stdout=subprocess.PIPE)
        self.env = {**os.environ, "DISPLAY": f":{int(self.server.stdout.readline())}"}
        self.file = folder / "Xvfb_screen0"

    def open_scope(self, *arguments, **options):
        command = [BUILD / "peaktag", "scope", "-s", "backend=cpu", *arguments]
        return subprocess.Popen(command, env=self.env, stdout=subprocess.PIPE, **options)

    def pixels(self):
        pixels = np.frombuffer(self.file.read_bytes()[-680 * 1200 * 4 :], np.uint8)
        return pixels.reshape(680, 1200, 4)

    def wait_until(self, shows):
        """Looks often, so that a key can follow within the same picture."""
        for _ in range(6000):
            if shows(self.pixels()):
                return
            time.sleep(0.01)
        pytest.fail("the window does not show what it should")

    def wait_for(self, across, up):
        self.wait_until(lambda pixels: shows_only(pixels, across, up))

    def press(self, key):
        subprocess.run(["xdotool", "mousemove", "600", "20", "key", key], env=self.env, check=True)


@pytest.fixture
def display(tmp_path):
    if not (shutil.which("Xvfb") and shutil.which("xdotool")):
        pytest.skip("no Xvfb and xdotool")
    made = Display(tmp_path)
    yield made
    made.server.terminate()
    made.server.wait()


def test_the_window_draws_with_no_input_and_keys_go_on_from_what_it_shows(two_signals, display):
    with display.open_scope(*two_signals) as scope:
        try:
            display.wait_for(*SYNC_SPOT)
            for _ in range(5):
                display.press("Left")
                display.wait_for(*MIRROR_SPOT)
                display.press("f")
                display.wait_for(*SYNC_SPOT)
            display.press("q")
            assert scope.wait(timeout=60) == 0
        finally:
            scope.kill()
        assert [json.loads(line)["offset"] for line in scope.stdout] == [3000, 12000]


def test_a_held_picture_keeps_its_trace_while_the_stream_goes_on(bench, display):
    def passes_at(place):
        def shows(pixels):
            trace = Trace(pixels[TRACE])
            return trace.threshold and trace.passing == pytest.approx([place], abs=0.02)

        return shows

    air = make_air(bench, 40960, {5000: 2, 35800: 2})
    arguments = ["-c", bench.settings, "-s", "format=cf32", "-s", "history=39", "-"]
    with display.open_scope(*arguments, stdin=subprocess.PIPE) as scope:
        try:
            scope.stdin.write(air[:20480].tobytes())
            scope.stdin.flush()
            display.wait_until(passes_at(0.25))
            title = np.s_[50:70, 90:750]
            following = display.pixels()[title]
            display.press("space")
            display.wait_until(lambda pixels: (pixels[title] != following).any())
            scope.stdin.write(air[20480:].tobytes())
            scope.stdin.flush()
            assert [json.loads(scope.stdout.readline())["offset"] for _ in range(2)] == [
                5000,
                35800,
            ]
            time.sleep(0.5)
            assert passes_at(0.25)(display.pixels())
            display.press("space")
            display.wait_until(passes_at(0.75))
        finally:
            scope.kill()


def test_tags_come_while_the_display_is_frozen(bench, display):
    arguments = ["-c", bench.settings, "-s", "format=cf32", "-"]
    room = 1 << 20  # for all the tags, which are read only after the last sample is written
    with display.open_scope(*arguments, stdin=subprocess.PIPE, pipesize=room) as scope:
        try:
            scope.stdin.write(bench.air[:4000].tobytes())
            scope.stdin.flush()
            assert json.loads(scope.stdout.readline())["offset"] == 0
            display.server.send_signal(signal.SIGSTOP)
            scope.stdin.write(bench.air[4000:].tobytes() + bench.air.tobytes() * 99)
            scope.stdin.close()
            wanted = [20000 * turn + offset for turn in range(100) for offset in BURSTS][1:]
            assert [json.loads(scope.stdout.readline())["offset"] for _ in wanted] == wanted
            display.server.send_signal(signal.SIGCONT)
            scope.send_signal(signal.SIGINT)
            assert scope.wait(timeout=60) == 0
        finally:
            display.server.send_signal(signal.SIGCONT)
            scope.kill()


def test_it_warns_and_summarises_as_detect_does(bench):
    bench.air[10000] = np.nan
    options = ["-c", bench.settings, "-s", "format=cf32", "--print", "summary", "-"]
    cut_off = bench.air.tobytes() + b"abc"
    searched = peaktag("detect", *options, input=cut_off)
    shown = peaktag("scope", "--snapshot", bench.folder / "s.png", *options, input=cut_off)
    assert shown.status == 0
    assert shown.out == searched.out
    assert shown.out.splitlines()[1].split()[0] == "3"
    assert "1 NaN or infinite" in shown.err
    assert "ends in part of a cf32 sample" in shown.err
