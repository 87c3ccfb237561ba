import random

import pytest
from pytest import approx

from support.build import TRACECUP, run
from support.jobs import Job, diff, looped, reduce_all, write_ranks


def noisy(seed, slower=1, pause=0, prefix="/a/job.py:1"):
    """Each kernel varies by 3% between steps, and all by 0.5% between runs."""
    noise = random.Random(seed)
    speed = noise.uniform(0.995, 1.005)

    def step(job):
        for kernel in range(30):
            duration = 200 * speed * noise.uniform(0.97, 1.03) * (slower if kernel == 7 else 1)
            job.launch(f"kernel{kernel}", duration, f"{prefix}{kernel} in f: call{kernel}()")
        job.wait("log")
        job.pause(noise.uniform(300, 400) + pause, "load")

    return looped(step, 60).write(f"{seed}.json")


@pytest.mark.parametrize("seed", range(1, 6))
def test_two_runs_of_one_program_do_not_differ_even_if_its_lines_have_moved(seed):
    result = diff(noisy(0), noisy(seed, prefix="/b/job.py:5"), "--fail-over=0")
    assert not any(result[key] for key in ("step_changed", "parts", "kernels", "sites"))


@pytest.mark.parametrize("factor", [1.05, 0.95])
def test_five_percent_in_one_kernel_is_found_by_name_and_site(factor):
    result = diff(noisy(0), noisy(1, slower=factor))
    (kernel,), (site,) = result["kernels"], result["sites"]
    assert (kernel["name"], site["name"]) == ("kernel7", "/a/job.py:17 in f: call7()")
    assert kernel["after_ns"] / kernel["before_ns"] == approx(factor, abs=0.02)


@pytest.mark.parametrize(
    ("change", "limit", "status"),
    [
        ({"pause": 700}, 5, 1),
        ({"pause": 700}, 15, 0),
        ({"slower": 1.5}, 1, 1),
        ({"slower": 0.1}, 0, 0),
    ],
)
def test_the_gate_fails_for_a_step_that_is_slower_by_more_than_the_limit(change, limit, status):
    result = run([TRACECUP, "diff", noisy(0), noisy(1, **change), f"--fail-over={limit}"])
    assert (result.returncode, "slower, which is over" in result.stderr) == (status, status == 1)
    assert ("load (GPU idle)" if "pause" in change else "kernel7") in result.stdout


def test_a_loop_is_not_compared_with_a_run_that_has_none():
    once = looped(lambda job: job.launch("only", 5), 1).write("once.json")
    result = run([TRACECUP, "diff", noisy(0), once])
    assert result.returncode == 125 and "repeats only in the run before" in result.stderr


def periodic(name, rare):
    numbers = iter(range(999))

    def step(job):
        job.launch("first", 1000), job.launch("second", 1000), job.wait("log")
        next(numbers) % 10 == 5 and rare(job)

    return looped(step, 61).write(name)


def test_a_stall_in_every_tenth_step_is_found():
    result = diff(periodic("a", lambda _: 0), periodic("b", lambda job: job.pause(20_000, "save")))
    assert result["step_changed"] and result["after_ns"] - result["before_ns"] == approx(
        2e6, rel=0.02
    )


def test_a_step_is_compared_with_a_step_though_one_run_repeats_only_in_tens():
    runs = periodic("a", lambda _: 0), periodic("b", lambda job: job.launch("metric", 200))
    for result in diff(*runs, "--fail-over=2"), diff(*reversed(runs)):
        assert not result["step_changed"] and [each["name"] for each in result["kernels"]] == [
            "metric"
        ]


@pytest.mark.parametrize(("stall", "has_changed"), [(100_000, False), (500_000, True)])
def test_a_single_stall_counts_if_a_busy_machine_would_not_explain_it(stall, has_changed):
    stalls = iter([0, 0, 0, stall, 0, 0])
    after = periodic("b", lambda job: job.pause(next(stalls), "save"))
    assert diff(periodic("a", lambda _: 0), after)["step_changed"] == has_changed


@pytest.mark.parametrize("is_marked", [False, True])
def test_a_step_that_does_its_work_twice_is_twice_as_slow(is_marked):
    def trace(times):
        def step(job):
            with job.range("step" if is_marked else "request"):
                is_marked or job.copy(5, "upload")
                for _ in range(times):
                    for layer in range(5):
                        job.launch(f"layer{layer}", 1000)

        return looped(step).write(f"{times}.json")

    once, twice = trace(1), trace(2)
    for result, factor in (diff(once, twice), 2), (diff(twice, once), 0.5):
        assert result["step_changed"]
        assert result["after_ns"] / result["before_ns"] == approx(factor, rel=0.01)


@pytest.mark.parametrize(("period", "steps"), [(2, 129), (4, 257), (10, 641)])
def test_work_in_every_few_steps_is_the_same_however_long_the_run(period, steps):
    def trace(count):
        job = Job()
        for number in range(count):
            job.launch("first", 9000), job.launch("second", 9000), job.launch("third", 9000)
            number % period or job.launch("norm", 100)
        return job.write(f"{count}.json")

    assert diff(trace(steps), trace(500))["kernels"] == []


def test_one_slow_rank_of_many_is_named_and_fails_the_gate():
    def trace(folder, slower):
        jobs = [Job(rank, 8) for rank in range(8)]
        for _ in range(20):
            for rank, job in enumerate(jobs):
                job.launch("forward", 12_000 * (slower if rank == 5 else 1), "forward")
            reduce_all(jobs, 12_000)
        write_ranks(jobs, folder)
        return folder

    runs = trace("before", 1), trace("after", 1.15)
    result = diff(*runs)
    for (change,) in result["kernels"], result["sites"]:
        assert (change["name"], change["gpu"], change["after_ns"]) == ("forward", "rank 5", 13.8e6)
    gate = run([TRACECUP, "diff", *runs, "--fail-over=5"])
    assert gate.returncode == 1 and "forward on rank 5" in gate.stdout


def test_ranks_whose_loaders_jitter_have_no_slow_one():
    def trace(seed):
        noise, jobs = random.Random(seed), [Job(rank, 4) for rank in range(4)]
        for _ in range(10):
            for job in jobs:
                job.pause(round(1000 * noise.lognormvariate(0, 0.8)), "load")
                job.launch("forward", 12_000)
            reduce_all(jobs, 1000)
        write_ranks(jobs, str(seed))
        return str(seed)

    assert [seed for seed in range(40) if diff(trace(seed), trace(seed + 40))["step_changed"]] == []
