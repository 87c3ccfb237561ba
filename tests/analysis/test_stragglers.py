"""explain with several ranks or GPUs."""

import random
import re
from pathlib import Path

import pytest
from pytest import approx

from support.jobs import ALL_REDUCE, Job, explain, looped, ranks_with, reduce_all, write_ranks


@pytest.mark.parametrize("clock_of", [lambda _: 0, lambda rank: rank // 2 * 7_000_000 - 3000])
@pytest.mark.parametrize(
    ("lateness", "site"),
    [({"delay_of": lambda rank: 1000 * (rank == 5)}, "load"), ({"slow": 5}, "backward")],
)
def test_the_straggler_is_named_with_its_cause_whatever_the_clocks_say(lateness, site, clock_of):
    ranks_with(8, clock_of=clock_of, **lateness)
    result = explain("ranks")

    top = result["findings"][0]
    assert (top["id"], top["site"]) == ("straggler", site) and "rank 5 on node2" in top["title"]
    assert top["saving_ns"] == approx(1e6, rel=0.02)
    for rank, gpu in enumerate(result["gpus"]):
        assert gpu["waiting_for_ranks_ns"] == approx(1e6 * (rank != 5), abs=5000)
        assert gpu["communication_ns"] - gpu["waiting_for_ranks_ns"] == approx(3e5, abs=5000)
        assert gpu["clock_offset_ns"] == 1000 * (clock_of(rank) - clock_of(0))
    (transfer,) = (each for each in result["findings"] if each["id"] == "exposed-communication")
    assert transfer["saving_ns"] == approx(3e5, rel=0.05)


def test_even_ranks_have_no_straggler_and_a_repeated_file_counts_once():
    files = ranks_with(4)
    result = explain(*files)
    assert "straggler" not in [each["id"] for each in result["findings"]]
    assert explain(*reversed(files), files[0]) == result
    assert "3 of 4 ranks" in explain(*files[1:])["diagnostics"][0]["message"]
    assert [gpu["rank"] for gpu in explain("ranks", "--rank=1,3")["gpus"]] == [1, 3]


def test_a_straggler_shows_without_matched_collectives():
    for path in ranks_with(4, slow=2):
        Path(path).write_text(Path(path).read_text().replace("AllReduce_Sum", "SendRecv"))
    result = explain("ranks")
    straggler, transfer = result["findings"]
    assert "rank 2" in straggler["title"] and straggler["saving_ns"] == approx(1e6, rel=0.02)
    assert transfer["saving_ns"] == approx(3e5, rel=0.05)
    assert result["diagnostics"][0]["id"] == "collectives-unmatched"


def test_ranks_that_take_turns_to_be_late_are_a_finding():
    turns = iter(range(999))
    ranks_with(4, lambda _: 2000 * (next(turns) % 5 == 0), steps=41)
    top = explain("ranks")["findings"][0]
    assert "take turns" in top["title"] and top["saving_ns"] == approx(1.2e6, rel=0.1)


def test_of_two_recordings_of_a_rank_the_later_is_explained():
    Path(ranks_with(2)[0]).parent.rename("earlier")
    ranks_with(2, clock_of=lambda _: 10**7, slow=1)
    result = explain("ranks", "earlier")
    assert result["findings"] == explain("ranks")["findings"]
    assert result["diagnostics"][0]["id"] == "earlier-recording"


def test_what_one_rank_does_now_and_then_changes_no_ranks_step():
    jobs = [Job(rank, 4) for rank in range(4)]
    for number in range(101):
        jobs[0].pause(5000, "load")
        for job in jobs:
            job.launch("forward", 4000)
        reduce_all(jobs)
        number % 10 == 9 and jobs[0].launch("average", 1500)
    result = explain(*write_ranks(jobs))

    assert [gpu["step_ns"] for gpu in result["gpus"]] == approx(4 * [9.3e6], rel=0.02)
    top = result["findings"][0]
    assert (top["id"], top["site"]) == ("straggler", "load") and "rank 0" in top["title"]


def pipeline(slow=None):
    """Four stages and eight micro-batches, with transfers of 50 us."""
    jobs = [Job(rank, 4) for rank in range(4)]
    send = ALL_REDUCE.replace("AllReduce_Sum", "SendRecv")
    for _ in range(12):
        for name, stages in 8 * [("forward", [0, 1, 2, 3])] + 8 * [("backward", [3, 2, 1, 0])]:
            for stage, following in zip(stages, [*stages[1:], None], strict=True):
                jobs[stage].launch(name, 7000 if stage == slow else 5000, name)
                if following is not None:
                    last = max(jobs[stage].end, jobs[following].end)
                    jobs[stage].launch(send, 50, "send", until=last)
                    jobs[following].launch(send, 50, "receive", until=last)
        for rank, job in enumerate(jobs):
            job.launch("update", 100 if rank in (0, 3) else 2000), job.wait("log")
    return explain(*write_ranks(jobs)), jobs[0].end * 1000 / 12


def test_a_pipelines_bubble_is_waiting_and_not_a_transfer_to_hide():
    result, step = pipeline()
    (finding,) = result["findings"]
    assert result["step_ns"] == approx(step, rel=0.03)
    assert "take turns" in finding["title"] and finding["saving_ns"] == approx(30e6, rel=0.1)


def test_a_pipelines_slow_stage_is_the_straggler():
    result, step = pipeline(slow=2)
    assert [gpu["step_ns"] for gpu in result["gpus"]] == approx(4 * [step], rel=0.03)
    (finding,) = (each for each in result["findings"] if "rank 2" in each["title"])
    assert finding["saving_ns"] == approx(32e6, rel=0.05)


def move_to_second_gpu(events):
    for event in events:
        if "device" in event["args"]:
            event["args"]["device"] = 1


def test_a_model_on_two_gpus_has_one_step():
    def step(job):
        job.launch("embedding", 3000), job.join(8, 7)
        first = len(job.events)
        for _ in range(6):
            job.launch("layer", 500, stream=8)
        move_to_second_gpu(job.events[first:]), job.join(7, 8)

    result = explain(looped(step).write("a.json"))
    assert [gpu["step_ns"] for gpu in result["gpus"]] == approx([6e6, 6e6], rel=0.02)


def test_the_calls_for_one_gpu_do_not_hide_the_pause_of_anothers_thread():
    healthy = looped(lambda job: (job.launch("work", 1000), job.wait("log")), 400)
    slow = Job()
    slow.calls = 10**6
    for _ in range(40):
        slow.launch("work", 1500), slow.pause(10_000, "load")
    move_to_second_gpu(slow.events)
    healthy.events += [each | {"tid": each["tid"] + 1} for each in slow.events]

    (finding,) = explain(healthy.write("a.json"))["findings"]
    assert (finding["site"], finding["saving_ns"]) == ("load", approx(8.5e6, rel=0.02))


def test_ranks_that_were_recorded_from_different_steps_share_their_step():
    jobs = [Job(rank, 4) for rank in range(4)]
    for number in range(101):
        for job in jobs:
            number == 85 and job.pause(100_000, "checkpoint")
            job.launch("forward", 4000)
        reduce_all(jobs)
        number % 10 == 9 and jobs[0].launch("average", 1500)
        for job in jobs[1:] if number < 20 else []:
            job.events.clear()

    steps = [gpu["step_ns"] for gpu in explain(*write_ranks(jobs))["gpus"]]
    assert steps == approx(4 * [5.7e6], rel=0.05)


def test_a_stall_on_all_ranks_does_not_hide_the_straggler():
    calls = iter(range(999))
    ranks_with(4, lambda _: 300_000 * (next(calls) // 4 == 50), steps=100, slow=2)

    assert any("rank 2" in each["title"] for each in explain("ranks")["findings"])


@pytest.mark.parametrize("is_named", [False, True])
@pytest.mark.parametrize("durations", [(4000, 11_000), (4000, 8300), (4000, 113_000)])
def test_two_groups_with_loops_of_their_own_keep_their_steps(durations, is_named):
    jobs = [Job(rank, 4) for rank in range(4)]
    for name, group, duration in zip("ab", (jobs[:2], jobs[2:]), durations, strict=True):
        for _ in range(1_000_000 // duration + 10):
            for job in group:
                job.launch("forward", duration)
            reduce_all(group)
        for event in (event for job in group for event in job.events):
            if is_named and event["name"] == ALL_REDUCE:
                event["args"]["Process Group Name"] = name
    result = explain(*write_ranks(jobs))

    steps = [gpu["step_ns"] / 1000 - 300 for gpu in result["gpus"]]
    assert steps == approx(sorted(2 * durations), rel=0.01)
    assert "straggler" not in [each["id"] for each in result["findings"]]


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(("delay", "named"), [(0, []), (3000, ["rank 5"])])
def test_jitter_alone_makes_no_rank_the_straggler(seed, delay, named):
    noise = random.Random(seed)
    ranks_with(
        8, lambda rank: round(1000 * noise.lognormvariate(0, 0.8)) + delay * (rank == 5), steps=30
    )
    titles = [each["title"] for each in explain("ranks")["findings"]]

    assert re.findall(r"rank \d", " ".join(titles)) == named
    assert "The ranks take turns to be late" in titles
