"""Nsight Systems: the command that records, which needs a GPU, and reading, which needs none."""

import csv
import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from support.build import LIBRARY, ROOT, run, succeed

RECORDING = "recording"
STATISTICS = ("cuda_gpu_trace", "cuda_api_trace", "nvtx_kern_sum")


def find_nsys():
    """NSYS, or the one on the path, or the one that comes inside Nsight Compute."""
    if named := os.environ.get("NSYS") or shutil.which("nsys"):
        return Path(shutil.which(named) or named).resolve()
    if ncu := shutil.which("ncu") or shutil.which(ROOT / "build/nsight/bin/ncu"):
        folder = Path(ncu).resolve().parent
        # A toolkit's bin/ncu is a script that looks in the last two of these.
        homes = [folder, *folder.parent.glob("nsight-compute-*")]
        homes += sorted(Path("/opt/nvidia/nsight-compute").glob("*"), reverse=True)
        for home in homes:
            for nsys in home.glob("host/target-linux-*/nsys"):
                return nsys
    return pytest.fail("nsys was not found; tools/dev test installs it, or set NSYS")


def recording_command(program, *options):
    trace = ["--trace=cuda,nvtx", "--sample=none", "--cpuctxsw=none", f"--output={RECORDING}"]
    return [find_nsys(), "profile", *trace, *options, *program]


def nsys_report(name, database="out.sqlite", *, command="stats"):
    """The rows of one report of `nsys stats`, or of one rule of `nsys analyze`."""
    options = ["-r", name, "--format", "csv:mem=B", "--output", "-", "--quiet"]
    printed = succeed([find_nsys(), command, *options, database], simulated=False).stdout
    return list(csv.DictReader(printed.strip().splitlines()))


def imported(recorded, scratch):
    """The report, which nsys leaves unmade where its importer cannot run."""
    report = recorded.folder / f"{RECORDING}.nsys-rep"
    if report.exists():
        return report
    stream = report.with_suffix(".qdstrm")
    recorded.check(stream.exists(), "nsys wrote no recording")
    importers = find_nsys().parent.parent.glob("*/QdstrmImporter")
    working = [each for each in importers if run([each, "-v"], simulated=False).returncode == 0]
    if not working:
        pytest.skip("QdstrmImporter cannot run; keep --basetemp and set KEPT_RUNS where it can")
    report = scratch / report.name
    # The importer opens its input for writing.
    copy = shutil.copyfile(stream, scratch / stream.name)
    succeed([working[0], "--input-file", copy, "--output-file", report], simulated=False)
    return report


class Report:
    """What `nsys stats` says of a run. Writes only into a new folder under the current one."""

    def __init__(self, recorded):
        self.run = recorded.succeeded()
        self.scratch = Path(recorded.folder.name).absolute()
        self.scratch.mkdir()
        self.database = self.scratch / "report.sqlite"
        reports = ["--report", ",".join(STATISTICS), "--format", "csv:mem=B"]
        outputs = ["--sqlite", self.database, "--output", self.scratch / "stats"]
        report = imported(recorded, self.scratch)
        succeed([find_nsys(), "stats", *reports, *outputs, report], simulated=False)
        self.messages = [text for (text,) in self.query("DIAGNOSTIC_EVENT", "text")]

    def rows(self, statistic):
        with open(self.scratch / f"stats_{statistic}.csv", newline="") as file:
            return list(csv.DictReader(file))

    def query(self, table, columns):
        with closing(sqlite3.connect(self.database)) as database:
            # nsys leaves out the tables that would be empty.
            if not database.execute(f"PRAGMA table_info({table})").fetchall():
                return []
            return database.execute(f"SELECT {columns} FROM {table}").fetchall()

    def check(self, condition, problem):
        self.run.check(condition, "\n".join([problem, "nsys says:", *self.messages]))

    def check_library(self, *, tracecup):
        prefix = "Loaded CUPTI library: "
        paths = [Path(each.removeprefix(prefix)) for each in self.messages if prefix in each]
        # A kept run may come from a checkout in another place.
        ours = {path.parent.parts[-2:] == LIBRARY.parent.parts[-2:] for path in paths}
        self.check(ours == {tracecup}, f"nsys loaded {paths}")

    def work(self):
        """Kernels, copies and memsets, in the order of their calls."""
        rows = self.rows("cuda_gpu_trace")
        return sorted(rows, key=lambda row: (int(row["CorrId"]), int(row["Start (ns)"])))

    def kernel_names(self):
        return [row["Name"] for row in self.work() if row["GrdX"]]

    def whole_graphs(self):
        """The correlation id, start and end of each. No report of `nsys stats` lists these."""
        return sorted(self.query("CUPTI_ACTIVITY_KIND_GRAPH_TRACE", "correlationId, start, end"))
