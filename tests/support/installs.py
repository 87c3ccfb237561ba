"""What a user does with an installed tree, whichever way it was installed."""

import re
from pathlib import Path

from support.build import DEMO, TOOLKIT, succeed
from support.traces import Trace

CLIENT = r"""
#include <stdio.h>
#include <tracecup/tracecup.h>
int main(void) { return puts(tracecupGetVersion()) < 0; }
"""
PROJECT = """
cmake_minimum_required(VERSION 3.22)
project(client C)
find_package(tracecup 0.1 REQUIRED)
add_executable(client client.c)
target_link_libraries(client PRIVATE tracecup::cupti tracecup::checkpoint)
"""
CUDA_HEADERS = [f"-I{folder}" for folder in TOOLKIT["includes"].split(";")]


def library_in(prefix, major):
    return Path(prefix).resolve() / f"lib/tracecup/cuda{major}/libcupti.so.{major}"


def assert_traces_the_demo(prefix, major):
    trace = [Path(prefix, "bin/tracecup").resolve(), "run", "--force", "-o", "out.pftrace", "--"]
    preload = succeed([*trace, "printenv", "LD_PRELOAD"], TRACECUP_CUDA=major).stdout
    assert preload == f"{library_in(prefix, major)}\n"
    succeed([*trace, DEMO], TRACECUP_CUDA=major)
    assert [kernel.end is not None for kernel in Trace("out.pftrace").of("kernel")] == [True] * 40


def assert_runs_on(client, library):
    """Even when NVIDIA's library is on the search path."""
    search = {"LD_LIBRARY_PATH": Path(TOOLKIT["cupti"]).parent}
    assert re.fullmatch(r"\d+\.\d+\.\d+\n", succeed([client], **search).stdout)
    found = re.search(rf"{library.name} => (.+) \(", succeed(["ldd", client], **search).stdout)
    assert Path(found[1]).resolve() == library


def configure_client(prefix, major):
    Path("client.c").write_text(CLIENT)
    Path("CMakeLists.txt").write_text(PROJECT)
    options = [f"-DCMAKE_PREFIX_PATH={Path(prefix).resolve()}", f"-Dtracecup_CUDA_MAJOR={major}"]
    return [
        "cmake",
        "-B",
        "out",
        "-G",
        "Ninja",
        *options,
        f"-DCMAKE_C_FLAGS={' '.join(CUDA_HEADERS)}",
    ]


def assert_cmake_builds_a_client(prefix, major):
    succeed(configure_client(prefix, major))
    succeed(["cmake", "--build", "out"])
    assert_runs_on("out/client", library_in(prefix, major))


def assert_pkg_config_builds_a_client(prefix, major, name):
    Path("client.c").write_text(CLIENT)
    query = ["pkg-config", "--cflags", "--libs", name]
    flags = succeed(query, PKG_CONFIG_PATH=Path(prefix).resolve() / "lib/pkgconfig").stdout.split()
    succeed(["cc", "client.c", "-o", "client", *CUDA_HEADERS, *flags])
    assert_runs_on("./client", library_in(prefix, major))
