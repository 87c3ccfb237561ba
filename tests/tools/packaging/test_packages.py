"""What the packages hold, and what they need of the system."""

import re
from pathlib import Path

import pytest

from support import installs
from support.build import DEMO, ROOT, succeed
from support.python_calls import CALLS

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


# As much of PyTorch as the README's example uses, on the simulated driver.
TORCH = """
from torch.calls import cuda, launch_quietly, start
class Tensor:
    def __matmul__(self, _): return self.sum()
    def sum(self): return launch_quietly() or self
    def item(self): cuda.cuCtxSynchronize()
def ones(*_, device): return start() or Tensor()
"""


def test_the_readmes_python_example_runs_from_the_wheel(prefix):
    if not (prefix / "bin/python").exists():
        assert not [*prefix.rglob("__init__.py")]
        return
    installed = Path("site-packages")
    (installed / "torch").mkdir(parents=True)
    (installed / "torch/__init__.py").write_text(TORCH)
    (installed / "torch/calls.py").write_text(CALLS)
    example = (ROOT / "README.md").read_text().partition("```python")[2].partition("```")[0]
    Path("example.py").write_text(example)
    output = succeed([prefix / "bin/python", "example.py"], PYTHONPATH=installed.absolute()).stdout
    assert "(weights @ weights).sum().item()" in output and "kernel" in output
    assert [*prefix.glob("lib/*/site-packages/tracecup/py.typed")]


def test_that_check_notices_a_program_built_on_a_newer_system():
    assert newest_glibc_of(DEMO) > OLDEST_GLIBC


@pytest.mark.parametrize("major", [12, 13])
def test_each_library_traces_and_links(prefix, major):
    installs.assert_traces_the_demo(prefix, major)
    installs.assert_cmake_builds_a_client(prefix, major)
    installs.assert_pkg_config_builds_a_client(prefix, major, f"tracecup-cuda{major}")
