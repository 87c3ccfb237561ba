"""cmake --install and CPack. tests/tools/packaging checks the packages that are given to users."""

import shutil
from pathlib import Path

import pytest

from support import installs
from support.build import BUILD, NVIDIA_LIBRARY, SONAME, TOOLKIT, native_only, run, succeed

MAJOR = TOOLKIT["major"]


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """Moved since it was installed."""
    folder = tmp_path_factory.mktemp("install")
    succeed(["cmake", "--install", BUILD, "--prefix", folder / "first"])
    return (folder / "first").rename(folder / "moved")


def test_the_tool_traces_with_the_installed_library(prefix):
    installs.assert_traces_the_demo(prefix, MAJOR)


def test_no_installed_file_leads_back_to_the_build(prefix):
    for path in prefix.rglob("*"):
        if path.suffix in (".pc", ".cmake"):
            assert str(BUILD) not in path.read_text()
        elif ".so" in path.suffixes or path.parent.name == "bin":
            assert str(BUILD) not in succeed(["readelf", "-d", path]).stdout


@native_only
def test_the_cmake_package_builds_a_client(prefix):
    installs.assert_cmake_builds_a_client(prefix, MAJOR)


def test_the_cmake_package_names_a_missing_version(prefix):
    result = run(installs.configure_client(prefix, 11))
    assert result.returncode != 0
    assert "has no tracecup for CUDA 11" in " ".join(result.stderr.split())


@native_only
@pytest.mark.parametrize("name", ["tracecup", f"tracecup-cuda{MAJOR}"])
def test_pkg_config_builds_a_client(prefix, name):
    installs.assert_pkg_config_builds_a_client(prefix, MAJOR, name)


def test_installing_into_a_toolkit_neither_replaces_nor_uses_its_files():
    names = (SONAME, "libcupti.so", "libcheckpoint.so")
    nvidias = {Path("cuda", folder, name) for folder in ("lib", "lib64") for name in names}
    for path in nvidias:
        path.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(NVIDIA_LIBRARY, path)
    succeed(["cmake", "--install", BUILD, "--prefix", "cuda"])
    assert all(path.read_bytes() == NVIDIA_LIBRARY.read_bytes() for path in nvidias)
    added = {path for path in Path("cuda").rglob("*") if path.is_file()} - nvidias
    assert added and all("tracecup" in str(path) for path in added)
    installs.assert_traces_the_demo("cuda", MAJOR)


@native_only
def test_cpack_splits_the_tree_into_two_archives(prefix):
    succeed(["cpack", "--config", BUILD / "CPackConfig.cmake", "-G", "TGZ", "-B", "."], timeout=300)

    def files_of(component):
        (archive,) = Path().glob(f"*-{component}.tar.gz")
        names = succeed(["tar", "-tf", archive]).stdout.splitlines()
        return {name.partition("/")[2] for name in names if not name.endswith("/")}

    runtime, development = files_of("runtime"), files_of("development")
    assert "bin/tracecup" in runtime - development
    assert "include/tracecup/tracecup.h" in development - runtime
    installed = {str(path.relative_to(prefix)) for path in prefix.rglob("*") if path.is_file()}
    assert runtime | development == installed
