"""The packages of tools/dev package, each installed as a user would."""

import os
import sys
from pathlib import Path

import pytest

from support.build import succeed

PACKAGES = os.environ.get("PACKAGES") and Path(os.environ["PACKAGES"]).absolute()
# These are the tests of tools/dev package, which makes what they install.
collect_ignore_glob = [] if PACKAGES else ["test_*.py"]


def packages(pattern, count):
    found = sorted(PACKAGES.glob(pattern))
    assert len(found) == count
    return found


def from_wheel(folder):
    succeed([sys.executable, "-m", "venv", folder], timeout=300)
    succeed([folder / "bin/pip", "install", *packages("*.whl", 1)], timeout=300)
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
