"""Settings as people type them give the clean file's result, or the line and the cause."""

import ctypes
import locale
import os
import resource
import shutil
import subprocess

import pytest
from conftest import BUILD, BURSTS, peaktag

CLEAN = """sample_rate = 1e6;
threshold = 0.5;
references = ( { name = "sync"; file = "sync.cf32"; } );
"""


@pytest.mark.parametrize(
    "typed",
    [
        ("\ufeff" + CLEAN).encode(),
        CLEAN.encode("utf-16"),
        ("\ufeff" + CLEAN).encode("utf-16-be"),
        CLEAN.replace('"sync";', '"sy" "nc",').replace(" = ", ": ").encode(),
        CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.replace(" ", "\u00a0").encode(),
        CLEAN.replace('"sync"', "\u201csync\u201d").encode(),
        (CLEAN + "# no newline").encode(),
        (CLEAN + "/* a\nb */ // caf\xe9").encode("latin-1"),
        CLEAN.replace("} )", "}, )").encode(),
        CLEAN.replace("1e6", "1000000").encode(),
        (CLEAN + 'frame = 5.12e2; report = "PEAKS"; frequency.min = \u22120;').encode(),
    ],
)
def test_it_reads_as_the_clean_file(bench, typed):
    clean = bench.detect().events
    bench.settings.write_bytes(typed)
    assert bench.detect().events == clean


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("pfa = 0,001;", "2e6, 2000000 or 0.5"),
        ("spacing = 2M;", "no unit"),
        ("spacing = 2 kHz;", "no unit"),
        ("spacing = 1 000;", "not a number"),
        ('spacing = "2M";', "no unit"),
        ("spacing = 1e999;", "not a number"),
        ("spacing = .;", "not a number"),
        ("spacing = 2.5;", "whole number"),
        ("/* never closed", "*/"),
        ('wait = "spin;', "does not end"),
        ("wait = 'spin';", "double quotes"),
        ('"wait": "spin"', "cannot stand here"),
        ("wait = spin;", "double quotes"),
        ("threshold = 0.4;", "duplicate"),
        ("pfa = 1e-6;", "both set"),
        ('@include "."', "cannot read"),
        ('@include "absent.cfg"', "absent.cfg"),
        ('@include "radio.cfg"', "include itself"),
        ("a = " + "(" * 99, "nested"),
    ],
)
def test_what_is_unclear_is_named_with_its_line(bench, line, words):
    bench.configure(line)
    bench.detect().assert_refused("radio.cfg:4", words)


def test_lines_are_counted_through_comments_and_includes(bench):
    (bench.folder / "part.cfg").write_bytes(b"/* a\r\nb */\rframe = 1;")
    bench.configure('/* a\nb */ @include "part.cfg"')
    bench.detect().assert_refused("part.cfg:3: frame")
    (bench.folder / "part.cfg").write_bytes("frame = 64;".encode("utf-16")[:-1])
    bench.detect().assert_refused("radio.cfg:5: ", "part.cfg: this is not a settings file")


@pytest.mark.parametrize(
    "name", [b"\xe9", b"\xc2\x85", b"\xed\xa0\x80", b"\xf4\x90\x80\x80", b"\t"]
)
def test_a_name_must_be_plain_utf_8(bench, name):
    bench.settings.write_bytes(CLEAN.encode().replace(b'"sync"', b'"%s"' % name))
    bench.detect().assert_refused("radio.cfg:3", "UTF-8")


@pytest.mark.parametrize("name", ["a" * 200, "\xe9\u4e2d\U0001f4e1"])
def test_a_name_may_be_long_or_in_any_script(bench, name):
    bench.settings.write_bytes(CLEAN.replace('"sync"', f'"{name}"').encode())
    assert bench.detect().events[0]["reference"] == name


def test_an_empty_file_says_what_is_missing(bench):
    bench.settings.write_text("")
    bench.detect().assert_refused("radio.cfg", "sample_rate is missing")


def test_large_whole_numbers_mixed_arrays_and_backslashes(bench):
    shutil.copy(bench.folder / "sync.cf32", bench.folder / r"C:\new\ref.cf32")
    entry = r'file = "C:\new\ref.cf32"; }, { waveform = "lte-pss"; id = [1, 2.0,];'
    bench.configure("radio = { frequency = 5800000000; };", entry)
    shown = peaktag("info", "-c", bench.settings).out
    for words in ["5800000000", r"C:\new\ref", "lte-pss_1 lte-pss_2"]:
        assert words in shown


def test_an_include_and_its_paths_are_relative_to_their_own_files(bench):
    (bench.folder / "parts").mkdir()
    (bench.folder / "parts/a.cfg").write_text('@include "b.cfg"\n')
    (bench.folder / "parts/b.cfg").write_text(CLEAN.replace('"sync.', '"../sync.'))
    bench.settings.write_text('@include "parts/a.cfg"\n')
    assert bench.detect(cwd="/").offsets == BURSTS
    bench.settings.write_text('@include "parts/a.cfg"\nframe = 1;')
    bench.detect().assert_refused("radio.cfg:2")


def test_settings_may_come_through_a_pipe(bench):
    result = peaktag(
        "detect",
        "-c",
        "/dev/stdin",
        bench.folder / "air.cf32",
        input=CLEAN.replace('"sync.', f'"{bench.folder}/sync.').encode(),
    )
    assert result.offsets == BURSTS


@pytest.mark.skipif(not os.path.exists("/usr/share/i18n/locales/de_DE"), reason="no locales")
def test_the_locale_changes_nothing(bench, monkeypatch):
    subprocess.run(["localedef", "-i", "de_DE", "-f", "UTF-8", bench.folder / "de"], check=True)
    monkeypatch.setenv("LOCPATH", str(bench.folder))
    assert bench.detect(env={**os.environ, "LC_ALL": "de"}).events == bench.detect().events

    library, text = ctypes.CDLL(BUILD / "libpeaktag.so"), ctypes.create_string_buffer(32)
    setup = (ctypes.c_char_p * 9)(72, bytes(bench.settings))
    before = locale.setlocale(locale.LC_ALL)
    try:
        locale.setlocale(locale.LC_ALL, "de")
        assert library.peaktag_read_setting(setup, b"threshold", text, ctypes.c_size_t(32)) == 0
        assert (text.value, locale.localeconv()["decimal_point"]) == (b"0.5", ",")
    finally:
        locale.setlocale(locale.LC_ALL, before)


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        (["history=8e6"], "history"),
        (["channels=65"], "channels"),
        (["channels=64", "history=2e5"], "history"),
        (["frequency.max=4e5", "frequency.step=1"], "frequency.step"),
        (["integrate.period=1e6", "integrate.count=1e3"], "integrate.count"),
        (["channels=64", "integrate.period=1e8", "integrate.count=1"], "integrate.period"),
        (['references=({waveform="zadoff-chu"; length=5003; id="1-5000"})'], "references"),
        (['references=({waveform="zadoff-chu"; length=100003; id="1-2000"})'], "samples in all"),
        (['references=({waveform="barker"; repeat=2e6})'], "over the limit"),
    ],
)
def test_past_a_limit_the_refusal_names_it_within_2_gib(bench, settings, words):
    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30))

    options = [f"--set={each}" for each in ["backend=liquid", "threads=1", *settings]]
    bench.detect(*options, preexec_fn=cap).assert_refused(words)
