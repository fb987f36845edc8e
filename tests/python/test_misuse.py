"""Reused arrays, forks, contradictory keywords and NaN: each is harmless, or is reported."""

import gc
import multiprocessing
import warnings

import numpy as np
import peaktag as package
import pytest
from conftest import BUILD, BURSTS
from peaktag import _instance


def offsets(peaks):
    return peaks["offset"].tolist()


def in_a_fork(work):
    child = multiprocessing.get_context("fork").Process(target=work, daemon=True)
    child.start()
    child.join(60)
    assert child.exitcode == 0


def test_a_stream_keeps_nothing_of_the_callers(bench):
    """Two channels make it open its instance again."""
    both = np.stack([bench.air, 0 * bench.air], 1)
    sync, frequency = bench.sync.copy(), {"min": -1e-4, "max": 1e-4}
    with package.Stream(sync, frequency=frequency) as stream:
        sync[:], frequency["min"] = bench.sync[::-1], 5
        stream.push(both)
        both[:] = 0
    assert offsets(stream.events()) == BURSTS

    entry = {"waveform": "gps-ca", "id": [7]}
    with package.Stream(entry, sample_rate=2.046e6) as stream:
        entry["id"][0] = 8
        stream.push(np.r_[np.zeros(50), package.waveform("gps-ca", 2.046e6, id=7).real])
    assert offsets(stream.events()) == [50]


@pytest.mark.parametrize("given", [{"conf": "radio.cfg"}, {"reference": "sync.cf32"}])
def test_a_streams_files_are_those_that_it_was_made_with(bench, monkeypatch, given):
    both = np.stack([bench.air, 0 * bench.air], 1)
    monkeypatch.chdir(bench.folder)
    moved, changed = (package.Stream(**given, sample_rate=1e6) for _ in range(2))
    monkeypatch.chdir("/")
    with moved:
        moved.push(both)
    assert offsets(moved.events()) == BURSTS
    bench.sync[::-1].tofile(bench.folder / "sync.cf32")
    with pytest.raises(package.SettingsError, match="file changed"):
        changed.push(both)


def test_an_empty_piece_decides_nothing(bench):
    with package.Stream(bench.sync) as stream:
        for piece in [[], bench.air, []]:
            stream.push(piece)
    assert offsets(stream.events()) == BURSTS


def test_a_stream_raises_after_a_fork_and_the_parents_goes_on(bench):
    streams = [package.Stream(bench.sync) for _ in range(2)]
    for stream in streams:
        stream.push(bench.air[:5050])
    del stream

    def misuse():
        calls = {"push": [bench.air], "time": [1]}
        for name in ["push", "events", "gap", "time", "set", "drain", "info", "__enter__"]:
            with pytest.raises(package.BackendError, match="after a fork"):
                getattr(streams[0], name)(*calls.get(name, []))
        streams[0].close()
        streams.clear()
        gc.collect()
        assert offsets(package.detect(bench.air, bench.sync, backend="cpu")) == BURSTS

    in_a_fork(misuse)
    for stream in streams:
        with stream:
            stream.push(bench.air[5050:])
        assert offsets(stream.events()) == BURSTS


def test_a_forked_worker_says_so_only_if_the_fork_cost_it_the_gpu(bench, monkeypatch):
    def search(**more):
        stand_in = {"library": BUILD / "libfailing.so"}
        assert offsets(package.detect(bench.air, bench.sync, cuda=stand_in, **more)) == BURSTS

    def never_had_one():
        warnings.simplefilter("error")
        search()

    def lost_it():
        monkeypatch.setenv("FAIL_AT", "0")
        with pytest.warns(RuntimeWarning, match="on the CPU.*forked.*spawn"):
            search()
        with pytest.raises(package.BackendError, match="forked.*spawn"):
            search(backend="cuda")

    monkeypatch.setattr(_instance, "_cuda_users", set())
    in_a_fork(never_had_one)
    monkeypatch.setenv("FAIL_AT", str(10**9))
    search(backend="cuda")
    in_a_fork(lost_it)


def test_alternatives_cannot_both_be_given(bench):
    for call in [
        lambda **both: package.detect(bench.air, bench.sync, **both),
        lambda **both: package.detect(bench.folder / "air.cf32", conf=bench.settings, **both),
        lambda **both: package.surface(bench.air, bench.sync, **both),
        lambda **both: package.Stream(bench.sync, **both),
        package.Stream(bench.sync).set,
    ]:
        with pytest.raises(package.SettingsError, match="threshold and pfa are both set"):
            call(threshold=0.5, pfa=1e-6)
    with pytest.raises(package.SettingsError, match="count and integrate.time are both set"):
        package.Stream(bench.sync, integrate={"count": 2, "time": 1})
    peaks = package.detect(bench.air, conf=bench.settings, pfa=1e-9, threshold=None)
    assert offsets(peaks) == BURSTS


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_nan_gets_one_warning_at_the_callers_line(bench, bad):
    spoilt = bench.air.copy()
    spoilt[[900, 901, 902]] = bad

    def stream():
        with package.Stream(bench.sync) as stream:
            stream.push(spoilt)
            stream.drain()
        return stream.events()

    for call in [lambda: package.detect(spoilt, bench.sync), stream]:
        with pytest.warns(RuntimeWarning, match="has 3 NaN or infinite") as said:
            assert offsets(call()) == BURSTS
        assert [each.filename for each in said] == [__file__]
    with pytest.warns(RuntimeWarning, match="has 3 NaN or infinite"):
        assert np.isfinite(package.surface(spoilt[:903], bench.sync).scores).all()
    with pytest.raises(package.SettingsError, match="NaN|finite"):
        package.detect(bench.air, spoilt[850:950])
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert offsets(package.detect(bench.air, bench.sync)) == BURSTS
