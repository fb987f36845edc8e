"""Live radios, through SoapySDR itself and a driver that plays a file; and their set-ups."""

import fcntl
import json
import os
import re
import signal
import subprocess
import time

import numpy as np
import pytest
from conftest import BUILD, BURSTS, ROOT, peaktag
from protocol_scenes import Scene

DRIVER = {**os.environ, "SOAPY_SDR_PLUGIN_PATH": str(BUILD / "soapy")}
pytestmark = pytest.mark.skipif(not (BUILD / "soapy").exists(), reason="no SoapySDR")


def on_air(folder, samples, arguments=""):
    (samples.astype(np.complex64).view(np.float32) * 8000).astype(np.int16).tofile(
        folder / "air.cs16"
    )
    return f"soapy:file={folder / 'air.cs16'},{arguments}"


def listen(settings, radio, *options, until="played"):
    """Presses Ctrl-C once those words are on stderr."""
    command = [BUILD / "peaktag", "detect", "-c", settings, "-s", "radio.driver=playback"]
    with subprocess.Popen(
        [*command, *options, radio],
        env=DRIVER,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    ) as child:
        log = ""
        while until not in log and (line := child.stderr.readline()):
            log += line
        child.send_signal(signal.SIGINT)
        log += child.stderr.read()
        events = [json.loads(line) for line in child.stdout]
    assert child.returncode == 0, log
    return events, log


def hear(bench, arguments, *options, **more):
    return listen(bench.settings, on_air(bench.folder, bench.air, arguments), *options, **more)


def run_out(bench, arguments, *options):
    """For a run that ends by itself."""
    radio = on_air(bench.folder, bench.air, f"end=fail,{arguments}")
    return peaktag("detect", "-c", bench.settings, *options, radio, env=DRIVER)


def peaks(events, field="offset"):
    return [event.get(field) for event in events if event["event"] == "peak"]


def gaps(events):
    return [(event["offset"], event["lost"]) for event in events if event["event"] == "gap"]


@pytest.fixture
def tuned(bench):
    bench.configure(
        'radio = { driver = "playback"; frequency = 5800000000; gain = 12; antenna = "B"; };'
    )
    return bench


def test_ctrl_c_drains_and_closes_the_radio(tuned):
    events, log = listen(tuned.settings, on_air(tuned.folder, tuned.air))
    assert [event["offset"] for event in events] == BURSTS
    for words in ["tuned 5800000000", "gain 12", "antenna B", "closed", "3 peaks"]:
        assert words in log


@pytest.mark.parametrize("chunk", [130, 65536])
@pytest.mark.parametrize(
    "habit",
    [
        "clock=samples",
        "clock=samples,rate_error=-9e-7",
        "clock=samples,drift=80e-6,buffer=10000",
        "clock=samples,drift=-80e-6,buffer=10000",
        "clock=bytes",
        "clock=bytes,key=RTLSDR,buffer=4096",
        "clock=stuck",
    ],
)
def test_stamps_make_no_gap_where_nothing_is_lost(tuned, habit, chunk):
    events, _ = hear(tuned, habit, f"--chunk={chunk}")
    assert (peaks(events), gaps(events)) == (BURSTS, [])
    assert peaks(events, "time_ns") == [7_000_000_000 + 1000 * offset for offset in BURSTS]


@pytest.mark.parametrize("chunk", [130, 65536])
@pytest.mark.parametrize(
    ("habit", "drop", "lost"),
    [
        ("clock=samples", 3000, 1000),
        ("clock=samples", 500, 4000),
        ("clock=samples,report=burst", 3000, 1000),
        ("clock=samples,report=abrupt", 3000, 1000),
        ("clock=samples,report=none", 3000, 1000),
        ("clock=samples,report=none", 3000, 1),
        ("clock=samples,report=none,drift=80e-6", 6000, 13000),
        ("clock=samples,key=RTLSDR", 3000, 1000),
        ("clock=bytes", 3000, 1000),
        ("clock=bytes", 3000, 1234),
        ("clock=bytes,key=RTLSDR", 500, 1500),
    ],
)
def test_stamps_give_the_length_of_a_loss(tuned, habit, drop, lost, chunk):
    events, _ = hear(tuned, f"{habit},drop={drop},lost={lost}", f"--chunk={chunk}")
    assert (peaks(events), gaps(events)) == (BURSTS, [(drop + lost, lost)])
    assert peaks(events, "time_ns")[2] == pytest.approx(7_019_872_000, abs=2000)


def test_a_fast_radios_first_loss_has_its_exact_length(tuned):
    events, _ = hear(tuned, "clock=samples,drop=1000,lost=18000", "-s", "sample_rate=245.76e6")
    assert gaps(events) == [(19000, 18000)]


def test_a_loss_that_looks_like_a_count_of_bytes_is_made_good_a_buffer_later(tuned):
    events, _ = hear(tuned, "clock=samples,report=none,drop=500,lost=500")
    assert (peaks(events), gaps(events)) == (BURSTS, [(1500, 500)])


@pytest.mark.parametrize("habit", ["", "report=burst", "report=abrupt", "clock=host"])
def test_without_good_stamps_a_loss_has_no_length(tuned, habit):
    events, log = hear(tuned, f"{habit},drop=3000")
    assert (peaks(events), gaps(events)) == ([0, 4000, 18872], [(3000, 0)])
    assert peaks(events, "time_ns")[1:] == [None, None]
    assert log.count("stamps do not follow") == (habit == "clock=host")


def test_a_clock_that_is_put_back_is_followed(tuned):
    events, _ = hear(tuned, "clock=samples,reset=3000,drop=9000")
    assert gaps(events) == [(3000, 0), (10000, 1000)]
    assert peaks(events, "time_ns") == [7_000_000_000, 2_005_000_000, 2_019_872_000]


def test_a_burst_that_nothing_follows_ends_the_run(tuned):
    result = run_out(tuned, "end=burst")
    assert result.offsets == BURSTS
    assert "ended its stream" in result.err


@pytest.mark.parametrize("end", ["zero", "quiet"])
def test_a_radio_that_stops_is_named_and_not_spun_on(tuned, end):
    started = time.monotonic()
    events, log = hear(tuned, f"end={end}", until="gone quiet")
    assert (peaks(events), log.count("gone quiet")) == (BURSTS, 1)
    assert int(re.search(r"(\d+) idle reads", log)[1]) <= 110 * (time.monotonic() - started)


@pytest.mark.parametrize(("habit", "warnings"), [("", 1), ("clock=samples", 0), ("drop=500", 0)])
def test_a_slow_link_is_named_if_the_driver_reports_no_losses(tuned, habit, warnings):
    _, log = hear(tuned, f"pace=1e4,{habit}")
    assert log.count("behind the clock") == warnings


@pytest.mark.parametrize("options", [[], ["-s", "format=ci16"]])
@pytest.mark.parametrize("scale", [2048, 32768])
def test_the_gain_of_a_peak_is_relative_to_the_full_scale(tuned, scale, options):
    events, _ = hear(tuned, f"scale={scale}", *options)
    assert peaks(events) == BURSTS
    assert peaks(events, "gain") == pytest.approx([0.5 * 8000 / scale] * 3, rel=0.03)


@pytest.mark.parametrize(
    ("arguments", "settings", "written"),
    [
        ("serial=7", "", []),
        ("biastee=1", "", ["biastee=true", "biastee=false"]),
        ("mute=1", "biastee=true", ["biastee=true", "biastee=false"]),
        ("mute=1", "biastee=false", ["biastee=false"]),
        ("power=true", "biastee=true", ["biastee=true"]),
        ("power=true", "biastee=false", ["biastee=false", "biastee=true"]),
        (
            "",
            "biastee=True, filter=wide",
            [
                "biastee=true",
                "the channel's filter=wide",
                "the channel's filter=auto",
                "biastee=false",
            ],
        ),
        ("biastee=false", "biastee=true", ["biastee=false"]),
        ("", "unlisted=3", ["unlisted=3"]),
        ("", "unlisted=true", ["unlisted=true", "unlisted=false"]),
    ],
)
def test_the_drivers_own_settings_are_written_and_put_back(tuned, arguments, settings, written):
    _, log = hear(tuned, arguments, "-s", f"radio.settings={settings}")
    assert re.findall(r"^set (.*)", log, re.MULTILINE) == written
    assert ("lists no setting" in log) == ("unlisted" in settings)


@pytest.mark.parametrize(
    ("arguments", "option", "status"),
    [
        ("end=burst", "--print=csv", 0),
        ("", "--print=csv", 1),
        ("", "--set=radio.settings=biastee=true,filter=narrow", 2),
        ("", "--set=sample_rate=1000.4", 2),
        ("", "--set=format=cu8", 2),
        ("", "--set=fft_size=100", 2),
        ("", "--start=5", 2),
        ("", "--set=channels=2", 2),
    ],
)
def test_a_bias_tee_is_turned_off_however_the_run_ends(tuned, arguments, option, status):
    result = run_out(tuned, f"biastee=true,{arguments}", option)
    assert result.status == status
    assert re.findall(r"^set biastee=(.*)", result.err, re.MULTILINE) == ["true", "false"]


@pytest.mark.parametrize(("word", "settings"), [("true", "agc"), ("yes", "")])
def test_a_bias_tee_that_came_on_as_the_radio_opened_is_off_after_a_refusal(tuned, word, settings):
    result = run_out(tuned, f"biastee={word}", f"--set=radio.settings={settings}")
    assert result.status == 2
    assert re.findall(r"^set biastee=(.*)", result.err, re.MULTILINE) == ["false"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT])
def test_a_signal_turns_a_bias_tee_off_though_the_output_is_stuck(tuned, number):
    reader, writer = os.pipe()
    os.write(writer, bytes(fcntl.fcntl(writer, fcntl.F_GETPIPE_SZ)))
    radio = on_air(tuned.folder, tuned.air, "biastee=true")
    command = ["timeout", "-sKILL", "60", BUILD / "peaktag", "detect", "-c", tuned.settings, radio]
    with subprocess.Popen(
        command, env=DRIVER, stdout=writer, stderr=subprocess.PIPE, text=True
    ) as child:
        assert "set biastee=true\n" in child.stderr
        child.send_signal(number)
        turned_off = "set biastee=false\n" in child.stderr
        os.close(reader)
    os.close(writer)
    assert turned_off


def two_tuners(bench, arguments):
    both = np.stack([bench.air, np.roll(bench.air, -7)], 1).ravel()
    return on_air(bench.folder, both, f"channels=2,{arguments}")


@pytest.mark.parametrize("chunk", [130, 65536])
@pytest.mark.parametrize(
    ("habit", "first", "lost"),
    [
        ("", BURSTS, []),
        ("streams=2", BURSTS, []),
        ("streams=2,clock=samples,late=333", [5000 - 333, 19872 - 333], []),
        ("streams=2,clock=samples,drop=3000,lost=777", BURSTS, [(3777, 777)]),
        ("streams=2,clock=samples,drop=3000,report=none", BURSTS, [(4000, 1000)]),
        ("streams=2,clock=samples,drop=3000,report=abrupt", BURSTS, [(4000, 1000)]),
        ("streams=2,drop=3000,lost=777", [0, 5000 - 777, 19872 - 777], [(3000, 0)]),
    ],
)
def test_two_tuners_stay_aligned(tuned, habit, first, lost, chunk):
    events, log = listen(
        tuned.settings, two_tuners(tuned, habit), "-schannels=2", f"--chunk={chunk}"
    )
    found = [peaks([e for e in events if e.get("channel") == channel]) for channel in (0, 1)]
    assert found == [first, [offset - 7 for offset in first if offset > 0]]
    assert gaps(events) == lost
    assert log.count("aligned by their first") == ("streams" in habit and "clock" not in habit)


def test_a_radio_that_refuses_its_second_channel_is_not_blamed_on_the_format(tuned):
    radio = two_tuners(tuned, "streams=1")
    result = peaktag("detect", "-c", tuned.settings, "-schannels=2", radio, env=DRIVER)
    assert result.status == 2
    assert "2 channels in one stream (invalid channel selection)" in result.err
    assert "format" not in result.err


@pytest.mark.parametrize(
    ("arguments", "setting", "words"),
    [
        ("", "sample_rate=1000.4", "runs at 1000 samples"),
        ("rates=2.5e6 10e6", "sample_rate=4e6", "set one of 2500000, 10000000"),
        ("lowest=325e6", "radio.frequency=100e6", "tuned to 325000000 Hz"),
        ("log_tune=1", "radio.frequency=100e6", "100000000 (the synthesiser is unlocked)"),
        ("", "format=cu8", "cannot give cu8"),
        ("", "format=ci2", "for files and pipes"),
        ("", "radio.settings=biastee=yes", "biastee=true or"),
        ("", "radio.settings=bias", "has no value"),
        ("", "radio.settings=filter=narrow", "no such filter"),
    ],
)
def test_what_the_radio_cannot_do_is_refused(tuned, arguments, setting, words):
    result = run_out(tuned, arguments, "-s", setting)
    assert (result.status, result.out) == (2, "")
    assert words in result.err


@pytest.mark.parametrize(
    ("arguments", "setting", "words"),
    [
        ("rates=1e6 2e6,step=30", "sample_rate=1e6", None),
        ("rates=1e6 2e6 3e6 4e6 5e6 6e6 7e6 8e6 9e6", "sample_rate=2.5e6", "may not run at"),
        ("step=1e4", "radio.frequency=100.003e6", "shows at +3000 Hz"),
        ("", "radio.frequency=7e9", "lists 0 to 6000000000"),
        ("", "radio.gain=80", "0 to 76 dB"),
    ],
)
def test_what_the_radio_may_not_do_gets_a_warning(tuned, arguments, setting, words):
    events, log = hear(tuned, f"clock=samples,{arguments}", "-s", setting)
    assert peaks(events) == BURSTS
    warnings = [line for line in log.splitlines() if "warning" in line and "quiet" not in line]
    assert [words in line for line in warnings] == ([True] if words else [])


def test_a_radio_with_no_automatic_gain_asks_for_one(bench):
    _, log = hear(bench, "", "-s", "radio.frequency=1e8")
    assert "no automatic gain" in log


def test_a_radio_that_fails_or_is_absent(tuned):
    failed = run_out(tuned, "")
    assert (failed.status, len(failed.out.splitlines())) == (1, 3)
    assert "the radio failed" in failed.err
    absent = peaktag("detect", "-c", tuned.settings, "soapy:", env=DRIVER)
    assert absent.status == 1
    assert "cannot open the radio" in absent.err


WITH_WAVEFORMS = [
    path
    for path in (ROOT / "conf").glob("*.cfg")
    if re.search("waveform =|find =", path.read_text())
]


@pytest.mark.parametrize("path", sorted(WITH_WAVEFORMS), ids=lambda path: path.stem)
def test_each_ready_set_up_finds_its_signal(path, tmp_path):
    """It is tuned, and names its references, as it was first released."""
    released = ROOT / "tests/abi/0.2/settings" / path.name.replace("-l1", "-gps")
    entry = re.search(r"\{ name.*?\}", released.read_text(), re.DOTALL)[0]
    one = re.sub(r'id = "\d+-\d+"', "id = 2", entry)
    words = [word.replace('"', "").replace(" ", "") for word in re.findall(r"\w+ = [^;]+", one)]
    peaktag("waveform", "-c", path, words[1].split("=")[1], *words[2:], "-o", tmp_path / "w.cf32")
    wanted = np.tile(
        np.fromfile(tmp_path / "w.cf32", np.complex64),
        {"gps": 12, "l1": 30}.get(path.stem.split("-")[1], 1),
    )
    air = 0.1 * np.random.default_rng(1).standard_normal(2 * len(wanted) + 4000).view(complex)
    air[1000 : 1000 + len(wanted)] += 0.2 * wanted
    if "radio" in path.read_text():
        events, log = listen(path, on_air(tmp_path, air))
        assert not re.search(r"^set .*=true", log, re.MULTILINE), "it powers an antenna unasked"
        tuning = re.search(r"radio = .*frequency = ([^;]*)", released.read_text())[1]
        assert f"tuned {float(tuning):.0f}\n" in log
    else:
        events = peaktag("detect", "-c", path, "-", input=air.astype(np.complex64).tobytes()).events
    best = max(events, key=lambda event: event["score"])
    assert best["offset"] == 1000 and best["reference"].rstrip("02") == words[0].split("=")[1]


def plugged_in(folder, *files):
    """Only these radios are found, whatever else this machine has."""
    return {**DRIVER, "SOAPY_SDR_ROOT": str(folder), "PLAYBACK_FILES": " ".join(map(str, files))}


def test_a_protocol_tunes_the_radio_that_is_plugged_in(tmp_path):
    scene = Scene("ais", 250e3, 25e3)
    on_air(tmp_path, scene.samples)
    one = plugged_in(tmp_path, tmp_path / "air.cs16")
    for command, key, expected in ("detect", "reference", 3), ("scan", "protocol", 1):
        result = peaktag(command, "--find", "ais", "soapy:", env=one)
        assert [event[key] for event in result.events] == ["ais"] * expected
        assert "tuned 162000000" in result.err
    tuned = peaktag("detect", "--find", "ais", "-s", "radio.frequency=161.9e6", "soapy:", env=one)
    assert tuned.events == [] and "tuned 161900000" in tuned.err
    for files, words in ([], "finds none"), (["a", "b"], "several radios"):
        result = peaktag("detect", "--find", "ais", "soapy:", env=plugged_in(tmp_path, *files))
        result.assert_refused(words)
