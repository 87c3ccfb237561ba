"""The rules of the layout that the build cannot enforce, and that it enforces the rest."""

import json
import re
import shlex
from collections import Counter
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

from support.build import BUILD, ROOT, run

SOURCES = [path for path in (ROOT / "src").rglob("*") if path.suffix in (".h", ".cpp")]
MOST_FILES = 33


def includes_of(path):
    return re.findall(r'^#include "(.*\.h)"', path.read_text(), re.M)


def test_a_header_is_included_by_its_path_in_src():
    """Any other spelling could reach a folder that the target does not use."""
    strays = [
        (path.name, name)
        for path in SOURCES
        for name in includes_of(path)
        if ".." in name or not (ROOT / "src" / name).is_file()
    ]
    assert strays == []


def test_no_modules_include_each_other_in_a_circle():
    """A module is a header with its source."""
    modules = TopologicalSorter()
    for path in SOURCES:
        module = str(path.relative_to(ROOT / "src").with_suffix(""))
        modules.add(module, *{name.removesuffix(".h") for name in includes_of(path)} - {module})
    order = list(modules.static_order())  # It raises an error that lists a circle.
    assert order.index("base/clock") < order.index("dispatch/api_call")


def test_no_header_has_a_mutable_global():
    declared = re.compile(r"^(?:inline|extern) (?!const |constexpr |\"C\")[^(\n]*;", re.M)
    found = [
        line
        for path in SOURCES
        for line in declared.findall(path.read_text() if path.suffix == ".h" else "")
        # A class's own member, and the driver's entries, which only driver::bind changes.
        if not re.search(r"::\w+;|Entry<", line)
    ]
    assert found == []


def test_no_folder_is_crowded():
    files = (path for top in ("src", "tests", "tools") for path in (ROOT / top).rglob("*.*"))
    counts = Counter(path.parent for path in files if "__pycache__" not in path.parts)
    assert {folder: count for folder, count in counts.items() if count > MOST_FILES} == {}


@pytest.mark.parametrize(
    ("target", "header", "is_allowed"),
    [
        ("src_model", "driver/driver.h", True),
        ("src_model", "timing/context_timer.h", False),
        ("src_timing_polling", "timing/context_timer.h", False),
        ("src_dispatch", "client/client.h", True),
        ("src_dispatch", "sources/cuda/source.h", False),
        ("src_sources_nvtx", "sources/cuda/source.h", False),
        ("src_recorder", "client/client.h", False),
    ],
)
def test_a_target_sees_only_the_folders_that_it_uses(target, header, is_allowed):
    assert (ROOT / "src" / header).is_file()
    entries = json.loads((BUILD / "compile_commands.json").read_text())
    command = next(each["command"] for each in entries if f"/{target}.dir/" in each["command"])
    compiler, *words = shlex.split(command)
    Path("probe.cpp").write_text(f'#if !__has_include("{header}")\n#error\n#endif\n')
    result = run([compiler, "-E", "probe.cpp", *(word for word in words if word[:2] == "-I")])
    assert (result.returncode == 0) == is_allowed
