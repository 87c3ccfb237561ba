"""Which library the tool gives a program, when those of CUDA 12 and 13 are both installed."""

import shutil
import sys
from pathlib import Path

import pytest

from support.build import LIBRARY, PROGRAMS, TOOLKIT, TRACECUP, native_only, run, succeed
from support.installs import library_in

pytestmark = native_only
SHOW_PRELOAD = """
#include <stdio.h>
#include <stdlib.h>
int main(void) { return puts(getenv("LD_PRELOAD")) < 0; }
"""
TOOL = "tree/bin/tracecup"
each_major = pytest.mark.parametrize("major", [12, 13])


@pytest.fixture(autouse=True)
def install_both(in_scratch_folder):
    for path, source in [
        (Path(TOOL), TRACECUP),
        *((library_in("tree", n), LIBRARY) for n in (12, 13)),
    ]:
        path.parent.mkdir(parents=True)
        shutil.copy(source, path)


def compile_c(output, source, *options):
    Path(output).parent.mkdir(parents=True, exist_ok=True)
    Path("source.c").write_text(source)
    succeed(["cc", "source.c", "-o", output, "-Wl,--no-as-needed,-rpath,$ORIGIN", *options])
    return output


def library(path, *needed, source=""):
    return compile_c(path, source, "-shared", f"-Wl,-soname,{Path(path).name}", *needed)


def chosen_for(*command, through="exec", **variables):
    preload = succeed([TOOL, through, "--", *command], **variables).stdout.strip()
    return {str(library_in("tree", major)): major for major in (12, 13)}[preload]


@each_major
@pytest.mark.parametrize("through", ["exec", "run"])
def test_by_the_runtime_that_a_library_of_the_program_links(major, through):
    compile_c("app", SHOW_PRELOAD, library("libsolver.so", library(f"libcudart.so.{major}")))
    assert chosen_for("./app", through=through) == major
    assert chosen_for("env", "A=1", "nice", "./app", through=through) == major


@pytest.mark.parametrize(
    ("major", "name"), [(12, "cudaGetDeviceProperties_v2"), (13, "cudaMemGetDefaultMemPool")]
)
def test_by_a_stripped_static_runtime(major, name):
    compile_c("app", f'const char* name = "{name}";{SHOW_PRELOAD}', "-s")
    assert chosen_for("./app") == major


def test_nvidias_static_runtime_is_recognised():
    library("old/libcuda.so.1", source="int cuDriverGetVersion(int* v) { *v = 12040; return 0; }")
    command = ["sh", "-c", "printenv LD_PRELOAD", PROGRAMS / "saxpy_static"]
    assert chosen_for(*command, LD_LIBRARY_PATH="old") == TOOLKIT["major"]


@each_major
def test_by_pythons_packages_and_by_pytorch_above_all(major):
    wheels = {12: "cuda_runtime/lib/libcudart.so.12", 13: "cu13/lib/libcudart.so.13"}
    runtime = library(f"site/nvidia/{wheels[major]}")
    script = Path("train")
    script.write_text(f"#!{sys.executable}\nimport os\nprint(os.environ['LD_PRELOAD'])")
    assert chosen_for(sys.executable, script, PYTHONPATH="site") == major

    library(f"site/nvidia/{wheels[25 - major]}")
    library("site/torch/lib/libtorch_global_deps.so", runtime)
    script.chmod(0o755)
    assert chosen_for("./train", PYTHONPATH="site") == major


@pytest.mark.parametrize(("driver", "major"), [(11080, 12), (12040, 12), (13000, 13), (14000, 13)])
def test_by_the_driver_when_the_program_does_not_tell(driver, major):
    source = f"int cuDriverGetVersion(int* v) {{ *v = {driver}; return 0; }}"
    library("driver/libcuda.so.1", source=source)
    assert chosen_for("printenv", "LD_PRELOAD", LD_LIBRARY_PATH="driver") == major


def test_the_variable_overrides_and_is_checked():
    compile_c("app", SHOW_PRELOAD, library("libcudart.so.13"))
    assert chosen_for("./app", TRACECUP_CUDA=12) == 12
    result = run([TOOL, "exec", "--", "./app"], TRACECUP_CUDA="12.4")
    assert (result.returncode, result.stdout) == (125, "")
    assert "TRACECUP_CUDA is 12.4, but tracecup is installed for 12 and 13" in result.stderr


def test_a_tool_without_libraries_says_so():
    shutil.rmtree("tree/lib")
    result = run([TOOL, "exec", "--", "true"])
    assert result.returncode == 125
    assert "libcupti is missing from" in result.stderr
