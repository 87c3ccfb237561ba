"""The verdict says which rank is behind, whatever other processes the ranks have."""

import shlex

import pytest

from support.build import TRACECUP, run, succeed
from support.hangs import KERNELS, as_rank
from support.tool import ANNOTATED, OUT, stats

COLLECTIVES = f"'{ANNOTATED}' kernel ncclDevKernel_spin"


def summary_of(script):
    return succeed([TRACECUP, "run", "-o", OUT, "--", "sh", "-c", script]).stderr


@pytest.mark.parametrize(
    ("kernel", "done"),
    [("ncclDevKernel_spin", "started 41 collectives"), ("spin", "finished 40 GPU")],
)
def test_the_rank_that_is_behind_is_named(kernel, done):
    collectives = kernel != "spin"
    ahead = f"kernel {kernel} launches 41 sync nanoseconds 3000000000000 launch 1 sleep 300 _exit"
    # Where there are collectives, other kernels do not count.
    behind = f"launches {100 * collectives} kernel {kernel} launches {40 + collectives} sync _exit"
    launcher = " & ".join(
        f"{as_rank(rank, 4)} '{ANNOTATED}' {behind if rank == 2 else ahead}" for rank in range(3)
    )

    summary = summary_of(f"{launcher}; wait")

    assert stats()["verdict"]["ranks_behind"] == [2]
    assert f"Rank 2 is behind: it has {done}" in summary and "Only 3 of the job's 4" in summary
    assert [each["rank"] for each in stats()["verdict"]["processes"]] == [2, 0, 1]


def test_a_ranks_earlier_and_later_processes_do_not_count():
    hang = "kernel hung_spin nanoseconds 3000000000000 launch 1 sleep 300 _exit"
    zero, one = (f"{as_rank(rank, 2)} '{ANNOTATED}' {KERNELS}" for rank in range(2))
    script = f"{zero} launches 500 sync; {zero} launches 5 {hang} & {one} launches 20 {hang}; wait"
    script += f"; {one} launch 1 sync"

    summary = summary_of(script)

    assert "Rank 0 is behind: it has finished 5 GPU operations, and the furthest 20" in summary


def both_ranks(zero, one):
    """A shell's command. The pause lets both ranks begin before either ends."""
    start = f"{COLLECTIVES} sleep 300"
    return f"{as_rank(0, 2)} {start} {zero} & {as_rank(1, 2)} {start} {one}; wait"


STUCK = "sync nanoseconds 3000000000000 launch 1 sleep 300 kill 15"
OTHER_TRIES = {
    "clean": both_ranks(*2 * ["launches 500 sync"]),
    "workers": both_ranks(*2 * ["launches 500 sync _exit"]),
    "one rank": f"{as_rank(1, 2)} '{ANNOTATED}' launch 1 sync _exit",
}


@pytest.mark.parametrize("end", ["exit 1", "sleep 100 kill 9"])
@pytest.mark.parametrize(
    ("before", "after"),
    [(other, other) for other in OTHER_TRIES.values()]
    + [(both_ranks(f"launches 500 {STUCK}", "launches 500 sync kill 9"), "true")],
    ids=[*OTHER_TRIES, "restart"],
)
def test_ranks_are_compared_within_the_try_that_hung(before, after, end):
    hung = both_ranks(f"launches 20 {STUCK}", f"launches 20 sync {end}")

    summary = summary_of(f"{before}; {hung}; {after}")

    assert "Rank 1 is behind: it has started 20 collectives, and the furthest 21" in summary
    listed = [(each["rank"], each["collectives"]) for each in stats()["verdict"]["processes"]]
    assert listed[:2] == [(1, 20), (0, 21)]


def verdict_on(zero, one):
    """Each rank runs its scripts one after another."""
    ranks = (
        "; ".join(f"{as_rank(rank, 2)} {COLLECTIVES} {each}" for each in own)
        for rank, own in enumerate((zero, one))
    )
    return summary_of(" & ".join(f"({each})" for each in ranks) + "; wait")


def test_a_rank_that_is_slow_to_leave_a_stage_is_behind_in_the_next():
    summary = verdict_on(
        ["launches 500 sync sleep 1000", STUCK.replace("sleep 300", "sleep 2500")],
        ["launches 500 sync sleep 1500", "kernel spin launch 1 sync"],
    )

    assert "Rank 1 is behind: it has started 0 collectives, and the furthest 1" in summary


def test_processes_without_collectives_do_not_stand_in_for_a_rank():
    helper = "kernel spin launches 500 sync sleep 500"
    summary = verdict_on([helper, f"launches 20 {STUCK}"], ["launches 20 sync abort", helper])

    assert "Rank 1 is behind: it has started 20 collectives, and the furthest 21" in summary


def test_a_parents_earlier_workers_do_not_count():
    def parent(rank, worker):
        start = f"{COLLECTIVES} launches"
        workers = shlex.quote(f"{start} 300 sync; {start} 20 {worker}; true")
        return f"{as_rank(rank, 2)} '{ANNOTATED}' launch 1 sync system {workers} sleep 500"

    script = f"{parent(0, STUCK)} & {parent(1, 'sync abort')}; wait"
    summary = summary_of(script)

    assert "Rank 1 is behind: it has started 20 collectives, and the furthest 21" in summary


@pytest.mark.parametrize("command", ["run", "watch"])
def test_a_killed_ranks_last_work_counts(command):
    killed = "launches 10 sync sleep 30 launches 10 sync sleep 100 kill 9"
    script = both_ranks(f"launches 20 {STUCK}", killed)

    summary = run([TRACECUP, command, "-o", OUT, "sh", "-c", f"{script}; false"]).stderr

    assert "Rank 1 is behind: it has started 20 collectives, and the furthest 21" in summary


def test_a_rank_that_never_reached_the_try_that_hung_is_not_compared():
    hung = f"{as_rank(0, 2)} {COLLECTIVES} {STUCK}"

    summary = summary_of(f"{OTHER_TRIES['clean']}; {hung}; true")

    assert "is behind" not in summary and "Only 1 of the job's 2 ranks" in summary
