"""Time, memory and source text go to the line that they belong to."""

import sys
from pathlib import Path

import pytest

from support.build import TRACECUP, native_only, succeed
from support.python_calls import CALLS
from support.tool import OUT, stats
from support.traces import Trace

pytestmark = native_only

PREAMBLE = "from calls import *\nstart()\n"


def trace(text, *options, name="job.py", packages="site-packages"):
    for path, content in (Path(packages, "calls.py"), CALLS), (Path(name), text):
        path.parent.mkdir(exist_ok=True, parents=True)
        path.write_text(content)
    command = [TRACECUP, "run", "-o", OUT, *options, sys.executable, "-B", name]
    return succeed(command, PYTHONPATH=Path(packages).absolute()).stderr


def test_a_parked_thread_is_not_what_the_gpu_waited_for():
    trace(f"""{PREAMBLE}
def park():
    cuda.cuCtxSetCurrent(context), launch_quietly(), threading.Event().wait()
threading.Thread(target=park, daemon=True).start()
time.sleep(0.02)
for _ in range(6):
    launch_quietly()
    time.sleep(0.04)
""")
    first = stats()["idle"][0]
    assert first["name"].endswith("time.sleep(0.04)") and first["percent"] > 75
    assert 5 <= first["count"] <= 6


@pytest.mark.parametrize("ending", ["cuda.cuProfilerStop()", "os._exit(0)"])
def test_the_last_samples_are_kept(ending):
    step = "launch_quietly(), cuda.cuCtxSynchronize()"
    text = f"{PREAMBLE}cuda.cuProfilerStart(), {step}\ntime.sleep(0.04)\n{step}, {ending}"
    trace(text, "-c", "cudaProfilerApi")
    assert stats()["idle"][0]["name"].endswith("time.sleep(0.04)")


def test_what_is_freed_between_captures_is_not_in_use():
    text = f"""{PREAMBLE}
for size in 1 << 20, 2 << 20, 1 << 20:
    cuda.cuMemAlloc_v2(c.byref(c.c_void_p()), size)
    cuda.cuProfilerStart(), cuda.cuMemAlloc_v2(c.byref(memory := c.c_void_p()), size)
    cuda.cuProfilerStop(), cuda.cuMemFree_v2(memory)
"""
    trace(text, "-c", "cudaProfilerApi", "--capture-range-end=repeat")
    in_use = [each.arguments["value"] for each in Trace(OUT).of("counter") if "in use" in each.name]
    assert in_use == [1 << 20, 2 << 20, 1 << 20]


def test_a_file_that_was_edited_before_cuda_started_gives_no_text():
    edit = "import time; time.sleep(0.05); open(__file__, 'w').write('wrong\\n' * 9)"
    trace(f"{edit}\n{PREAMBLE}launch_quietly()")
    assert stats()["sites"][0]["name"].endswith("job.py:4 in <module>")


@pytest.mark.parametrize(
    ("packages", "site"), [("lib/python3/site-packages", "calls.py"), ("site-packages", "train")]
)
def test_a_command_is_the_site_unless_a_package_has_installed_it(packages, site):
    trace(f"{PREAMBLE}launch_quietly()", name="bin/train", packages=packages)
    assert f"/{site}:" in stats()["sites"][0]["name"]


def test_the_summary_tells_files_of_one_name_apart():
    for folder in "ab":
        Path(folder).mkdir()
        Path(folder, "model.py").write_text("import calls\ncalls.launch_quietly()\n")
    summary = trace(f"{PREAMBLE}import a.model, b.model\nlaunch_quietly()")
    assert all(f"  {each}" in summary for each in ("a/model.py:2", "b/model.py:2", "job.py:4"))


def test_annotating_pytorch_leaves_the_users_sitecustomize_in_place():
    Path("site-packages").mkdir()
    Path("site-packages/sitecustomize.py").write_text("VALUE = 7")
    text = "import sitecustomize, sys; print('it is', sitecustomize.VALUE, file=sys.stderr)"
    assert "it is 7" in trace(text, "--pytorch=autograd-nvtx")
