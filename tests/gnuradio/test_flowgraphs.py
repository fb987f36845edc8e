"""Each example flowgraph, compiled by grcc and run."""

import os
import re
import shutil
import socket
import subprocess
import sys

import numpy as np
import pytest
from conftest import BUILD, ROOT, peaktag

pytest.importorskip("gnuradio.peaktag")
yaml = pytest.importorskip("yaml")  # which Companion needs too
pytestmark = pytest.mark.skipif(not shutil.which("grcc"), reason="no grcc")


@pytest.fixture
def run(tmp_path):
    """Compiles a flowgraph, and runs a program that has its class as `made`. Gives its output."""
    environment = {
        **os.environ,
        "GRC_BLOCKS_PATH": str(ROOT / "plugin/gnuradio/grc"),
        "PYTHONPATH": str(BUILD / "python"),
        "QT_QPA_PLATFORM": "offscreen",
        "HOME": str(tmp_path),
    }

    def call(*command):
        done = subprocess.run(
            command,
            cwd=tmp_path,
            env=environment,
            capture_output=True,
            text=True,
            timeout=60,
            check=False,
        )
        assert done.returncode == 0, done.stdout[-500:] + done.stderr
        return done.stdout

    def compile_and_run(name, program, folder=ROOT / "flowgraphs"):
        call(sys.executable, shutil.which("grcc"), "-o", tmp_path, folder / f"{name}.grc")
        imports = (
            "import pmt, time\nfrom gnuradio import blocks, digital\n"
            f"from {name} import {name} as made\n"
            "results = open('results', 'w', buffering=1)\n"
        )
        return call(sys.executable, "-c", imports + program)

    return compile_and_run


@pytest.fixture
def results(run, tmp_path):
    """Like `run`, but gives the words of each line that the program printed to `results`.

    Blocks print from C++, through a buffer of their own, so on stdout lines would be mixed up."""

    def run_and_read(name, program):
        run(name, program)
        return [line.split() for line in (tmp_path / "results").read_text().splitlines()]

    return run_and_read


def test_bursts_finds_each_one_with_its_carrier(results):
    found = results(
        "bursts",
        """
from PyQt5 import Qt
application = Qt.QApplication([])
graph, peaks = made(), blocks.message_debug()
graph.msg_connect(graph.correlator, "peaks", peaks, "store")
graph.start()
while peaks.num_messages() < 50:
    application.processEvents()
    time.sleep(0.01)
graph.stop()
graph.wait()
for peak in map(pmt.to_python, map(peaks.get_message, range(50))):
    print(peak["offset"], peak["frequency"], peak["gain"], file=results)
""",
    )
    offsets, carriers, gains = np.array(found, float).T
    assert set(np.diff(offsets)) == {2000}
    assert carriers == pytest.approx(700, abs=40)
    assert max(gains) > 5 * min(gains)


def test_packets_all_arrive_where_corr_est_cc_finds_none(results):
    found = results(
        "packets",
        """
graph, packets, tags = made(), blocks.message_debug(), blocks.vector_sink_c()
graph.msg_connect(graph.to_packets, "pdus", packets, "store")
graph.connect(graph.matched, digital.corr_est_cc(graph.preamble, graph.sps, 0), tags)
graph.run()
for i, sent in enumerate(graph.payloads):
    print(list(pmt.u8vector_elements(pmt.cdr(packets.get_message(i)))) == list(sent), file=results)
print(packets.num_messages(), len(tags.tags()), file=results)
""",
    )
    assert found == [["True"]] * 50 + [["50", "0"]]


def test_access_code_tags_each_word_whatever_the_deviation(results):
    found = results(
        "access_code",
        """
for deviation in 9e3, 12.5e3, 16e3:
    graph, kept = made(sent_hz=deviation), blocks.vector_sink_c()
    graph.connect(graph.search, kept)
    graph.run()
    for tag in kept.tags():
        if str(tag.key) == "peaktag":
            print(tag.offset, pmt.to_python(tag.value)["errors"], file=results)
""",
    )
    offsets, errors = np.array(found, int).T
    delays = offsets - np.tile(160 + 2400 * np.arange(50), 3)
    assert np.ptp(delays) <= 3
    assert 0 < delays[0] < 40  # the modulator's filter
    assert not errors.any()


def test_decode_gives_each_packets_bytes_from_its_burst(results):
    found = results(
        "decode",
        """
graph, packets, bursts = made(), blocks.message_debug(), blocks.message_debug()
graph.msg_connect(graph.to_packets, "pdus", packets, "store")
graph.msg_connect(graph.search, "bursts", bursts, "store")
graph.start()
while min(packets.num_messages(), bursts.num_messages()) < 10:
    time.sleep(0.01)
graph.stop()
graph.wait()
for i in range(10):
    event, samples = pmt.to_python(bursts.get_message(i))
    text = bytes(pmt.u8vector_elements(pmt.cdr(packets.get_message(i)))).decode()
    print(text, len(samples), event["burst_is_short"], round(event["frequency"], -2), file=results)
""",
    )
    assert found == [["packet", str(i), "768", "False", "3100.0"] for i in range(10)]


def test_gps_sky_lists_the_satellites(run, tmp_path):
    air = np.random.default_rng(1).standard_normal(32000).view(complex)
    for prn, delay, doppler in [(7, 1234, 4300), (29, 50, -11000)]:
        peaktag(
            "waveform",
            "-s",
            "sample_rate=4e6",
            "gps-ca",
            f"id={prn}",
            "repeat=4",
            "-o",
            tmp_path / "code",
        )
        code = np.roll(np.fromfile(tmp_path / "code", np.complex64), delay)
        air += 0.15 * code * np.exp(2j * np.pi * doppler / 4e6 * np.arange(16000))
    air.astype(np.complex64).tofile(tmp_path / "gps.cf32")
    printed = run("gps_sky", "made().run()")
    assert re.findall(r"reference \. (\w+).*offset \. (\d+)", printed) == [
        ("G29", "50"),
        ("G07", "1234"),
    ]


@pytest.mark.parametrize(
    ("name", "due", "blocks"),
    [("time_difference", {(1, 17, 30), (2, -25, -12)}, 8), ("passive_radar", {(1, 90, 120)}, 2)],
)
def test_live_references_give_their_delays(run, name, due, blocks):
    found = [
        tuple(round(float(re.search(rf"\({key} \. ([^)]+)", line)[1])) for key in keys)
        for line in run(name, "made().run()").splitlines()
        for keys in [("channel", "delay", "frequency")]
        if "delay" in line
    ]
    assert set(found) == due
    assert len(found) >= blocks * len(due)


def test_remote_keeps_its_tags_over_loopback(results):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    found = results(
        "remote",
        f"""
graph = made(address="tcp://127.0.0.1:{port}")
graph.tags.set_save_all(True)
graph.run()
for tag in graph.tags.current_tags():
    print(tag.key, tag.offset, file=results)
""",
    )
    assert [int(offset) for key, offset in found if key == "marker"] == list(
        range(0, 1000001, 250000)
    )
    assert list(np.diff([int(offset) for key, offset in found if key == "peaktag"])) == [100000] * 9


@pytest.mark.parametrize(("names", "count"), [("lte", 3), ("lte,wmbus", 5)])
def test_a_protocol_is_chosen_or_typed_in_companion(run, tmp_path, names, count):
    graph = yaml.safe_load((ROOT / "flowgraphs/gps_sky.grc").read_text())
    (search,) = [block for block in graph["blocks"] if block["name"] == "search"]
    search["parameters"] = {"find": names, "sample_rate": "samp_rate"}
    (tmp_path / "gps_sky.grc").write_text(yaml.dump(graph))
    (tmp_path / "gps.cf32").write_bytes(bytes(80))
    printed = run("gps_sky", "print(made().search.info()['references'])", tmp_path)
    assert printed.split()[-1] == str(count)
