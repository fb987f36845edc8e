"""Programs built against a released header keep working. Each folder here is a release, frozen."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest
from conftest import BUILD, BURSTS, ROOT

HERE = Path(__file__).parent
RELEASES = sorted(path.parents[1] for path in HERE.glob("*/peaktag/peaktag.h"))
pytestmark = [
    pytest.mark.skipif(not shutil.which("cc"), reason="no compiler"),
    pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name),
]


def build_and_run(source, include, folder, *compiler):
    link = [f"-L{BUILD}", f"-Wl,-rpath,{BUILD}", "-l:libpeaktag.so.0", "-lm"]
    subprocess.run([*compiler, f"-I{include}", source, *link, "-o", folder / "program"], check=True)
    done = subprocess.run(
        [folder / "program"], capture_output=True, text=True, timeout=300, check=False
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def headers(include):
    return sorted(include.glob("peaktag/*.h"))


def declarations(include):
    text = "".join(header.read_text() for header in headers(include))
    return re.sub(r"/\*.*?\*/", "", text, flags=re.DOTALL)


def test_a_program_built_against_it_runs(release, tmp_path):
    assert "found 5 of 5" in build_and_run(
        HERE / "0.1/programs/find_bursts.c", release, tmp_path, "cc"
    )


def test_every_call_gives_what_it_gave(release, tmp_path):
    if release.name == "0.1":
        pytest.skip("its calls are among those of 0.2")
    source = release / "programs/every_call.c"
    calls = re.findall(r"\nPEAKTAG_API [^;(]*?(\w+)\(", declarations(release))
    assert {call for call in calls if f"{call}(" not in source.read_text()} == set()
    assert build_and_run(source, release, tmp_path, "cc") == "every call works\n"


def test_a_stage_built_against_it_runs(release, bench):
    if not (release / "peaktag/cuda.h").exists():
        pytest.skip("it had no stages")
    source = HERE / "0.2/programs/blanker.c"
    compiler = ["cc", "-shared", "-fPIC", f"-I{release}", source, "-lgomp"]
    subprocess.run([*compiler, "-o", bench.folder / "blanker.so"], check=True)
    bench.air[5010] = 1e3
    bench.air.tofile(bench.folder / "air.cf32")
    assert bench.detect("-s", "backend=liquid").offsets != BURSTS
    bench.configure('stages = ( { library = "blanker.so"; arguments = "level=2 guard=1"; } );')
    assert bench.detect("-s", "backend=liquid").offsets == BURSTS


def test_the_library_exports_its_functions_and_only_the_headers(release):
    listed = subprocess.run(
        ["nm", "-D", "--defined-only", BUILD / "libpeaktag.so"],
        capture_output=True,
        text=True,
        check=True,
    )
    exported = set(re.findall(r" [TDBR] (\w+)", listed.stdout))
    then, now = (
        {
            " ".join(each.split())
            for each in re.findall(r"\nPEAKTAG_API [^;]*;", declarations(include))
        }
        for include in (release, ROOT / "include")
    )
    assert then <= now
    assert exported == {re.search(r"(\w+)\(", each)[1] for each in now if "(" in each}


@pytest.mark.parametrize("compiler", [["cc", "-std=c99"], ["c++", "-x", "c++"]])
def test_every_field_and_constant_is_where_it_was(release, compiler, tmp_path):
    text, figures = declarations(release), []
    for body, name in re.findall(r"typedef struct (?:\w+ )?\{(.*?)\} (\w+);", text, re.DOTALL):
        for field in re.findall(r"(\w+)(?:\)\(.*\))?[,;]", body):
            figures += [f"offsetof({name}, {field})", f"sizeof((({name} *)0)->{field})"]
    figures += re.findall(r"(PEAKTAG_\w+) = ", text)
    assert len(figures) > 150
    lines = "".join(f'printf("%ld {each}\\n", (long){each});\n' for each in figures)
    source = tmp_path / "layout.c"
    included = "".join(f"#include <peaktag/{header.name}>\n" for header in headers(release))
    source.write_text(f"{included}#include <stdio.h>\nint main(void) {{\n{lines}}}\n")
    strict = [*compiler, "-pedantic", "-Werror"]
    assert build_and_run(source, release, tmp_path, *strict) == build_and_run(
        source, ROOT / "include", tmp_path, *strict
    )
