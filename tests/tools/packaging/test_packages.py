"""What the packages hold, and what they need of the system."""

import re

import pytest

from support import installs
from support.build import DEMO, succeed

OLDEST_GLIBC = (2, 28)
SYSTEM_LIBRARIES = re.compile(r"lib(c|m|dl|rt|pthread|gcc_s)\.so\.\d|ld-linux.*")


def newest_glibc_of(binary):
    needs = succeed(["readelf", "--version-info", binary]).stdout
    return max((int(a), int(b)) for a, b in re.findall(r"Name: GLIBC_(\d+)\.(\d+)", needs))


def test_the_binaries_need_only_an_old_c_library(prefix):
    binaries = [prefix / "bin/tracecup", *prefix.glob("lib/tracecup/*/*.so*")]
    assert len(binaries) == 18
    for binary in binaries:
        assert newest_glibc_of(binary) <= OLDEST_GLIBC, binary
        dynamic = succeed(["readelf", "-d", binary]).stdout
        for name in re.findall(r"NEEDED.*\[(.*)\]", dynamic):
            assert SYSTEM_LIBRARIES.fullmatch(name) or name.startswith("libcupti"), binary
        assert re.findall(r"path: \[(.*)\]", dynamic) in ([], ["$ORIGIN"]), binary


def test_that_check_notices_a_program_built_on_a_newer_system():
    assert newest_glibc_of(DEMO) > OLDEST_GLIBC


@pytest.mark.parametrize("major", [12, 13])
def test_each_library_traces_and_links(prefix, major):
    installs.assert_traces_the_demo(prefix, major)
    installs.assert_cmake_builds_a_client(prefix, major)
    installs.assert_pkg_config_builds_a_client(prefix, major, f"tracecup-cuda{major}")
