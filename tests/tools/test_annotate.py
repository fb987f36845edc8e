"""What --annotate does to a recording's metadata, and how it and --plot end."""

import json
import os
import resource
import signal

import numpy as np
import pytest
from conftest import BURSTS


def annotations(bench, name="air"):
    return json.loads((bench.folder / f"{name}.sigmf-meta").read_text())["annotations"]


def starts(bench, name="air"):
    return [each["core:sample_start"] for each in annotations(bench, name)]


def test_what_was_there_is_kept_and_nothing_is_repeated(bench):
    own = {"core:sample_start": 5000, "core:label": "sync", "x:y": [1, 2.5]}
    meta = {
        "annotations": [own],
        "global": {"core:datatype": "cf32_le", "core:version": "1.0.0", "core:author": "é"},
        "captures": [{"core:sample_start": 0, "core:frequency": 1e8}],
    }
    (bench.folder / "a.sigmf-meta").write_text(json.dumps(meta))
    bench.air.tofile(bench.folder / "a.sigmf-data")
    for _ in range(2):
        assert bench.detect("--annotate", recording="a.sigmf-data").offsets == BURSTS
    written = json.loads((bench.folder / "a.sigmf-meta").read_text())
    assert starts(bench, "a") == [0, 5000, 5000, 19872]
    assert {**written, "annotations": [written["annotations"][1]]} == meta
    first = written["annotations"][0]
    assert (first["core:label"], first["core:sample_count"]) == ("sync", 128)
    assert first["core:freq_lower_edge"] == pytest.approx(99.55e6, abs=0.03e6)
    assert first["core:freq_upper_edge"] == pytest.approx(100.45e6, abs=0.03e6)


def test_an_echo_does_not_take_the_place_of_its_signals_edited_mark(bench):
    bench.air[4970 : 4970 + 128] += 0.2 * bench.sync
    bench.air.tofile(bench.folder / "air.cf32")
    bench.detect("--annotate")
    path = bench.folder / "air.sigmf-meta"
    meta = json.loads(path.read_text())
    meta["annotations"][1]["x:note"] = "mine"
    path.write_text(json.dumps(meta))
    for _ in range(2):
        bench.detect("--annotate", "-s", "overlap=4")
        assert starts(bench) == sorted([*BURSTS, 4970])
        assert annotations(bench)[2]["x:note"] == "mine"


ODD = (
    r'"x:a": [18446744073709551615, -123456789012345678901234567890, 1e999, -0, 0.10, 1E+2],'
    r'"x:\u0000": "b200\u0000 \ud800 \ud83d\udce1 \\u0000 \" 1e999 ]}", "annotations": 2e308'
)


@pytest.mark.parametrize("listed", [False, True])
def test_any_json_is_kept_to_the_letter(bench, listed):
    head = (
        f'\ufeff{{"x:b": 1e400,\r\n\t"global": {{"core:datatype": "cf32_le", {ODD}}}, "x:c": 9e999'
    )
    own = f'{{"core:sample_start": 7, {ODD}}}'
    path = bench.folder / "a.sigmf-meta"
    path.write_bytes((head + (f', "annotations": [ {own} ] }}' if listed else "}")).encode())
    bench.air.tofile(bench.folder / "a.sigmf-data")
    assert bench.detect("--annotate", recording=path.name).offsets == BURSTS
    text = path.read_bytes().decode()
    assert text.startswith(head)
    assert (own in text) == listed
    found = [each["core:sample_start"] for each in json.loads(text[1:])["annotations"]]
    assert found == sorted(BURSTS + [7] * listed)


def test_a_mark_replaces_the_earlier_one_of_its_peak_alone(bench):
    np.stack([bench.air, bench.air], 1).tofile(bench.folder / "air.cf32")
    bench.configure("channels = 2;")
    bench.detect("--annotate")
    bench.configure("channels = 2;", entry='name = "other"; file = "sync.cf32";')
    bench.detect("--annotate", "--start", 19000)
    moved = np.roll(bench.air, 2) * np.exp(2j * np.pi * 1e-3 * np.arange(20000))
    np.stack([0 * moved, moved], 1).astype("c8").tofile(bench.folder / "air.cf32")
    bench.configure("channels = 2;")
    assert bench.detect("--annotate", "--start", 100, "--count", 9000).offsets == [5002]
    assert starts(bench) == [0, 0, 5000, 5002, *[19872] * 4]
    assert [each["core:comment"][:9] for each in annotations(bench)[2:4]] == [
        "channel 0",
        "channel 1",
    ]


def test_a_mark_that_a_person_has_added_to_stays(bench):
    bench.detect("--annotate")
    path = bench.folder / "air.sigmf-meta"
    meta = json.loads(path.read_text())
    meta["annotations"][0]["core:comment"] += ", the neighbour's doorbell"
    meta["annotations"][1]["x:checked"] = True
    path.write_text(json.dumps(meta))
    assert bench.detect("--annotate", "-s", "remove_dc=true").offsets == BURSTS
    assert annotations(bench)[:2] == meta["annotations"][:2]
    assert starts(bench) == BURSTS


@pytest.mark.parametrize("mode", [0o600, 0o666, 0o444])
def test_the_mode_the_owner_and_a_link_are_kept(bench, mode):
    bench.detect("--annotate", "--count", 10)
    link, path = bench.folder / "air.sigmf-meta", bench.folder / "kept"
    link.rename(path)
    link.symlink_to(path)
    path.chmod(mode)
    if os.geteuid() == 0:
        os.chown(path, 1234, 5678)
    before = path.stat()
    bench.detect("--annotate")
    after = path.stat()
    assert link.is_symlink()
    assert starts(bench) == BURSTS
    assert (after.st_mode, after.st_uid, after.st_gid) == (
        before.st_mode,
        before.st_uid,
        before.st_gid,
    )


def with_room(size):
    def limit():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))

    return limit


def test_with_no_room_the_search_does_not_start_or_the_old_file_is_left(bench):
    bench.detect("--annotate", "--count", 10)
    bench.detect("--annotate", preexec_fn=with_room(0)).assert_refused("--annotate cannot write")
    late = bench.detect("--annotate", preexec_fn=with_room(100))
    assert late.status == 1
    assert "cannot write the annotations (File too large)" in late.err
    assert starts(bench) == [0]
    assert not list(bench.folder.glob("*.part"))


def test_metadata_has_a_limit_only_on_one_item(bench):
    path = bench.folder / "a.sigmf-meta"
    notes = [json.dumps({"core:sample_start": 100 * n}).ljust(2**20) for n in range(65)]
    path.write_text(
        '{"global": {"core:datatype": "cf32_le"}, "annotations": [' + ",".join(notes) + "]}"
    )
    bench.air.tofile(bench.folder / "a.sigmf-data")
    assert bench.detect("--annotate", recording=path.name).offsets == BURSTS
    assert starts(bench, "a") == sorted([*range(0, 6500, 100), *BURSTS])
    path.write_text(json.dumps({"global": {"core:comment": "x" * 2**26}}))
    bench.detect(recording=path.name).assert_refused("over 64 MiB")
    path.unlink()


@pytest.fixture
def closed_pipe():
    read, write = os.pipe()
    os.close(read)
    yield write
    os.close(write)


def test_a_file_is_annotated_and_plotted_to_its_end_without_stdout(bench, closed_pipe):
    np.tile(bench.air, 50).tofile(bench.folder / "air.cf32")
    whole, plot = bench.folder / "whole.png", bench.folder / "a.png"
    offsets = bench.detect("--plot", whole).offsets
    assert bench.detect("--plot", plot, stdout=closed_pipe).status == 0
    assert plot.read_bytes() == whole.read_bytes()
    assert bench.detect("--annotate", stdout=closed_pipe).status == 0
    assert starts(bench) == offsets
    (bench.folder / "air.sigmf-meta").unlink()
    with open("/dev/full", "wb") as full:
        result = bench.detect("--annotate", stdout=full)
    assert (result.status, starts(bench)) == (1, offsets)
    assert "No space left" in result.err


def test_the_plot_of_an_endless_stream_ends_with_stdout(bench, closed_pipe):
    bench.configure('format = "cu8";')
    plot = bench.folder / "a.png"
    options = ["-s", "threshold=0.02", "--plot", plot]
    result = bench.detect(*options, recording="/dev/urandom", stdout=closed_pipe)
    assert result.status == 0
    assert "plot end here" in result.err
    assert plot.read_bytes().startswith(b"\x89PNG")
