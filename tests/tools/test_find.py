"""--find and the catalogue: each protocol on a transmission that peaktag had no part in making."""

import os
import re

import numpy as np
import peaktag as package
import pytest
from conftest import ROOT, peaktag, require_backend
from protocol_scenes import Scene, noise, save, shifted, sigmf
from transmissions import TRANSMISSIONS

SATELLITES = {
    "gps": ("gps-ca", 7, "G07", 2.048e6),
    "galileo": ("galileo-e1", 11, "E11", 2.4e6),
    "beidou": ("beidou-b1c", 33, "C33", 2.4e6),
    "glonass": ("glonass-ca", -1, "R-1", 2.4e6),
}
NAMES = sorted(path.stem for path in (ROOT / "conf/protocols").glob("*.cfg"))

# A protocol, a variant of its transmission, and the reference that must tag it.
VARIANTS = [
    *(
        (name, {}, name)
        for name in ["adsb", "ais", "ble", "droneid", "gsm", "p25", "rs41", "wmbus", "zigbee"]
    ),
    *(("dmr", {"kind": kind}, f"dmr-{kind}") for kind in ("bs", "ms", "direct1", "direct2")),
    *(("pocsag", {"baud": baud}, f"pocsag{baud}") for baud in (512, 1200, 2400)),
    ("ccsds", {}, "ccsds-gmsk9600"),
    ("ccsds", {"symbol_rate": 2400}, "ccsds-gmsk2400"),
    ("ccsds", {"modulation": "bpsk"}, "ccsds-bpsk9600"),
    ("dstar", {}, "dstar"),
    ("ert", {"kind": "scm"}, "ert-scm"),
    ("ert", {"kind": "scm+"}, "ert-16a3"),
    ("ert", {"kind": "idm"}, "ert-16a3"),
    ("lora", {"spreading_factor": 7}, "lora-sf7"),
    ("lora", {"spreading_factor": 9}, "lora-sf9"),
    ("lte", {"identity": 2}, "pss2"),
    ("nr", {"identity": 1}, "nr-15k-pss1"),
    ("nr", {"identity": 0, "spacing": 30e3}, "nr-30k-pss0"),
    ("nxdn", {"symbol_rate": 2400}, "nxdn48"),
    ("nxdn", {"symbol_rate": 4800}, "nxdn96"),
    ("wifi", {}, "ltf"),
    ("wmbus", {"mode": "c"}, "wmbus"),
    ("wmbus", {"mode": "s"}, "wmbus-s"),
]
# A chirp's delay and frequency trade against each other. These are in chips and Hz.
AMBIGUOUS = {"lora": (8, 8e3), "droneid": (3, 50e3)}


def find(names, arguments, *more, **options):
    return peaktag("detect", "--advice", 0, "--find", names, *more, *arguments, **options)


def assert_tagged(events, scene, name, starts=None):
    starts = scene.starts if starts is None else starts
    starts = starts[:-1] if name == "nxdn" else starts  # the last frame has none after it
    symbols = AMBIGUOUS.get(name, [1.6])[0]
    assert [event["offset"] for event in events] == pytest.approx(
        starts, abs=symbols * scene.symbol
    )


def test_every_protocol_is_tested():
    assert sorted({*(name for name, *_ in VARIANTS), *SATELLITES}) == NAMES
    assert sorted(package.protocols()) == NAMES and len(TRANSMISSIONS) + len(SATELLITES) == 23


@pytest.mark.parametrize(("name", "variant", "reference"), VARIANTS, ids=str)
def test_a_transmission_is_tagged_with_no_settings(name, variant, reference, tmp_path):
    scene = Scene(name, **variant)
    events = find(name, scene.saved(tmp_path)).events
    idm_preamble = 32 * scene.symbol * (variant.get("kind") == "idm")
    assert_tagged(events, scene, name, scene.starts + idm_preamble)
    assert events[-1]["reference"] == reference
    if name != "adsb":  # four pulses say little of their carrier
        hertz = AMBIGUOUS.get(name, [0, 0.05 * scene.rate / scene.symbol])[1]
        assert events[-1]["frequency"] == pytest.approx(scene.carrier, abs=hertz)


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("name", ["ais", "ccsds", "dmr", "dstar", "nxdn", "p25", "pocsag", "rs41"])
def test_it_is_tagged_once_in_a_receivers_audio(name, sign, tmp_path):
    scene = Scene(name, carrier=600, snr_db=30).demodulated()
    scene.samples *= sign
    assert_tagged(find(name, scene.saved(tmp_path)).events, scene, name)


@pytest.mark.parametrize("backend", ["liquid", "cuda"])
def test_every_back_end_finds_a_protocol(backend, tmp_path):
    require_backend(backend)
    for name in "ais", "lte", "dmr":
        scene = Scene(name)
        events = find(name, scene.saved(tmp_path), "-s", f"backend={backend}").events
        assert_tagged(events, scene, name)


def sky(name, milliseconds, carrier=3100.0, rate=None):
    """One satellite at 47 dB-Hz, whose data changes sign between periods."""
    waveform, number, _, usual = SATELLITES[name]
    rate = rate or usual
    code = package.waveform(waveform, rate, id=number)
    count = int(milliseconds * rate / 1e3)
    signs = np.random.default_rng(3).choice([-1, 1], count // len(code) + 2)
    sent = np.kron(signs, code / np.sqrt(np.mean(abs(code) ** 2)))[len(code) - 500 :][:count]
    return shifted(sent, carrier, rate) * (10**4.7 / rate) ** 0.5 + noise(count), rate


@pytest.mark.parametrize("name", SATELLITES)
def test_a_satellite_is_acquired(name, tmp_path):
    milliseconds = {"galileo": 24, "beidou": 30}.get(name, 11)
    (event,) = find(name, save(tmp_path, *sky(name, milliseconds))).events
    assert (event["reference"], event["offset"]) == (SATELLITES[name][2], 500)
    assert event["frequency"] == pytest.approx(3100, abs=150)


def test_a_dwell_is_shortened_to_fit_a_recording_unless_it_is_set(tmp_path):
    arguments = save(tmp_path, *sky("gps", 5))
    assert [event["reference"] for event in find("gps", arguments).events] == ["G07"]
    result = find("gps", arguments, "-s", "integrate.count=10")
    assert result.events == [] and "dwell needs" in result.err


def test_a_burst_outside_the_band_is_no_satellite(tmp_path):
    """At some lags, it lies just after one period's window, and within the other's."""
    air = 0.01 * noise(24_000)
    air[9000:11_400] += shifted(np.convolve(noise(2400, 2), np.hanning(10), "same"), 3e6, 8e6)
    narrow = ["-s", "frequency.min=-1e3", "-s", "frequency.max=1e3"]
    assert find("gps", save(tmp_path, air, 8e6), *narrow).events == []


def test_satellites_at_an_intermediate_frequency_of_a_quarter_of_the_rate(tmp_path):
    samples, rate = sky("gps", 11, 1.5e6 - 2000, 6e6)
    (event,) = find("gps", save(tmp_path, samples.real, rate)).events
    assert event["frequency"] == pytest.approx(1.5e6 - 2000, abs=200)


def test_a_known_tuning_gives_the_channels_and_no_other_carriers(tmp_path):
    on, off = (Scene("ais", 250e3, carrier) for carrier in (-24e3 - 50e3, 90e3))
    both = on.samples + np.roll(off.samples, 3000)

    def carriers(arguments, *more):
        return {round(event["frequency"], -3) for event in find("ais", arguments, *more).events}

    assert carriers(sigmf(tmp_path, both, 250e3, 162.05e6)) == {-74e3}
    assert carriers(sigmf(tmp_path, both, 250e3, 162.05e6), "-s", "frequency=all") == {-74e3, 90e3}
    assert carriers(sigmf(tmp_path, both, 250e3, 10.7e6)) == {-74e3, 90e3}
    assert carriers(sigmf(tmp_path, both, 250e3, 1e14)) == {-74e3, 90e3}
    assert carriers(save(tmp_path, both, 250e3)) == {-74e3, 90e3}


def test_a_known_tuning_places_a_dwell(tmp_path):
    samples, rate = sky("gps", 11, -400e3 + 3100, 4e6)
    (event,) = find("gps", sigmf(tmp_path, samples, rate, 1575.82e6)).events
    assert event["frequency"] == pytest.approx(-400e3 + 3100, abs=150)


def test_other_settings_override_a_protocol(tmp_path):
    scene = Scene("p25", 250e3, 60e3)
    arguments = scene.saved(tmp_path)

    def count(*settings):
        return len(find("p25", arguments, *(w for each in settings for w in ("-s", each))).events)

    assert count() == count("carriers=61e3") == count("frequency.min=5e4", "frequency.max=7e4") == 3
    assert count("carriers=-60e3") == count("frequency.min=-5e3", "frequency.max=5e3") == 0
    assert count("spacing=1e6") == 1
    assert count("carriers=60e3", "threshold=0.99") == 0
    assert count("carriers=60e3", "threshold=0.7") >= 3


def test_several_protocols_each_keep_their_own_spacing_beside_other_references(tmp_path):
    dmr, pager = Scene("dmr", carrier=-13e3), Scene("pocsag", carrier=12e3, baud=2400)
    pager.samples[: len(dmr.samples)] += dmr.samples
    arguments = pager.saved(tmp_path)
    events = find("dmr,pocsag", arguments).events
    assert_tagged([e for e in events if e["reference"] == "dmr-bs"], dmr, "dmr")
    assert_tagged([e for e in events if e["reference"] != "dmr-bs"], pager, "pocsag")
    for names, more in ("DMR, pocsag,dmr,", []), ("dmr", ["--find", "POCSAG"]):
        assert find(names, arguments, *more).events == events
    (tmp_path / "c.cfg").write_text(
        'find = [ "dmr", "pocsag" ];\n'
        'references = ( { waveform = "barker"; symbol_rate = 9600; } );'
    )
    assert peaktag("detect", "-c", tmp_path / "c.cfg", *arguments).events == events
    assert "barker" in peaktag("info", "-c", tmp_path / "c.cfg").out
    from_python = package.detect(pager.samples, find=["dmr", "pocsag"], sample_rate=48e3)
    assert from_python["offset"].tolist() == [event["offset"] for event in events]


def test_references_that_are_given_later_replace_those_of_a_files_protocol():
    own = 'references=({ name = "mine"; waveform = "gps-ca"; id = 3; })'
    plan = peaktag("info", "-c", ROOT / "conf/rtlsdr-gps.cfg", "-s", own).out
    assert "mine" in plan and "G01" not in plan and "6.4 dB" in plan  # ten periods' threshold
    longer = peaktag(
        "info", "-c", ROOT / "conf/rtlsdr-gps.cfg", "-s", own.replace("gps-ca", "galileo-e1")
    )
    assert re.search(r"^integrate.count +10 ", longer.out, re.MULTILINE)
    assert "G01" in peaktag("info", "--find", "gps", "-s", own).out


@pytest.mark.parametrize(
    ("names", "rate", "words"),
    [
        ("wifi", 2.4e6, ["wifi needs at least 16562500 samples a second", "2400000"]),
        ("dmr,adsb", 48e3, ["adsb needs at least 2000000"]),
        ("dmx", 48e3, ['no protocol "dmx"', "dmr", "zigbee"]),
        ("gps,lte", 4e6, ["gps is found in dwells and lte in bursts"]),
        ("missing.cfg", 4e6, ["missing.cfg", "cannot read"]),
        ("", 4e6, ["--find needs a protocol"]),
    ],
)
def test_what_cannot_be_found_is_refused(names, rate, words, tmp_path):
    find(names, save(tmp_path, noise(100), rate)).assert_refused(*words)


def test_a_name_may_be_written_as_people_write_it():
    for name in "ADS-B", "D-STAR", "Wi-Fi", "wM-Bus":
        assert name.replace("-", "").lower() in peaktag("protocols", "--find", name).out


MINE = """title = "Mine"; bandwidth = 12.5e3; carrier_error = 1e3;
references = ( { name = "%s"; waveform = "sync-word"; hex = "fb30a0"; symbol_rate = 4800;
                 modulation = "fsk"; deviation = 1800; coherent = false; } );"""


def test_users_add_protocols_by_a_folder_or_a_path(tmp_path):
    folder = tmp_path / "my [own]"
    folder.mkdir()
    for name in "mine", "dmr":
        (folder / f"{name}.cfg").write_text(MINE % f"own-{name}")
    arguments = Scene("p25").saved(tmp_path)
    environment = {**os.environ, "PEAKTAG_PROTOCOL_PATH": f"/nowhere::{folder}"}
    for name in "mine", "dmr":
        events = find(name, arguments, env=environment).events
        assert [event["reference"] for event in events] == [f"own-{name}"] * 3
    unknown = peaktag("detect", "--find", "yours", *arguments, env=environment)
    assert unknown.status == 2
    assert "/nowhere in PEAKTAG_PROTOCOL_PATH is not a readable folder" in unknown.err
    listed = peaktag("protocols", env=environment).out.splitlines()
    assert [line.split()[0] for line in listed[1:-4]] == sorted([*NAMES, "mine"])
    assert str(folder) in listed[-1]
    assert len(find(folder / "mine.cfg", arguments).events) == 3
    (tmp_path / "c.cfg").write_text('find = "my [own]/mine.cfg";')
    assert len(peaktag("detect", "-c", tmp_path / "c.cfg", *arguments).events) == 3


def test_a_stream_keeps_a_protocols_path_when_the_folder_changes(tmp_path, monkeypatch):
    (tmp_path / "mine.cfg").write_text(MINE % "mine")
    monkeypatch.chdir(tmp_path)
    with package.Stream(find="mine.cfg", sample_rate=48e3) as stream:
        monkeypatch.chdir("/")
        stream.push(Scene("p25", carrier=0).demodulated().samples)
    assert len(stream.events()) == 3


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("bandwidth = 1e3;", ["needs `references`"]),
        (MINE.replace("bandwidth = 12.5e3;", ""), ["width of its signal"]),
        (MINE + "bandwith = 3;", ["mine.cfg:3", 'nearest known key is "bandwidth"']),
        (MINE + "sample_rate = 1e6;", ["sample_rate is a setting"]),
        (MINE + "channels = [ 1e6, -2 ];", ["channels takes up to 256 numbers"]),
        (MINE.replace("Mine", "two\tcolumns"), ["on one line"]),
        (MINE.replace("4800", "1e6"), ["none of the references of mine fits"]),
        ("bandwidth = 1e3; references = ( { channel = 0; } );", ["no live reference"]),
    ],
)
def test_a_wrong_protocol_is_refused_by_its_cause(text, words, tmp_path):
    (tmp_path / "mine.cfg").write_text(text)
    find(tmp_path / "mine.cfg", save(tmp_path, noise(100), 48e3)).assert_refused(*words)


def test_a_protocols_file_is_no_settings_file():
    peaktag("info", "-c", ROOT / "conf/protocols/dmr.cfg").assert_refused("in `find`")


def test_a_protocols_frequency_is_not_taken_for_a_recordings(tmp_path):
    cut = tmp_path / "cut.sigmf-meta"
    assert find(
        "p25", Scene("p25").saved(tmp_path), "-s", "burst.length=99", "--bursts", cut
    ).events
    assert "851012500" not in cut.read_text()


def test_companion_offers_every_protocol():
    for block in "correlator", "sink":
        text = (ROOT / f"plugin/gnuradio/grc/peaktag_{block}.block.yml").read_text()
        for key in "options", "option_labels":
            listed = text.partition("id: find")[2].partition(f"{key}: [")[2].partition("]")[0]
            assert [name.strip() for name in listed.split(",")][1:] == NAMES


def test_the_manual_lists_every_protocol():
    rows = (ROOT / "docs/protocols.md").read_text().partition("## The catalogue")[2]
    rows = rows.partition("\n## ")[0].splitlines()
    assert sorted(row.split("`")[1] for row in rows if row.startswith("| `")) == NAMES
