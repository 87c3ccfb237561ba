"""Nsight Systems on tracecup, against the copy of NVIDIA's library that it ships."""

import pytest
from torch_runs import skip_without_torch, torch_client

from support.build import LIBRARY, PROGRAMS
from support.nsys import Report, recording_command
from support.runs import needs_gpu, run_together, with_variables

pytestmark = needs_gpu

COMPARED = [
    *("Name", "GrdX", "GrdY", "GrdZ", "BlkX", "BlkY", "BlkZ", "Reg/Trd"),
    *("StcSMem (B)", "DymSMem (B)", "Bytes (B)", "SrcMemKd", "DstMemKd", "Device"),
]


def record(tmp_path_factory, group, commands):
    both = {}
    for name, command in commands.items():
        both[f"{name}.nvidia"] = command
        both[f"{name}.tracecup"] = with_variables(command, NSYS_CUPTI_LIBRARY_PATH=LIBRARY.parent)
    return run_together(tmp_path_factory, group, both)


@pytest.fixture(scope="module")
def program_runs(tmp_path_factory):
    graphs = [PROGRAMS / "graph_launches"]
    commands = {
        "saxpy": recording_command([PROGRAMS / "saxpy_static"]),
        "nodes": recording_command(graphs, "--cuda-graph-trace=node"),
        "whole_graphs": recording_command(graphs, "--cuda-graph-trace=graph"),
    }
    return record(tmp_path_factory, "nsys", commands)


@pytest.fixture(scope="module")
def convolution_runs(tmp_path_factory):
    skip_without_torch()
    command = recording_command(torch_client("convolution_loop", "--no-profiler"))
    return record(tmp_path_factory, "nsys_torch", {"convolutions": command})


def identities(report):
    return [[row[column] for column in COMPARED] for row in report.work()]


def kernels_by_range(report):
    rows = report.rows("nvtx_kern_sum")
    return sorted([row["NVTX Range"], row["Kernel Name"], row["Kern Inst"]] for row in rows)


def check_work_follows_calls(report):
    calls = {int(row["CorrID"]): int(row["Start (ns)"]) for row in report.rows("cuda_api_trace")}
    spans = [
        (int(row["CorrId"]), start := int(row["Start (ns)"]), start + int(row["Duration (ns)"]))
        for row in report.work()
    ]
    wrong = [
        {"correlation": call, "call": calls.get(call), "start": start, "end": end}
        for call, start, end in spans + report.whole_graphs()
        if call not in calls or not calls[call] <= start < end
    ]
    report.check(not wrong, f"{len(wrong)} operations are not after a call: {wrong[:5]}")


def compare(runs, name):
    """Returns our report, once it has been found to agree with NVIDIA's."""
    ours, nvidias = Report(runs[f"{name}.tracecup"]), Report(runs[f"{name}.nvidia"])
    for report in (nvidias, ours):
        report.check_library(tracecup=report is ours)
        report.check(report.kernel_names(), "the report has no kernels")
    ours.run.check_same("kernels, copies and memsets", identities(ours), identities(nvidias))
    ours.run.check_same("kernels in ranges", kernels_by_range(ours), kernels_by_range(nvidias))
    counts = [len(report.whole_graphs()) for report in (ours, nvidias)]
    ours.check(counts[0] == counts[1], f"whole graphs, ours and NVIDIA's: {counts}")
    check_work_follows_calls(ours)
    return ours


@pytest.mark.parametrize(
    ("name", "kernels", "whole_graphs"), [("saxpy", 3, 0), ("nodes", 7, 0), ("whole_graphs", 1, 3)]
)
def test_programs_that_nvcc_built(program_runs, name, kernels, whole_graphs):
    ours = compare(program_runs, name)
    assert (len(ours.kernel_names()), len(ours.whole_graphs())) == (kernels, whole_graphs)


def test_cudnn_convolutions_in_nvtx_ranges(convolution_runs):
    ranges = {name for name, _, _ in kernels_by_range(compare(convolution_runs, "convolutions"))}
    assert ranges >= {":layer 0", ":layer 1", ":layer 2"}
