"""The example stages, loaded from the settings, against numpy."""

import shutil

import numpy as np
import pytest
from conftest import BUILD, BURSTS, peaktag, require_backend

STAGES = BUILD / "peaktag-stages"
BOTH = """stages = ( { library = "blanker.so"; arguments = "level=2 guard=2"; },
                     { library = "lowpass.so"; arguments = "cutoff=300e3 taps=41"; } );"""

needs_examples = pytest.mark.skipif(
    not all((STAGES / name).exists() for name in ("blanker.so", "lowpass.so")),
    reason="the example stages were left out",
)


def blanked_and_filtered(samples):
    loud = ~((abs(samples.real) <= 2) & (abs(samples.imag) <= 2))
    blanked = np.where(np.convolve(loud, np.ones(5), "same") > 0, 0, samples)
    return np.convolve(blanked, 0.6 * np.sinc(0.6 * np.arange(-20, 21)) * np.hamming(41), "same")


@needs_examples
@pytest.mark.parametrize("backend", ["liquid", "cuda"])
def test_the_examples_dig_bursts_out_from_under_a_carrier_and_sparks(bench, backend):
    require_backend(backend)
    air = bench.air + 0.8 * np.exp(2j * np.pi * 0.45 * np.arange(len(bench.air)))
    air[[60, 5010, 19990]] = [50, np.nan, 9j]
    air.astype(np.complex64).tofile(bench.folder / "air.cf32")
    blanked_and_filtered(air).astype(np.complex64).tofile(bench.folder / "cleaned.cf32")
    arguments = ["-s", f"backend={backend}", "-s", "threshold=0.4"]
    assert bench.detect(*arguments).offsets == []
    wanted = bench.detect(*arguments, recording="cleaned.cf32").events

    bench.configure(BOTH)
    for chunk in (77, 65536):
        found = bench.detect(*arguments, "--chunk", chunk)
        assert found.offsets == BURSTS
        assert [e["score"] for e in found.events] == pytest.approx(
            [e["score"] for e in wanted], 1e-4
        )
    assert bench.detect(*arguments, "-s", "stages=()").offsets == []
    assert "lowpass: on samples, history 40, delay 20" in peaktag("info", "-c", bench.settings).out


@needs_examples
def test_a_library_beside_the_settings_comes_before_an_installed_one(bench):
    shutil.copy(STAGES / "blanker.so", bench.folder / "lowpass.so")
    bench.configure('stages = ( { library = "lowpass.so"; } );')
    bench.detect().assert_refused("level=0.5")
    bench.configure('stages = ( { library = "./blanker.so"; } );')
    bench.detect().assert_refused("cannot be loaded")


@pytest.mark.parametrize(
    ("written", "words"),
    [
        ('"lowpass.so"', ["list of groups"]),
        ('( { name = "x"; } )', ["needs a `library`"]),
        ('( { libary = "x.so"; } )', ['"library"']),
        ('( { args = "x"; } )', ['"arguments"']),
        ('( { library = "absent.so"; } )', ['stage "absent"', "cannot be loaded"]),
        (
            f'( {{ name = "x"; library = "{BUILD}/libpeaktag.so"; }} )',
            ['"x"', "peaktag_make_stage"],
        ),
        pytest.param(
            f'( {{ library = "{STAGES}/lowpass.so"; arguments = "cutoff=1e3 taps=4"; }} )',
            ['stage "lowpass"', "odd number"],
            marks=needs_examples,
        ),
    ],
)
def test_a_stage_that_cannot_be_made_is_named_with_its_line(bench, written, words):
    bench.configure(f"stages = {written};")
    bench.detect().assert_refused("radio.cfg:4", *words)
