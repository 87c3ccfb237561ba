"""cupti-python, flashinfer's timer and NVRx beside NVIDIA's library, and a real NCCL job."""

import json
from pathlib import Path

import pytest
from torch_runs import PYTHON, skip_without_torch

from support.build import LIBRARY, TRACECUP, succeed
from support.runs import needs_gpu, run_together, with_variables
from support.tool import OUT, query

pytestmark = needs_gpu

MODULES = {"cupti_python": "cupti", "flashinfer": "flashinfer", "nvrx": "nvrx_cupti_module"}


@pytest.mark.parametrize("client", MODULES)
def test_it_finds_what_it_finds_on_nvidias_library(tmp_path_factory, client):
    skip_without_torch(MODULES[client])
    command = [PYTHON, "-B", Path(__file__).with_name("small_clients.py"), client]
    # One after the other, since durations are compared.
    nvidias, ours = (
        run_together(tmp_path_factory, client, {name: each})[name].report()
        for name, each in (
            ("nvidia", command),
            ("tracecup", with_variables(command, LD_PRELOAD=LIBRARY)),
        )
    )
    print(nvidias, ours, sep="\n")
    assert (nvidias["on_tracecup"], ours["on_tracecup"]) == (False, True)
    assert ours["facts"] == nvidias["facts"]
    assert nvidias["microseconds"]
    assert ours["microseconds"] == pytest.approx(nvidias["microseconds"], rel=0.05)


def test_an_nccl_jobs_ranges_end_and_have_their_bytes(tmp_path_factory):
    skip_without_torch()
    job = [TRACECUP, "run", "-o", OUT, PYTHON, "-B", Path(__file__).with_name("nccl_job.py")]
    command = with_variables(job, NCCL_SOCKET_IFNAME="lo")
    run = run_together(tmp_path_factory, "nccl", {"job": command})["job"].succeeded()
    succeed([TRACECUP, "export", "-o", "out.sqlite", run.folder / OUT])

    names = "'ncclAllReduce', 'ncclAllGather', 'after'"
    sql = f"SELECT start, end, jsonText FROM NVTX_EVENTS WHERE text IN ({names}) ORDER BY start"
    reduce, gather, after = query("out.sqlite", sql)
    assert reduce[0] < reduce[1] <= gather[0] < gather[1] <= after[0]
    assert [json.loads(each[2])["Message size [bytes]"] for each in (reduce, gather)] == [4096, 64]
