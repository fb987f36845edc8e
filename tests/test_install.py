"""make install, used from outside the checkout, and make uninstall."""

import os
import shutil
import subprocess
import sys

import pytest
from conftest import BUILD, ROOT

pytestmark = pytest.mark.skipif(not shutil.which("pkg-config"), reason="no build tools")


def test_an_installed_copy_runs_and_uninstalls(bench):
    prefix = bench.folder / "prefix"

    def shell(command, **variables):
        environment = {
            key: value
            for key, value in os.environ.items()
            if key not in ("PYTHONPATH", "MAKEFLAGS")
        }
        done = subprocess.run(
            ["bash", "-c", command],
            cwd=bench.folder,
            env={**environment, **variables},
            capture_output=True,
            text=True,
            check=False,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    make = f"make -s -C {ROOT} -o all BUILD={BUILD} PREFIX={prefix}"
    cuda, gnuradio = ((BUILD / name).exists() for name in ["libpeaktag-cuda.so", "python/gnuradio"])
    parts = f"CUDA={int(cuda)} GNURADIO={int(gnuradio)}"
    shell(f"{make} {parts} install DESTDIR={bench.folder}/stage && mv stage/{prefix} {prefix}")
    assert len(shell("prefix/bin/peaktag detect -c radio.cfg air.cf32").splitlines()) == 3
    shell(f"{sys.executable} prefix/share/doc/peaktag/docs/figures/packets.py")
    assert shell("prefix/bin/peaktag detect --find dmr air.sigmf-meta").count("dmr-bs") == 5
    assert '"wmbus"' in shell("prefix/bin/peaktag scan --find wmbus air.sigmf-meta")
    assert str(prefix) in shell("prefix/bin/peaktag protocols")
    build = (
        "cc prefix/share/peaktag/flowgraphs/find_bursts.c $(pkg-config --cflags --libs peaktag) -lm"
    )
    assert "found 5 of 5" in shell(f"{build} && ./a.out", PKG_CONFIG_PATH=f"{prefix}/lib/pkgconfig")
    (bench.folder / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.10)\nproject(a C)\nfind_package(peaktag 0.1 REQUIRED)\n"
        "add_executable(a prefix/share/peaktag/flowgraphs/find_bursts.c)\n"
        "target_link_libraries(a peaktag::peaktag m)\n"
    )
    assert "found 5 of 5" in shell(f"cmake -B b -DCMAKE_PREFIX_PATH={prefix} && make -C b && b/a")
    if cuda:
        stage = '{ library = "lowpass.so"; arguments = "cutoff=1e5 taps=3"; }'
        assert "lowpass" in shell(f"prefix/bin/peaktag info -c radio.cfg -s 'stages=({stage})'")
    complete = ". prefix/share/bash-completion/completions/peaktag"
    complete += "; COMP_WORDS=(peaktag detect -s spa); COMP_CWORD=3"
    assert shell(f"{complete}; _peaktag prefix/bin/peaktag; echo $COMPREPLY") == "spacing=\n"
    complete = complete.replace("-s spa", "--find zi")
    assert shell(f"{complete}; _peaktag prefix/bin/peaktag; echo $COMPREPLY") == "zigbee\n"
    for packages in prefix.glob("lib/python*/dist-packages"):
        program = "import peaktag; peaktag.detect('air.cf32', conf='radio.cfg');"
        program += "assert 'dmr' in peaktag.protocols();"
        program += "from gnuradio import peaktag; peaktag.sink('radio.cfg');" * gnuradio
        program += "print(peaktag.__file__)"
        assert str(prefix) in shell(f'{sys.executable} -c "{program}"', PYTHONPATH=str(packages))
    shell(f"{make} uninstall")
    assert [path for path in prefix.rglob("*") if not path.is_dir()] == []
