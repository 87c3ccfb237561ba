"""Stored formats, and what is kept after a crash, a full disk or damage to a file."""

import fcntl
import json
import os
import random
import shutil
import signal
import struct
from pathlib import Path

import pytest

from support.build import TRACECUP, run, succeed
from support.tool import (
    FRAME,
    FRAME_SIZE,
    OUT,
    SAMPLES,
    annotated,
    await_in_file,
    counts,
    diagnostics,
    record,
    recording,
    stats,
)
from support.traces import Trace, chunk_of, packets_in, write_trace

CATEGORIES = ("kernel", "copy", "memset", "runtime", "driver", "nvtx", "overhead", "diagnostic")
FORMAT_1 = ("tracecup", "trace began", 0, None, {"format_version": 1})
# What the reader adds to the events of release 0.1.0.
MIGRATED = ("direction", "source_memory", "destination_memory", "id")


def contents(path, without=()):
    def arguments(event):
        stored_apart = {"range", *without}
        return sorted(each for each in event.arguments.items() if each[0] not in stored_apart)

    events = Trace(path).of(*CATEGORIES)
    return sorted((e.start, e.end or 0, e.category, e.name, arguments(e)) for e in events)


@pytest.mark.parametrize("writer", SAMPLES)
def test_each_sample_opens_whole(writer):
    sample = SAMPLES[writer]
    assert Trace(sample).of("tracecup")[0].arguments["format_version"] == (
        3 if writer == "compressed" else 2
    )
    assert succeed([TRACECUP, "export", "-o", OUT, sample]).stderr == f"Wrote {OUT}\n"
    added = MIGRATED if writer == "release" else ()
    assert contents(OUT, without=added) == contents(sample)
    assert counts(stats(sample)["kernels"])["increment"] == 20


def test_a_trace_of_the_last_release_has_the_statistics_that_it_had_there():
    """Commit 86271d0 wrote both files."""
    sample = SAMPLES["release"].with_name("format_2_86271d0.trace")
    then, now = json.loads(sample.with_suffix(".json").read_text()), stats(sample)

    assert {name: rows for name, rows in now.items() if rows or name in then} == then
    assert len(then["nvtx"]) == 2
    succeed([TRACECUP, "export", "-o", OUT, sample])
    assert contents(OUT) == contents(sample)


def test_the_current_format_has_a_sample():
    record("init")
    header = Trace(SAMPLES["compressed"]).of("tracecup")[0].arguments
    assert Trace(OUT).of("tracecup")[0].arguments == header


def kill_the_program(tool):
    (program,) = {each.process.pid for each in Trace(OUT, killed=True).tracks.values()} - {
        0,
        tool.pid,
    }
    os.kill(program, signal.SIGKILL)


@pytest.mark.parametrize("tool_too", [False, True])
def test_after_kill_9_it_has_the_work_and_the_ranges_that_were_open(tool_too):
    with recording("push done pop push stuck launches 100 sync pause") as tool:
        await_in_file("stuck")
        if tool_too:
            tool.kill()
        kill_the_program(tool)
        summary = tool.communicate()[1]
    assert tool_too or "a process was killed" in summary
    report = stats()
    assert counts(report["kernels"]) == {"spin": 100}
    assert counts(report["nvtx"]) == {"done": 1, "stuck": 1}
    assert "was killed" in diagnostics(report)["recording-unfinished"]
    assert [each.name for each in Trace(OUT, killed=True).of("nvtx") if not each.end] == ["stuck"]


def test_a_range_that_was_written_in_two_parts_is_read_as_one():
    with recording("push long start longer pause pop end") as tool:
        await_in_file("long", "longer")
        summary = tool.communicate("\n")[1]
    drawn = {each.name: each.end - each.start for each in Trace(OUT).of("nvtx")}
    assert {row["name"]: row["total_ns"] for row in stats()["nvtx"]} == drawn
    assert len(drawn) == 2 and "still open" not in summary


def test_a_kill_after_the_last_capture_loses_nothing():
    with recording("profiler-start launch 1 profiler-stop pause", "-c", "cudaProfilerApi") as tool:
        await_in_file("capture complete")
        kill_the_program(tool)
        summary = tool.communicate()[1]
    assert "traced: 1 kernel" in summary and "was killed" not in summary


def with_room_for(size, command):
    """A limit on the size of files simulates a full disk, which only root could set up."""
    return run(["prlimit", f"--fsize={size}", *command])


def test_when_the_disk_fills_the_program_runs_on_and_the_trace_stays_readable():
    script = "profiler-start launch 1 sync profiler-stop profiler-start launches 2000 sync"
    options = ["-o", OUT, "-c", "cudaProfilerApi", "--capture-range-end=repeat"]
    result = with_room_for(20_000, [TRACECUP, "run", *options, *annotated(script)])
    assert result.returncode == 0
    summary = result.stderr[result.stderr.index("Diagnostics") :]
    assert "File too large; the program runs on" in summary and "is incomplete" in summary
    assert 1 <= len(Trace(OUT).of("kernel")) < 2001
    # That diagnostic itself may not have fitted.
    found = diagnostics(stats())
    assert "write-failed" in found or "no room to write" in found["recording-unfinished"]


@pytest.mark.parametrize("name", ["old.pftrace", "old.json", "old.sqlite"])
def test_an_export_that_does_not_fit_leaves_the_old_file(name):
    Path(name).write_text("precious")
    result = with_room_for(2000, [TRACECUP, "export", "-f", "-o", name, SAMPLES["release"]])
    assert result.returncode == 125 and "cannot write" in result.stderr
    assert os.listdir() == [name] and Path(name).read_text() == "precious"


@pytest.fixture(scope="module")
def chunks(tmp_path_factory):
    """Of five processes, each with ten kernels."""
    path = tmp_path_factory.mktemp("chunks") / OUT
    script = f"for each in 1 2 3 4 5; do '{annotated('')[0]}' launches 10 sync; done"
    succeed([TRACECUP, "run", "-o", path, "sh", "-c", script])
    return [FRAME + each for each in path.read_bytes().split(FRAME)[1:]]


def kernels_in_damaged(data):
    Path(OUT).write_bytes(data)
    result = run([TRACECUP, "stats", "--format", "json", OUT])
    assert result.returncode == 1 and f"{OUT} is damaged at byte" in result.stderr
    assert "is damaged" in diagnostics(json.loads(result.stdout))["trace-damaged"]
    kernels = sum(counts(json.loads(result.stdout)["kernels"]).values())
    assert run([TRACECUP, "export", "-f", "-o", "repaired.pftrace", OUT]).returncode == 1
    repaired = Trace("repaired.pftrace")
    assert len(repaired.of("kernel")) == kernels
    assert any("is damaged" in message for message in repaired.names("diagnostic"))
    return kernels


def test_a_changed_bit_is_noticed_anywhere_and_costs_one_series(chunks):
    whole = b"".join(chunks)
    in_a_frame = [*range(0, FRAME_SIZE, 4), *range(len(chunks[0]), len(chunks[0]) + FRAME_SIZE, 4)]
    for place in [*in_a_frame, *random.Random(1).sample(range(len(whole)), 15)]:
        data = bytearray(whole)
        data[place] ^= 0x10
        assert kernels_in_damaged(data) >= 40


def test_a_torn_write_costs_only_itself(chunks):
    torn = [chunk[:-9] for chunk in chunks[: len(chunks) // 2]]
    assert 20 <= kernels_in_damaged(b"".join(torn + chunks[len(torn) :])) < 50


def test_a_file_that_is_cut_short_keeps_all_before_the_cut(chunks):
    whole = b"".join(chunks)
    assert kernels_in_damaged(whole + chunks[-1][:-30]) == 50
    sample = SAMPLES["current"].read_bytes()
    assert kernels_in_damaged(sample[: sample.rindex(b"recording ended")]) == 40


@pytest.mark.parametrize("kept", [1, FRAME_SIZE - 1, FRAME_SIZE, FRAME_SIZE + 9, -1])
def test_a_chunk_that_a_kill_has_torn_is_cut_off_before_the_next_is_written(chunks, kept):
    with recording("launch 1 sync pause launch 2 sync") as tool:
        await_in_file("spin")
        with open(OUT, "ab") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            file.write(chunks[-1][:kept])
        assert "damaged" not in tool.communicate("\n")[1]

    assert len(Trace(OUT).of("kernel")) == 2


def test_a_write_that_a_kill_ended_between_two_pages_is_a_warning_and_no_damage():
    # Without native frames to name, the file stays as the process wrote it.
    record("launches 10 sync sleep 300 launches 2000 sync", "--python-backtrace=none")
    whole = Path(OUT).read_bytes()
    size = next(size for size in (4096, 8192) if FRAME not in whole[size : size + len(FRAME) + 1])
    Path(OUT).write_bytes(whole[:size])

    assert {"write-unfinished", "recording-unfinished"} <= set(diagnostics(stats()))
    assert counts(stats()["kernels"])["spin"] >= 10
    assert kernels_in_damaged(whole[: size + 1]) >= 10


def test_a_chunk_whose_series_has_lost_an_earlier_one_is_not_read_with_the_wrong_names():
    record("mark first sleep 300 mark second sleep 300 mark third sleep 300 mark second")
    pieces = [FRAME + each for each in Path(OUT).read_bytes().split(FRAME)[1:]]
    texts = [b"".join(each.SerializeToString() for each in packets_in(piece)) for piece in pieces]
    kept = [piece for piece, text in zip(pieces, texts, strict=True) if b"second" not in text]

    assert len(kept) == len(pieces) - 1 and kernels_in_damaged(b"".join(kept)) == 0
    assert Trace("repaired.pftrace").names("nvtx") == ["first"]


def test_a_later_format_is_refused_by_name():
    shutil.copy(SAMPLES["release"], OUT)
    data = bytearray(Path(OUT).read_bytes())
    # The checksum's seed is the sum of these two, so it still holds.
    version, size, run_id = struct.unpack_from("<IIQ", data, 25)
    struct.pack_into("<IIQ", data, 25, version + 2, size, run_id - 2)
    Path(OUT).write_bytes(data)
    result = run([TRACECUP, "stats", OUT])
    assert result.returncode == 125 and "format 4, which needs a later version" in result.stderr


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda path: None, "cannot open out.pftrace: No such file"),
        (Path.touch, "out.pftrace is empty"),
        # Packets without frames, as format 1 had.
        (lambda path: path.write_bytes(chunk_of([FORMAT_1])), "that tracecup wrote in format 2"),
        (Path.mkdir, "out.pftrace is a folder with no"),
        (lambda path: path.write_text("\nnot a trace\n"), "not a trace that tracecup wrote"),
    ],
)
@pytest.mark.parametrize("command", [["stats"], ["export", "-t", "sqlite"], ["merge", "-o", "all"]])
def test_what_is_no_trace_gets_a_clear_error(command, make, message):
    make(Path(OUT))
    result = run([TRACECUP, *command, OUT])
    assert (result.returncode, result.stdout) == (125, "") and message in result.stderr
    assert set(os.listdir()) <= {OUT}


def test_a_slice_that_ends_before_it_begins_is_damage():
    write_trace(OUT, [("kernel", "spin", 1, 2, {}), ("kernel", "spin", 9, 5, {})])
    assert kernels_in_damaged(Path(OUT).read_bytes()) == 1
