"""peaktag against GNU Radio's corr_est_cc. `peaktag bench flowgraph` runs this."""

import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

sys.path.insert(0, str(Path(__file__).parent / "python"))  # in the build's folder

from gnuradio import blocks, digital, gr, peaktag
from gnuradio import filter as filters

LOOP = 1 << 18  # samples from one burst to the next
FIRST_BURST = 5000
FILE_LOOPS = 400
Samples = NDArray[np.complex64]


def make_signal(length: int) -> tuple[Samples, Samples]:
    random = np.random.default_rng(1)
    reference = np.exp(2j * np.pi * random.random(length)).astype(np.complex64)
    signal = (0.07 * random.standard_normal(2 * LOOP)).astype(np.float32).view(np.complex64)
    signal[FIRST_BURST : FIRST_BURST + length] += reference
    return reference, signal


def corr_est(reference: Samples, each: int = 1) -> Any:
    return digital.corr_est_cc(reference, each, 0, 0.8, digital.THRESHOLD_ABSOLUTE)


def require(found: int, loops: int) -> None:
    if found != loops:
        sys.exit(f"peaktag: the benchmark found {found} of {loops} planted bursts")


def run_through(source: Any, block: Any, key: str, loops: int) -> None:
    graph = gr.top_block()
    tags = blocks.tag_debug(gr.sizeof_gr_complex, "", key)
    tags.set_display(False)
    tags.set_save_all(True)
    graph.connect(*source, block, tags)
    graph.run()
    require(len(tags.current_tags()), loops if key else 0)


def flowgraph_rate(signal: Samples, block: Any, key: str, loops: int) -> float:
    source = [blocks.vector_source_c(signal, True), blocks.head(gr.sizeof_gr_complex, loops * LOOP)]
    start = time.monotonic()
    run_through(source, block, key, loops)
    return loops * LOOP / (time.monotonic() - start) / 1e6


def report(name: str, own: float, unit: str, against: str, baseline: float, ratio: float) -> None:
    print(f"{name:38} {own:8.4g} {unit:9} {against:22} {baseline:8.4g} {ratio:7.2f}x")


def compare_flowgraphs(seconds: float) -> None:
    reference, signal = make_signal(256)
    loops = max(4, int(seconds * 400))
    block = peaktag.correlator("", reference, sample_rate=1e6, pfa=1e-12)
    backend = block.info()["backend"]
    own = flowgraph_rate(signal, block, "peaktag", 3 * loops)
    baseline = flowgraph_rate(signal, corr_est(reference), "corr_start", loops)
    report(f"flowgraph, {backend}", own, "MS/s", "corr_est_cc", baseline, own / baseline)
    bare = flowgraph_rate(signal, blocks.copy(gr.sizeof_gr_complex), "", 3 * loops)
    report(f"flowgraph, {backend}", own, "MS/s", "a bare copy block", bare, own / bare)


def cpu_seconds(who: int) -> float:
    usage = resource.getrusage(who)
    return usage.ru_utime + usage.ru_stime


def compare_on_a_file(program: str, length: int, loops: int, folder: Path) -> None:
    """Neither time includes the start, in which each plans its FFTs."""
    reference, signal = make_signal(length)
    reference.tofile(folder / "sync.cf32")
    with open(folder / "air.cf32", "wb") as air:
        air.writelines([signal.tobytes()] * loops)
    settings = [
        "sample_rate=1e6",
        "backend=cpu",
        "threads=1",
        "pfa=1e-12",
        'references=({file="sync.cf32"})',
    ]
    command = [program, "detect", *(f"--set={each}" for each in settings)]

    def detect(recording: str) -> tuple[float, list[bytes]]:
        before = cpu_seconds(resource.RUSAGE_CHILDREN)
        done = subprocess.run([*command, recording], cwd=folder, capture_output=True, check=True)
        return cpu_seconds(resource.RUSAGE_CHILDREN) - before, done.stdout.splitlines()

    own, lines = detect("air.cf32")
    own -= min(detect("sync.cf32")[0] for _ in range(2))
    require(sum(json.loads(line)["offset"] % LOOP == FIRST_BURST for line in lines), loops)

    source = [blocks.file_source(gr.sizeof_gr_complex, str(folder / "air.cf32"))]
    block = corr_est(reference)
    baseline = -cpu_seconds(resource.RUSAGE_SELF)
    run_through(source, block, "corr_start", loops)
    baseline += cpu_seconds(resource.RUSAGE_SELF)
    report(
        f"cpu, one thread, file, L {length}", own, "CPU s", "corr_est_cc", baseline, baseline / own
    )


def compare_on_a_narrow_word(loops: int) -> None:
    """32 bits at 9,600 Bd in 20 MS/s. Only peaktag searches for the carrier, over 10 kHz."""
    rate, each, decimation, loop = 20e6, 2083, 260, 16 * LOOP
    bits = np.unpackbits(np.frombuffer(bytes.fromhex("1acffc1d"), np.uint8))
    word = np.exp(0.5j * np.pi / each * np.cumsum(np.repeat(2.0 * bits - 1, each)))
    signal = (0.07 * np.random.default_rng(1).standard_normal(2 * loop)).view(complex)
    signal[LOOP : LOOP + len(word)] += word

    def cpu_rate(*chain: Any) -> float:
        graph = gr.top_block()
        graph.connect(
            blocks.vector_source_c(signal, True),
            blocks.head(gr.sizeof_gr_complex, loops * loop),
            *chain,
            blocks.null_sink(gr.sizeof_gr_complex),
        )
        before = cpu_seconds(resource.RUSAGE_SELF)
        graph.run()
        return loops * loop / (cpu_seconds(resource.RUSAGE_SELF) - before) / 1e6

    searched = {"min": -5e3, "max": 5e3}
    block = peaktag.correlator(
        "", word, sample_rate=rate, frequency=searched, backend="cpu", threads=1
    )
    own = cpu_rate(block)
    require(block.info()["peaks"], loops)
    taps = filters.firdes.low_pass(1, rate, 25e3, 30e3)
    translating = filters.freq_xlating_fir_filter_ccf(decimation, taps, 0, rate)
    correlator = corr_est(word[::decimation], each // decimation)
    baseline = cpu_rate(translating, correlator)
    report(
        "9600 Bd in 20 MS/s, flowgraph",
        own,
        "MS/CPU s",
        "xlating, corr_est_cc",
        baseline,
        own / baseline,
    )


def main(program: str, seconds: float) -> None:
    gr.logging().set_default_level(gr.log_levels.err)
    compare_flowgraphs(seconds)
    compare_on_a_narrow_word(max(2, int(40 * seconds)))
    with tempfile.TemporaryDirectory() as folder:
        for length in (256, 1024):
            compare_on_a_file(
                program, length, max(4, int(FILE_LOOPS * min(seconds, 1))), Path(folder)
            )


if __name__ == "__main__":
    main(sys.argv[1], float(sys.argv[2]))
