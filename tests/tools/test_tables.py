"""The library's exports, and the tables in compat/."""

import re
import sys
from pathlib import Path

import pytest

from effects import read_effects
from generate import exported_functions, read_headers
from support.build import LIBRARY, NVIDIA_LIBRARY, ROOT, SONAME, TOOLKIT, native_only, run, succeed
from table import NOT_SUPPORTED, TableError, read_table

HEADER = "area,module,name,status,test,failure,note,headers\n"


def exports(library):
    lines = succeed(["nm", "-D", "--defined-only", library]).stdout.splitlines()
    return {line.split()[2] for line in lines}


def test_exports_are_nvidias_and_our_own_and_nothing_else():
    ours, nvidias = exports(LIBRARY), exports(NVIDIA_LIBRARY) | exports(TOOLKIT["cupti_of_headers"])
    assert len(nvidias) >= 140
    assert nvidias <= ours
    # The table has other versions' functions, and a header may declare more than its library has.
    headers = read_headers(Path(TOOLKIT["includes"].split(";")[0]))
    declared = {f"{row.name}@@{SONAME}" for row in exported_functions(read_table(), headers)}
    for name in ours - nvidias - declared:
        assert re.fullmatch(rf"(tracecup|cuptiCheckpoint)\w+@@{SONAME}", name)


def test_every_name_in_the_headers_has_a_row():
    headers = read_headers(Path(TOOLKIT["includes"].split(";")[0]))
    names = set(re.findall(r"\b(cupti[A-Z]\w+)\s*\(", headers))
    names |= set(re.findall(r"\bCUPTI_(?:ACTIVITY_KIND|CB_DOMAIN|CBID_RESOURCE)_\w+", headers))
    assert len(names) > 200
    sentinels = ("_INVALID", "_COUNT", "_SIZE", "_FORCE_INT")
    missing = {name for name in names if not name.endswith(sentinels)}
    assert missing - {row.name for row in read_table()} == set()


def test_libcheckpoint_has_nvidias_exports():
    name = "libcheckpoint.so"
    assert exports(LIBRARY.with_name(name)) == exports(NVIDIA_LIBRARY.with_name(name))
    assert f"soname: [{name}]" in succeed(["readelf", "-d", LIBRARY.with_name(name)]).stdout


def test_it_needs_only_the_c_library_and_libgcc():
    dynamic = succeed(["readelf", "-d", LIBRARY]).stdout
    needed = set(re.findall(r"NEEDED.*\[(lib.*)\]", dynamic))
    assert needed == {"libc.so.6", "libgcc_s.so.1"}
    assert f"soname: [{SONAME}]" in dynamic
    assert "NODELETE" in dynamic


def test_it_holds_no_decoder_for_other_processors():
    contents = LIBRARY.read_bytes()
    assert (b"vpaddq" in contents) == (TOOLKIT["processor"] == "x86_64")
    assert b"vqdmlal" not in contents


@native_only
def test_every_stub_refuses_and_logs_once():
    stubs = [r for r in read_table() if r.area == "function" and r.status == NOT_SUPPORTED]
    script = (
        "import ctypes, sys\n"
        "library = ctypes.CDLL(sys.argv[1])\n"
        "for name in sys.argv[2:] * 2:\n"
        "    print(getattr(library, name)(), library.cuptiGetLastError())"
    )
    result = succeed([sys.executable, "-c", script, LIBRARY, *(row.name for row in stubs)])
    assert result.stdout.splitlines() == [f"{row.failure or 27} 27" for row in stubs] * 2
    assert re.findall(r"(\w+) is not supported", result.stderr) == [row.name for row in stubs]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("function,Core,f,supported,,,,", "must name its test"),
        ("function,Core,f,maybe,,,,", "status 'maybe'"),
        ("function,Core,f", "3 cells"),
        ("kind,A,K,not supported,,,,", "must say why"),
        ("nvtx,A,K,not supported,,,,\nnvtx,A,K,not supported,,,,", "listed twice"),
    ],
)
def test_a_bad_row_is_rejected_with_its_line(row, message):
    Path("table.csv").write_text(HEADER + row)
    with pytest.raises(TableError, match=rf"table.csv:\d: .*{message}"):
        read_table(Path("table.csv"))


def test_a_stale_page_is_noticed():
    generate = [sys.executable, "-B", ROOT / "compat/generate.py", "docs", "page.md"]
    succeed(generate)
    succeed([*generate, "--verify"])
    Path("page.md").write_text(Path("page.md").read_text().replace("cuptiSubscribe", "other"))
    assert run([*generate, "--verify"]).returncode == 1


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("cuInit,sings", "effect 'sings'"),
        ("cuInit_v2,", "without its suffixes"),
        ("cuInit,\ncuInit,blocks", "listed twice"),
    ],
)
def test_a_bad_row_of_effects_is_rejected_with_its_line(row, message):
    Path("functions.csv").write_text("name,effects\n" + row)
    with pytest.raises(TableError, match=rf"functions.csv:\d: .*{message}"):
        read_effects(Path("functions.csv"))
