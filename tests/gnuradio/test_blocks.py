"""The blocks, in real flowgraphs. With REQUIRE_GPU=1 they run on the cuda back end."""

import os
import subprocess
import sys
import threading
import time

import numpy as np
import pytest
from conftest import BUILD, BURSTS

os.environ.update(GR_CONF_LOG_LOG_FILE="stdout", GR_CONF_LOG_LOG_LEVEL="info")
peaktag = pytest.importorskip("gnuradio.peaktag")

import pmt
from gnuradio import blocks, digital, fft, gr

BACKEND = "cuda" if os.environ.get("REQUIRE_GPU") == "1" else "auto"
FIT_REACH = 4  # the fit looks 2 + L / 64 lags to each side of a peak, which delays the output


def correlator(bench, *arguments, **settings):
    return peaktag.correlator(bench.settings, *arguments, backend=BACKEND, **settings)


def tag(offset, key, value):
    return gr.python_to_tag((offset, pmt.intern(key), value, pmt.PMT_F))


def rx_time(offset, seconds, fraction):
    return tag(
        offset, "rx_time", pmt.make_tuple(pmt.from_uint64(seconds), pmt.from_double(fraction))
    )


def values(sink, key="peaktag"):
    return [(t.offset, pmt.to_python(t.value)) for t in sink.tags() if str(t.key) == key]


def offsets(sink, key="peaktag"):
    return [offset for offset, _ in values(sink, key)]


def messages(store):
    return [pmt.to_python(store.get_message(i)) for i in range(store.num_messages())]


def wait_until(holds):
    deadline = time.monotonic() + 20
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.001)


class Chain:
    """source -> block -> `out`, with its messages in `peaks`."""

    def __init__(self, source, block, tags=()):
        self.graph, self.block = gr.top_block(), block
        self.source = (
            source
            if hasattr(source, "to_basic_block")
            else blocks.vector_source_c(source, False, 1, tags)
        )
        self.out, self.peaks = blocks.vector_sink_c(), blocks.message_debug()
        self.graph.connect(self.source, block, *[self.out] * isinstance(block, peaktag.correlator))
        self.graph.msg_connect(block, "peaks", self.peaks, "store")

    def run(self, *most_items):
        self.graph.run(*most_items)
        return self

    @property
    def samples(self):
        return np.array(self.out.data(), np.complex64)


class Radio(gr.sync_block):
    """A source that gives only what the test sends, and pauses in between. None ends it."""

    def __init__(self):
        super().__init__("radio", None, [np.complex64])
        self.chunks = []
        self.send = self.chunks.append

    def work(self, inputs, outputs):
        if not self.chunks:
            time.sleep(0.001)
            return 0
        if self.chunks[0] is None:
            return -1
        count = min(len(outputs[0]), len(self.chunks[0]))
        outputs[0][:count], self.chunks[0] = self.chunks[0][:count], self.chunks[0][count:]
        if len(self.chunks[0]) == 0:
            self.chunks.pop(0)
        return count


@pytest.mark.parametrize("most_items", [1, 7, 1000, 10000000])
def test_the_samples_are_unchanged_and_the_tags_are_the_commands(bench, most_items):
    bench.air[3000] = np.nan
    bench.air.tofile(bench.folder / "air.cf32")
    upstream = [tag(0, "first", pmt.PMT_T), tag(19999, "last", pmt.PMT_T)]
    chain = Chain(bench.air, correlator(bench), upstream).run(most_items)
    assert chain.samples.tobytes() == bench.air.tobytes()
    assert (offsets(chain.out, "first"), offsets(chain.out, "last")) == ([0], [19999])
    assert offsets(chain.out) == BURSTS
    for (_, fields), event in zip(values(chain.out), bench.detect().events, strict=True):
        assert fields == pytest.approx(event, rel=1e-3, abs=1e-3)
    energy_over_noise = 128 * 0.5**2 / (2 * 0.05**2)
    assert values(chain.out)[1][1]["peak_snr_db"] == pytest.approx(
        10 * np.log10(energy_over_noise), abs=1
    )
    assert messages(chain.peaks) == [fields for _, fields in values(chain.out)]


@pytest.mark.parametrize("count", [0, 1, 100, 128])
def test_short_streams(bench, count):
    chain = Chain(bench.air[:count], correlator(bench)).run()
    assert chain.samples.tobytes() == bench.air[:count].tobytes()
    assert offsets(chain.out) == [0] * (count == 128)
    alone = Chain(bench.air[:count], peaktag.sink(bench.settings, backend=BACKEND)).run()
    assert len(messages(alone.peaks)) == (count == 128)


def test_a_reference_of_131072_samples():
    air = np.random.default_rng(2).standard_normal(1200000).astype(np.float32).view(np.complex64)
    reference = air[-131072:].copy()
    air[1000:132072] += reference
    chain = Chain(air, peaktag.correlator("", reference, sample_rate=1e6, backend=BACKEND)).run()
    assert chain.samples.tobytes() == air.tobytes()
    assert offsets(chain.out) == [1000, len(air) - 131072]


def test_the_synchronisers_tags_and_the_score(bench):
    air = (3 * bench.air * np.exp(1j * (0.5 + 0.01 * (np.arange(20000) - 5000)))).astype(
        np.complex64
    )
    twins = {"twin": bench.sync * np.linspace(0.5, 1, 128)}
    chain = Chain(air, correlator(bench, twins, mark_delay=40, frequency={"min": -4e3, "max": 4e3}))
    scores = blocks.vector_sink_f()
    chain.graph.connect((chain.block, 1), scores)
    chain.run()
    assert offsets(chain.out) == sorted(BURSTS * 2)
    wanted = {"corr_start": 1, "corr_est": 1, "phase_est": 0.9, "time_est": 0, "amp_est": 1 / 1.5}
    for key, value in wanted.items():
        assert offsets(chain.out, key) == [offset + 40 for offset in BURSTS]
        assert values(chain.out, key)[1][1] == pytest.approx(value, abs=0.05)
    assert values(chain.out, "freq_est")[1][1] == pytest.approx(0.01, abs=1e-3)
    assert list(np.flatnonzero(np.array(scores.data()) > 0.5)) == BURSTS


def test_the_synchronisers_tags_go_with_the_strongest_of_those_that_overlap(bench):
    air = bench.air.copy()
    air[4970 : 4970 + 128] += 0.2 * bench.sync
    chain = Chain(air, correlator(bench, mark_delay=0, overlap=4)).run()
    peaks = [(offset, fields["stronger"]) for offset, fields in values(chain.out)]
    assert peaks == [(BURSTS[0], 0), (4970, 1), (5000, 0), (BURSTS[2], 0)]
    assert offsets(chain.out, "phase_est") == BURSTS


@pytest.mark.parametrize(
    ("format", "dtype"), [("cf32", np.float32), ("ci16", np.int16), ("ci8", np.int8)]
)
def test_each_format_on_two_channels(bench, format, dtype):
    graph, block, outs, sent = gr.top_block(), correlator(bench, format=format, channels=2), [], []
    for channel in range(2):
        raw = (np.roll(bench.air, -300 * channel).view(np.float32) * 100).astype(dtype)
        sent.append(list(raw.tobytes()))
        outs.append(blocks.vector_sink_b(2 * raw.itemsize))
        graph.connect(
            blocks.vector_source_b(sent[-1], False, 2 * raw.itemsize), (block, channel), outs[-1]
        )
    graph.run()
    assert [list(out.data()) for out in outs] == sent
    assert [offsets(out) for out in outs] == [BURSTS, [4700, 19572, 19700]]
    assert {fields["channel"] for _, fields in values(outs[1])} == {1}


@pytest.mark.skipif(not (BUILD / "peaktag-stages/blanker.so").exists(), reason="no OpenACC example")
def test_a_stage_changes_what_is_searched_and_not_what_is_handed_on(bench):
    bench.air[5010] = 1e3
    assert offsets(Chain(bench.air, correlator(bench, stages=[])).run().out) != BURSTS
    blanker = {"library": "blanker.so", "arguments": "level=2 guard=3"}
    chain = Chain(bench.air, correlator(bench, stages=[blanker])).run()
    assert offsets(chain.out) == BURSTS
    assert np.array_equal(chain.samples, bench.air)


def test_input_from_the_device_is_refused(bench, monkeypatch):
    monkeypatch.setenv("FAIL_AT", "1000000")
    stand_in = {} if BACKEND == "cuda" else {"library": BUILD / "libfailing.so"}
    with pytest.raises(ValueError, match="peaktag_cuda_push"):
        correlator(bench, cuda={"input": "device", **stand_in})


def test_time_stamps_gaps_and_a_wrong_rate(bench, capfd):
    rate = pmt.from_double(2e6)
    stamps = [rx_time(0, 1000, 0.25), rx_time(5050, 1000, 0.25505), rx_time(9000, 2000, 0.0)]
    chain = Chain(
        bench.air, correlator(bench), [*stamps, tag(0, "rx_rate", rate), tag(9, "rx_rate", rate)]
    ).run()
    assert [fields["time_ns"] for _, fields in values(chain.out)] == [
        1000250000000,
        1000255000000,
        2000010872000,
    ]
    assert offsets(chain.out, "peaktag_gap") == [9000]
    assert offsets(chain.out, "rx_time") == [0, 5050, 9000]
    log = "".join(capfd.readouterr())
    assert log.count("rx_rate") == 1
    assert log.count("back end") == 1
    assert offsets(
        Chain(bench.air, correlator(bench), [stamps[0], rx_time(5050, 7, 0.0)]).run().out
    ) == [0, 19872]


def test_tags_are_not_repeated_while_many_gaps_wait(bench):
    stamps = [rx_time(20 * i, i, 0.0) for i in range(1000)]
    block = peaktag.correlator(
        "", bench.sync[:8], sample_rate=1e6, frequency={"max": 4e5, "step": 1e3}
    )
    assert offsets(Chain(bench.air, block, stamps).run().out, "rx_time") == list(
        range(0, 20000, 20)
    )


def test_a_source_that_has_finished_does_not_hold_its_sink_back(bench):
    graph, sink = gr.top_block(), peaktag.sink(bench.settings, name="brief", backend=BACKEND)
    graph.connect(blocks.vector_source_c(bench.air, True), blocks.head(8, 12000000), sink)
    graph.connect(peaktag.source("brief"), blocks.head(8, 1000), blocks.null_sink(8))
    graph.start()
    wait_until(lambda: sink.info()["peaks"] == 1800)
    graph.wait()


def test_the_sink_reports_in_either_mode(bench):
    found = Chain(bench.air, peaktag.sink(bench.settings, backend=BACKEND)).run()
    assert [fields["offset"] for fields in messages(found.peaks)] == BURSTS
    best = Chain(bench.air, peaktag.sink(bench.settings, backend=BACKEND, report="best")).run()
    assert [fields["frame"] for fields in messages(best.peaks)] == list(range(40))


def test_a_source_gives_its_sinks_stream_to_another_flowgraph(bench):
    second, out = gr.top_block(), blocks.vector_sink_c()
    second.connect(peaktag.source("radio"), out)
    second.start()
    named = peaktag.sink(bench.settings, name="radio", backend=BACKEND)
    Chain(np.tile(bench.air, 30), named, [tag(77, "kept", pmt.PMT_T)]).run()
    second.wait()
    assert np.array_equal(out.data(), np.tile(bench.air, 30))
    assert offsets(out) == [20000 * i + offset for i in range(30) for offset in BURSTS]
    assert offsets(out, "kept") == [77]
    with pytest.raises(ValueError, match="already"):
        peaktag.source("radio")


def test_changes_by_call_and_by_message(bench):
    radio = Radio()
    chain = Chain(radio, correlator(bench))
    chain.graph.start()

    def send():
        before = chain.block.info()["samples"]
        radio.send(bench.air)
        wait_until(lambda: chain.block.info()["samples"] == before + 20000)

    assert chain.block.set_threshold(0.999) == 0
    send()
    command = {"threshold": 0.5, "name": "half", "reference": bench.sync[64:]}
    for each in [pmt.intern("nonsense"), pmt.to_pmt(command)]:
        chain.block.to_basic_block()._post(pmt.intern("command"), each)
    wait_until(lambda: chain.block.info()["references"] == 2)
    chain.block.set_threshold(0.5)
    assert chain.block.remove_reference("sync") == 20000
    send()
    radio.send(None)
    chain.graph.wait()
    assert offsets(chain.out) == [20064 + offset for offset in BURSTS]


def test_errors_are_exceptions_with_the_cores_message(bench):
    with pytest.raises(ValueError, match='unknown key "treshold"'):
        correlator(bench, treshold=0.3)
    with pytest.raises(ValueError, match="all zeros"):
        correlator(bench).set_reference([0] * 64)
    with pytest.raises(RuntimeError, match="no CUDA library"):
        peaktag.sink(bench.settings, settings=["backend=cuda", "cuda.library=/absent.so"])


def test_settings_may_all_come_from_python():
    entry = {"waveform": "gps-ca", "id": range(1, 4)}
    assert (
        peaktag.sink(sample_rate=np.float32(2e6), references=[entry], remove_dc=True).info()[
            "references"
        ]
        == 3
    )


def test_a_paused_source_has_its_finished_samples_out(bench):
    radio = Radio()
    chain = Chain(radio, correlator(bench))
    chain.graph.start()
    radio.send(bench.air[:5300])
    wait_until(lambda: len(chain.out.data()) == 5300 - 127 - FIT_REACH)
    assert offsets(chain.out) == [0, 5000]
    radio.send(None)
    chain.graph.wait()
    assert len(chain.out.data()) == 5300


def test_running_again_starts_a_new_stream(bench):
    chain = Chain(bench.air, correlator(bench))
    for _ in range(3):
        chain.source.rewind()
        chain.out.reset()
        assert offsets(chain.run().out) == BURSTS
        assert [fields["offset"] for _, fields in values(chain.out)] == BURSTS


@pytest.mark.parametrize("pause", [("stop", "wait", "start"), ("lock", "unlock")])
@pytest.mark.parametrize("kind", [peaktag.correlator, peaktag.sink])
def test_a_pause_in_the_middle_of_a_burst_loses_nothing(bench, kind, pause):
    """GNU Radio drops what is in its buffers when it starts again, so they are empty each time."""
    radio = Radio()
    chain = Chain(radio, kind(bench.settings, backend=BACKEND))
    chain.graph.start()
    for start, end in [(0, 64), (64, 5100), (5100, 19999)]:
        radio.send(bench.air[start:end])
        wait_until(lambda end=end: chain.block.info()["samples"] == end)
        if kind is peaktag.correlator:
            wait_until(lambda end=end: len(chain.out.data()) >= end - 127 - FIT_REACH)
        for step in pause:
            getattr(chain.graph, step)()
    radio.send(bench.air[19999:])
    radio.send(None)
    chain.graph.wait()
    assert [fields["offset"] for fields in messages(chain.peaks)] == BURSTS
    if kind is peaktag.correlator:
        assert np.array_equal(chain.samples, bench.air)
        assert [fields["offset"] for _, fields in values(chain.out)] == BURSTS


@pytest.mark.parametrize("in_halves", [False, True])
def test_a_stream_that_ends_straight_after_a_pause_gives_its_tail(bench, in_halves):
    radio = Radio()
    if in_halves:
        chain = Chain(radio, peaktag.sink(bench.settings, backend=BACKEND, name="tail"))
        chain.graph.connect(peaktag.source("tail"), chain.out)
    else:
        chain = Chain(radio, correlator(bench))
    chain.graph.start()
    radio.send(bench.air)
    wait_until(lambda: chain.block.info()["samples"] == len(bench.air))
    wait_until(lambda: len(chain.out.data()) >= BURSTS[-1] - FIT_REACH)
    chain.graph.lock()
    radio.send(None)
    chain.graph.unlock()
    chain.graph.wait()
    assert [fields["offset"] for _, fields in values(chain.out)] == BURSTS
    assert np.array_equal(chain.samples, bench.air)


def test_an_empty_stream_ends_the_source_too(bench):
    chain = Chain([], peaktag.sink(bench.settings, backend=BACKEND, name="empty"))
    chain.graph.connect(peaktag.source("empty"), chain.out)
    assert len(chain.run().samples) == 0


def test_stopping_at_any_time_leaves_every_tag_on_its_burst(bench):
    chain = Chain(blocks.vector_source_c(bench.air, True), correlator(bench))
    order = np.argsort(bench.air)
    for i in range(12):
        chain.out.reset()
        chain.graph.start()
        time.sleep(0.001 * i)
        chain.graph.stop()
        chain.graph.wait()
        out = chain.samples
        starts = np.flatnonzero(np.isin(out, bench.air[BURSTS]))
        whole = [
            n
            for n in starts
            if any(np.array_equal(out[n : n + 128], bench.air[b : b + 128]) for b in BURSTS)
        ]
        assert set(whole) <= set(offsets(chain.out))
        # A stop drops what GNU Radio has buffered, and a burst may begin in what it dropped.
        places = order[np.searchsorted(bench.air[order], out)]
        joints = [*np.flatnonzero(np.diff(places) % len(order) != 1) + 1, len(out)]
        for n in set(offsets(chain.out)) - set(starts):
            assert any(n < joint < n + 128 for joint in joints)


def start_beside_fft_blocks(rounds):
    """GNU Radio plans its own FFTs on other threads, while each of ours plans too."""
    reference = np.exp(2j * np.pi * np.random.default_rng(3).random(100))
    found = []

    def one(i, round_number):
        air = np.concatenate([np.zeros(i), reference])
        block = peaktag.correlator(
            "", reference, sample_rate=1, backend=BACKEND if i % 2 else "cpu"
        )
        chain = Chain(air, block)
        size = 16 + (8 * round_number + i) % 50
        spectra = fft.fft_vcc(size, True, [])
        chain.graph.connect(
            chain.source, blocks.stream_to_vector(8, size), spectra, blocks.null_sink(8 * size)
        )
        chain.graph.connect(
            chain.source, digital.corr_est_cc(reference[:size], 1, 0), blocks.null_sink(8)
        )
        found.append(offsets(chain.run().out) == [i])

    for round_number in range(rounds):
        threads = [threading.Thread(target=one, args=(i, round_number)) for i in range(8)]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
    assert found == [True] * 8 * rounds


def test_eight_instances_start_beside_fft_blocks_100_times(tmp_path):
    paths = os.pathsep.join([str(BUILD / "python"), *sys.path])
    program = "import test_blocks; test_blocks.start_beside_fft_blocks(100)"
    environment = {**os.environ, "PYTHONPATH": paths, "HOME": str(tmp_path)}
    done = subprocess.run(
        [sys.executable, "-c", program],
        env=environment,
        capture_output=True,
        timeout=600,
        check=False,
    )
    assert done.returncode == 0, done.stderr.decode()[-2000:]


def test_nan_gets_a_warning_and_threshold_with_pfa_is_refused(bench, capfd):
    with pytest.raises(ValueError, match="threshold and pfa are both set"):
        correlator(bench, threshold=0.5, pfa=1e-6)
    bench.air[900:903] = np.nan
    top, block, sink = gr.top_block(), correlator(bench), blocks.vector_sink_c()
    block._post(pmt.intern("command"), pmt.to_pmt({"threshold": 0.9999, "pfa": 1e-6}))
    top.connect(blocks.vector_source_c(bench.air), block, sink)
    top.run()
    log = "".join(capfd.readouterr())
    assert offsets(sink) == BURSTS
    assert log.count("has 3 NaN or infinite") == log.count("threshold and pfa are both set") == 1


def test_a_protocol_is_found_by_its_name():
    word = np.repeat(np.unpackbits(np.frombuffer(bytes.fromhex("aaaa7cd215d8aa"), np.uint8)), 20)
    air = np.exp(2j * np.pi * np.cumsum(7e3 - 4500 * (2.0 * word - 1)) / 48e3)
    chain = Chain(air, peaktag.correlator(find="pocsag", sample_rate=48e3, backend=BACKEND))
    chain.run()
    ((offset, event),) = values(chain.out)
    assert offset == pytest.approx(320, abs=2) and event["reference"] == "pocsag2400"
