"""The packages of tools/dev package, each installed as a user would."""

import os
import re
import sys
from pathlib import Path

import pytest

from support import installs
from support.build import DEMO, succeed

PACKAGES = os.environ.get("PACKAGES")
pytestmark = pytest.mark.skipif(PACKAGES is None, reason="run tools/dev package")
OLDEST_GLIBC = (2, 28)
SYSTEM_LIBRARIES = re.compile(r"lib(c|m|dl|rt|pthread|gcc_s)\.so\.\d|ld-linux.*")


def packages(pattern, count):
    found = sorted(Path(PACKAGES).glob(pattern))
    assert len(found) == count
    return found


def from_wheel(folder):
    succeed([sys.executable, "-m", "venv", folder], timeout=300)
    succeed([folder / "bin/pip", "install", "--no-index", *packages("*.whl", 1)], timeout=300)
    return folder


def from_archives(folder):
    for archive in packages("*.tar.gz", 2):
        succeed(["tar", "-xf", archive, "-C", folder, "--strip-components=1"])
    return folder


def from_debs(folder):
    for package in packages("*.deb", 2):
        succeed(["dpkg-deb", "--extract", package, folder])
    return folder / "usr"


@pytest.fixture(scope="module", params=[from_wheel, from_archives, from_debs])
def prefix(request, tmp_path_factory):
    return request.param(tmp_path_factory.mktemp("package"))


def newest_glibc_of(binary):
    needs = succeed(["readelf", "--version-info", binary]).stdout
    return max((int(a), int(b)) for a, b in re.findall(r"Name: GLIBC_(\d+)\.(\d+)", needs))


def test_the_binaries_need_only_an_old_c_library(prefix):
    binaries = [prefix / "bin/tracecup", *prefix.glob("lib/tracecup/*/*")]
    assert len(binaries) == 11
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
