"""Jobs of many ranks, and tracecup merge."""

import os
import shutil
import socket
from pathlib import Path

import pytest

from support.build import LIBRARY, TRACECUP, run, succeed
from support.tool import ANNOTATED, OUT, SAMPLES, counts, grids, query, stats
from support.traces import Trace, write_trace

# Rank N launches a kernel of N + 1 blocks.
RANK = ["sh", "-c", f"exec '{ANNOTATED}' push step launch $((OMPI_COMM_WORLD_RANK + 1)) sync pop"]
RANK_FILES = {f"out.rank{rank}.pftrace": [rank + 1] for rank in range(3)}


@pytest.fixture
def mpirun():
    program = shutil.which("mpirun.openmpi")
    assert program, "Open MPI is missing; tools/dev test installs it"
    as_root = ["--allow-run-as-root"] * (os.geteuid() == 0)
    return [program, *as_root, "--oversubscribe", "--host", "localhost:3", "-n", "3"]


def files():
    return {path.name: sorted(grids(Trace(path))) for path in Path().iterdir()}


def as_torchrun(rank):
    return {"RANK": rank, "LOCAL_RANK": rank, "WORLD_SIZE": 2, "LOCAL_WORLD_SIZE": 2}


def test_under_mpirun_each_rank_has_a_file_and_merge_makes_one_timeline(mpirun):
    summaries = succeed([*mpirun, TRACECUP, "run", "-o", OUT, *RANK]).stderr
    assert files() == RANK_FILES
    assert (summaries.count("Kernels\n"), summaries.count("traced: 1 kernel")) == (1, 3)

    assert "warning" not in succeed([TRACECUP, "merge", "-o", OUT, *RANK_FILES]).stderr
    merged = Trace(OUT)
    kernels = [kernel for path in RANK_FILES for kernel in Trace(path).of("kernel")]
    assert [(k.start, k.end) for k in merged.of("kernel")] == [(k.start, k.end) for k in kernels]
    assert len({merged.call_of(kernel).track for kernel in merged.of("kernel")}) == 3
    labels = [f"annotated (rank {rank} on {socket.gethostname()})" for rank in range(3)]
    assert merged.process_names() == [*labels, "tracecup"]
    assert stats() == stats(*RANK_FILES)
    # All three used one GPU.
    assert len(stats()["gpu"]) == 2

    result = succeed([TRACECUP, "merge", "-f", "-o", OUT, "out.rank0.pftrace", "out.rank2.pftrace"])
    assert "2 of 3 ranks; rank 1 is missing" in result.stderr


def test_around_mpirun_the_named_file_has_every_rank_as_well(mpirun):
    summary = succeed([TRACECUP, "run", "-o", OUT, *mpirun, *RANK]).stderr
    assert files() == RANK_FILES | {OUT: [1, 2, 3]}
    assert "traced: 3 kernels" in summary and "out.rank2.pftrace" in summary
    result = succeed([TRACECUP, "stats", *files()])
    assert "traced: 3 kernels" in result.stdout
    assert "3 processes are in more than one file" in result.stderr


def test_mpirun_without_the_tool(mpirun):
    succeed([*mpirun, "-x", f"LD_PRELOAD={LIBRARY}", "-x", f"TRACECUP_OUTPUT={OUT}", *RANK])
    assert files() == RANK_FILES


@pytest.mark.parametrize(
    ("output", "name"),
    [
        ([], "annotated.1.rank{}.pftrace"),
        (["-o", "gpt2"], "gpt2.rank{}"),
        (["-o", "out.%q{{RANK}}.pftrace"], "out.{}.pftrace"),
        (["-o", "out_%r"], "out_{}"),
        (["-o", "out.%q{{WORLD_SIZE}}.pftrace"], "out.2.rank{}.pftrace"),
        (["-o", "by_hand.rank{}.pftrace"], "by_hand.rank{}.pftrace"),
        (["-o", "gpt-1.pftrace"], "gpt-1.rank{}.pftrace"),
        (["-o", "lora_rank1.pftrace"], "lora_rank1.rank{}.pftrace"),
    ],
)
def test_names_under_torchrun(output, name):
    for rank in range(2):
        options = [word.format(rank) for word in output]
        succeed([TRACECUP, "run", *options, ANNOTATED, "launch", rank + 1], **as_torchrun(rank))
    assert files() == {name.format(rank): [rank + 1] for rank in range(2)}


def test_the_files_of_ranks_are_replaced_only_on_request():
    launcher = f"for n in 0 1; do RANK=$n WORLD_SIZE=2 '{ANNOTATED}' launch $0; done"
    command = [TRACECUP, "run", "-o", "out.%q{RANK}.pftrace"]
    succeed([*command, "sh", "-c", launcher, 1])
    assert "out.0.pftrace exists, so" in succeed([*command, "sh", "-c", launcher, 2]).stderr
    second = {"out.0.1.pftrace": [2], "out.1.1.pftrace": [2]}
    assert files() == {"out.0.pftrace": [1], "out.1.pftrace": [1]} | second
    assert "add --force" in run([*command, "true"], **as_torchrun(1)).stderr
    succeed([*command, "--force", "sh", "-c", launcher, 3])
    assert files() == {"out.0.pftrace": [3], "out.1.pftrace": [3]} | second


def test_processes_with_the_same_pid_and_correlation_ids_stay_apart():
    pid = Trace(SAMPLES["current"]).of("kernel")[0].flows[0] >> 32
    correlation = {
        "correlation": Trace(SAMPLES["current"]).of("kernel")[0].arguments["correlation"]
    }
    call = ("driver", "cuLaunchKernelEx", 1, 2, correlation)
    write_trace("other", [call, ("kernel", "other", 3, 4, correlation)], pid=pid)
    succeed([TRACECUP, "merge", "-o", OUT, SAMPLES["current"], "other"])
    merged = Trace(OUT)
    launches = [merged.call_of(kernel).name for kernel in merged.of("kernel")]
    assert launches == ["cuLaunchKernel"] * 40 + ["cuLaunchKernelEx"]
    assert counts(stats()["kernels"]) == {"increment": 20, "spin": 20, "other": 1}
    succeed([TRACECUP, "export", "-t", "sqlite", OUT])
    processes = "SELECT count(DISTINCT globalPid) FROM CUPTI_ACTIVITY_KIND_KERNEL"
    assert query("out.sqlite", processes) == [(2,)]
