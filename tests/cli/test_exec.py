"""tracecup exec and tracecup env, and the settings that tracecup run shares with them."""

import shutil
import sys
from pathlib import Path

import pytest

from support.build import DEMO, LIBRARY, PROGRAMS, TOOLKIT, TRACECUP, native_only, run, succeed
from support.traces import Trace

EXEC = [TRACECUP, "exec", "--"]
SETTINGS = {
    "LD_PRELOAD": str(LIBRARY),
    "TRITON_CUPTI_LIB_PATH": str(LIBRARY.parent),
    "NVTX_INJECTION64_PATH": str(LIBRARY),
    "NSYS_CUPTI_LIBRARY_PATH": str(LIBRARY.parent),
}
# Opens the library as each client does, and prints the files that this has mapped.
OPEN_AS_CLIENTS = f"""
import ctypes, os
variables = os.environ
for library in (
    None,
    "{LIBRARY.name}",
    variables["TRITON_CUPTI_LIB_PATH"] + "/libcupti.so",
    variables["NVTX_INJECTION64_PATH"],
    variables["NSYS_CUPTI_LIBRARY_PATH"] + "/{LIBRARY.name}.{TOOLKIT["minor"]}",
):
    ctypes.CDLL(library).tracecupGetVersion
print(*{{line[line.index("/") : -1] for line in open("/proc/self/maps") if "libcupti" in line}})
"""


def through_exec(tool=TRACECUP):
    return [tool, "exec", "--"]


def through_env(tool=TRACECUP):
    return ["sh", "-c", 'eval "$("$0" env)" && exec "$@"', tool]


either_way = pytest.mark.parametrize("through", [through_exec, through_env])


def settings_under(prefix, **variables):
    entries = succeed([*prefix, "env", "-0"], **variables).stdout.split("\0")
    pairs = (entry.partition("=") for entry in entries)
    return {name: value for name, _, value in pairs if name in SETTINGS}


def install_in(name):
    folder = Path(name).absolute()
    shutil.copytree(LIBRARY.parent, folder / "lib", symlinks=True)
    (folder / "bin").mkdir()
    return shutil.copy(TRACECUP, folder / "bin")


@either_way
def test_every_client_is_pointed_at_the_library(through):
    nvidias = {"TRITON_CUPTI_LIB_PATH": "/cuda", "NVTX_INJECTION64_PATH": "/cuda/libcupti.so"}
    assert settings_under(through()) == settings_under(through(), **nvidias) == SETTINGS


@native_only
@either_way
@pytest.mark.parametrize("folder", ["plain", "with space", "semi;colon", 'it\'s "$odd" `\\`\tone'])
def test_the_library_loads_from_any_folder(through, folder):
    result = succeed([*through(install_in(folder)), sys.executable, "-c", OPEN_AS_CLIENTS])
    assert (result.stdout, result.stderr) == (f"{Path.cwd()}/{folder}/lib/{LIBRARY.name}\n", "")


@either_way
@pytest.mark.parametrize("folder", ["plain", "with space"])
@pytest.mark.parametrize("preload", ["", "libm.so.6 libdl.so.2"])
def test_nesting_changes_nothing(through, folder, preload):
    prefix = through(install_in(folder))
    show = ["printenv", "LD_LIBRARY_PATH", *SETTINGS]
    once = succeed([*prefix, *show], LD_PRELOAD=preload).stdout
    assert succeed([*prefix, *prefix, *show], LD_PRELOAD=preload).stdout == once


@either_way
def test_the_users_preloads_are_kept_behind_ours(through):
    others = "libm.so.6 libdl.so.2:librt.so.1"
    assert settings_under(through(), LD_PRELOAD=others)["LD_PRELOAD"] == f"{LIBRARY}:{others}"


@either_way
def test_another_tool_keeps_nvtx(through):
    tool = {"NVTX_INJECTION64_PATH": str(PROGRAMS / "libinjection.so")}
    assert settings_under(through(), **tool) == SETTINGS | tool


@pytest.mark.parametrize(("sources", "more"), [("cuda", []), ("nvtx", ["NVTX_INJECTION64_PATH"])])
def test_run_points_only_a_programs_own_profilers_and_its_sources_at_the_library(sources, more):
    names = ["LD_PRELOAD", "TRITON_CUPTI_LIB_PATH", *more]
    settings = settings_under([TRACECUP, "run", "-t", sources, "--"])
    assert settings == {name: SETTINGS[name] for name in names}


def test_run_and_exec_nest_either_way():
    trace = [TRACECUP, "run", "--force", "-o", "out.pftrace", "--"]
    for prefix in ([*EXEC, *trace], [*trace, *EXEC]):
        assert settings_under(prefix) == SETTINGS
        succeed([*prefix, DEMO])
        assert len(Trace("out.pftrace").of("kernel")) == 40


@native_only
def test_exec_becomes_the_program_and_writes_nothing():
    inner = 'echo $$ "$@"; exit 7'
    result = run(
        ["sh", "-c", 'echo $$; exec "$@"', "sh", *EXEC, "sh", "-c", inner, "sh", "-h", "--"]
    )
    process = result.stdout.split()[0]
    assert (result.returncode, result.stdout) == (7, f"{process}\n{process} -h --\n")
    assert not result.stderr and not list(Path().iterdir())


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["exec"], 125, "no program was given"),
        (["exec", "--"], 125, "no program was given"),
        (["exec", "true"], 125, "unexpected true; use: tracecup exec -- PROGRAM"),
        (["exec", "--", "./missing"], 127, "cannot run ./missing: No such file"),
        (["exec", "--", "/dev/null"], 126, "cannot run /dev/null: Permission denied"),
        (["env", "--", "true"], 125, "use tracecup exec"),
    ],
)
def test_bad_input_gets_a_clear_error(arguments, status, message):
    result = run([TRACECUP, *arguments])
    assert (result.returncode, result.stdout) == (status, "")
    assert message in result.stderr


@pytest.mark.parametrize("arguments", [["env"], ["exec", "--", "true"], ["run", "--", "true"]])
@pytest.mark.parametrize("folder", ["a:b", "a; b"])
def test_a_path_that_the_loader_would_split_is_refused(folder, arguments):
    result = run([install_in(folder), *arguments])
    assert (result.returncode, result.stdout) == (125, "")
    assert "the loader would split its path" in result.stderr
    assert not list(Path().glob("*.pftrace"))
