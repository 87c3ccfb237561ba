"""explain finds the step, splits it, and predicts what a model of the job then really saves."""

import random
import sys
from pathlib import Path

import pytest
from pytest import approx

from support.build import TRACECUP, native_only, run, succeed
from support.jobs import ALL_REDUCE, Job, explain, looped
from support.python_calls import CALLS
from support.tool import OUT, record, stats


def train(job):
    for name in "forward", "backward", "update":
        job.launch(name, 1000)


def tiny(job, fixed):
    train(job)
    for _ in range(1 if fixed else 2000):
        job.launch("add", 2 * 2000 if fixed else 1, "mistake")


def waiting(job, fixed):
    for _ in range(20):
        job.launch("product", 200)
        job.now += 100
        fixed or job.wait("mistake")
        job.now += 60
    job.launch("sum", 5)


def pageable(job, fixed):
    job.join(8, 7)
    job.copy(2000, "mistake", *(["Pinned"] if fixed else ["Pageable"]), stream=8 if fixed else 7)
    train(job)


def synchronous(job, fixed):
    job.join(8, 7)
    job.copy(2000, "mistake", call="cudaMemcpy" + "Async" * fixed, stream=8 if fixed else 7)
    train(job)


def exposed_copy(job, fixed):
    job.join(8, 7)
    job.copy(1000, "mistake", stream=8 if fixed else 7)
    train(job)


def memset(job, fixed):
    train(job)
    job.call("cudaMemsetAsync", "mistake") if fixed else job.wait("mistake", "cudaMemset", 500)


def churn(job, fixed):
    train(job)
    if not fixed:
        job.wait("mistake", "cudaFree", 900)
        job.call("cudaMalloc", "other", job.now + 700)


def loader(job, fixed):
    fixed or job.pause(7000, "mistake")
    train(job)


def exposed(job, fixed):
    job.join(9, 7)
    job.launch(ALL_REDUCE, 1500, "mistake", stream=9)
    fixed or job.join(7, 9)
    train(job)


@pytest.mark.parametrize(
    ("step", "finding", "part"),
    [
        (tiny, "launch-bound", "launch_bound"),
        (waiting, "synchronisation", "synchronisation"),
        (pageable, "pageable-copy", "copies"),
        (synchronous, "synchronous-copy", "copies"),
        (exposed_copy, "exposed-copy", "copies"),
        (memset, "synchronous-memset", "synchronisation"),
        (churn, "allocation", "allocation"),
        (loader, "host", "host"),
        (exposed, "exposed-communication", "communication"),
    ],
)
def test_the_top_finding_is_the_mistake_and_saves_what_it_says(step, finding, part):
    before, after = (looped(lambda job, each=each: step(job, each)) for each in (False, True))
    result = explain(before.write("a.json"))

    assert (
        result["step_ns"] == sum(result["parts_ns"].values()) == approx(before.end * 25, rel=0.03)
    )
    assert max(set(result["parts_ns"]) - {"compute"}, key=result["parts_ns"].get) == part
    top = result["findings"][0]
    assert (top["id"], top["site"]) == (finding, "mistake")
    assert top["saving_ns"] == approx((before.end - after.end) * 25, rel=0.2)


def hidden_pause(job):
    job.pause(2500, "load")
    train(job)


def last_wait(job):
    train(job)
    job.wait("log")


@pytest.mark.parametrize(
    "step",
    [
        train,
        hidden_pause,
        last_wait,
        lambda job: exposed(job, True),
        lambda job: pageable(job, True),
    ],
)
def test_what_does_not_hold_up_the_gpu_is_no_finding(step):
    result = explain(looped(step).write("a.json"))
    assert result["findings"] == [] and result["parts_ns"]["compute"] == 3_000_000


def test_a_saving_ends_where_the_other_side_is_the_limit():
    def step(job):
        job.pause(2900, "load")
        job.pause(2900, "load")
        job.launch("only", 5000)

    (finding,) = explain(looped(step).write("a.json"))["findings"]
    assert finding["saving_ns"] == approx(800_000, rel=0.02)


def test_start_up_and_warm_up_are_set_aside():
    job = Job()
    for _ in range(300):
        job.copy(10, "weights", "Pageable")
    for number in range(30):
        for _ in range(200 * (number == 0)):
            job.launch(f"tuning{random.Random(job.calls).randrange(9)}", 50)
        job.pause(400_000 if number < 3 else 300, "compile")
        train(job)
    result = explain(job.write("a.json"))
    assert result["findings"] == [] and result["step_ns"] == approx(3_003_000)
    assert (result["steps"], result["warm_up_steps"]) == (27, 2)


@pytest.mark.parametrize("seed", range(12))
def test_the_step_is_the_whole_loop_whatever_repeats_inside_it(seed):
    choose = random.Random(seed)
    layers, steps = choose.choice([1, 2, 12, 80]), choose.choice([2, 3, 9, 45])
    job, has_shapes = Job(), steps > 9 and choose.random() < 0.5
    for number in range(steps):
        job.launch("embedding", 20)
        job.launch(f"shape{choose.randrange(4) if has_shapes else 0}", 20)
        for _ in range(layers):
            for kernel in range(14):
                job.launch(f"layer{kernel}", 20)
        job.launch("head", 300)
        if number % 10 == 9:
            job.launch("logging", 1)
    result = explain(job.write("a.json"))
    assert result["parts_ns"]["compute"] == approx((340 + layers * 280) * 1000, rel=0.001)
    assert result["steps"] + result["warm_up_steps"] == steps - 1


def test_without_a_loop_it_explains_the_whole_run():
    job = Job()
    job.launch("first", 100)
    job.pause(1000, "read")
    job.launch("second", 100)
    result = explain(job.write("a.json"))
    assert (result["steps"], result["step_ns"], result["findings"][0]["site"]) == (
        0,
        1_105_000,
        "read",
    )


def test_the_time_between_captures_is_in_no_step():
    capture = f"profiler-start {'launch 1 launch 2 sync ' * 10} profiler-stop sleep 300 "
    record(
        "init nanoseconds 2000000 " + capture * 2,
        "-c",
        "cudaProfilerApi",
        "--capture-range-end=repeat",
    )
    succeed([TRACECUP, "export", "-o", "out.sqlite", OUT])
    (kernel,) = stats()["kernels"]
    assert kernel["count"] == 40
    for trace in OUT, "out.sqlite":
        (gpu,) = explain(trace)["gpus"]
        assert gpu["whole_ns"]["compute"] == approx(kernel["total_ns"], abs=20e3)
        assert gpu["whole_ns"]["host"] < 100e6
        assert gpu["steps"] > 10 and gpu["step_ns"] < 10e6


@native_only
def test_the_summary_of_a_run_ends_with_the_line_that_holds_up_the_gpu():
    loop = "start()\nfor _ in range(12):\n    launch_quietly()\n    time.sleep(0.02)\n"
    Path("job.py").write_text(CALLS + loop)
    summary = succeed(
        [TRACECUP, "run", "-o", OUT, "-t", "cuda,osrt", sys.executable, "job.py"]
    ).stderr
    last = summary.partition("\nA step takes")[2].splitlines()
    assert "1. The GPU waits for other work" in last[1] and last[2].endswith("time.sleep(0.02)")
    assert "blocked in" in last[3] and last[-1].lstrip().startswith("Remedy")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ([], "no timed GPU work in"),
        (["--from=2", "--to=1"], "--from"),
        (["--pid=1"], "the options leave"),
    ],
)
def test_nothing_to_explain_is_an_error(options, message):
    record("push only pop")
    result = run([TRACECUP, "explain", OUT, *options])
    assert result.returncode == 125 and message in result.stderr and not result.stdout


def test_a_graph_of_one_kernel_is_one_step():
    def step(job):
        job.call("cudaGraphLaunch", "replay")
        for _ in range(300):
            job.queue("kernel", "product", 3, 7, job.now, job.calls)

    assert explain(looped(step).write("a.json"))["step_ns"] == 1_200_000


@pytest.mark.parametrize(
    ("rare", "step_ms"),
    [
        (lambda job: job.launch("metric", 5), 3),
        (lambda job: [job.copy(20, "checkpoint") for _ in range(200)], 3.2),
        (lambda job: (job.wait("log"), job.pause(40_000, "save")), 5),
    ],
)
def test_what_comes_now_and_then_is_neither_the_step_nor_warm_up(rare, step_ms):
    job = Job()
    for number in range(101):
        train(job)
        number % 20 == 10 and rare(job)
    result = explain(job.write("a.json"))
    assert (result["step_ns"], result["warm_up_steps"]) == (approx(step_ms * 1e6, rel=0.02), 0)


def test_work_after_the_loop_gets_a_note():
    job = looped(lambda job: job.launch("tuning", 500), 3000)
    for _ in range(100):
        train(job)
    assert [each["id"] for each in explain(job.write("a.json"))["diagnostics"]] == [
        "work-after-steps"
    ]
    assert explain("a.json", "--from=1.51")["step_ns"] == 3_003_000


@pytest.mark.parametrize(("stalled", "warm_up"), [(3, 4), (11, 12), (20, 0), (60, 0)])
def test_one_stall_is_warm_up_only_before_the_loop_has_settled(stalled, warm_up):
    job = Job()
    for number in range(101):
        last_wait(job)
        number == stalled and job.pause(2_000_000, "save")
    result = explain(job.write("a.json"))
    assert result["warm_up_steps"] == warm_up
    assert [each["site"] for each in result["findings"][:1]] == ([] if warm_up else ["save"])


@pytest.mark.parametrize(
    ("name", "step_ms"), [("ProfilerStep#{}", 6), ("train_step", 6), ("Iter {}", 6), ("epoch", 3)]
)
def test_a_range_that_is_named_as_a_step_is_the_step(name, step_ms):
    job = Job()
    for number in range(30):
        with job.range(name.format(number)):
            train(job), train(job)
    assert explain(job.write("a.json"))["step_ns"] == approx(step_ms * 1e6, rel=0.01)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("name", ["step", "request"])
def test_turns_of_random_lengths_are_not_joined_into_one_step(name, seed):
    lengths = random.Random(seed)

    def request(job):
        with job.range(name):
            job.launch("prefill", 5000)
            for _ in range(lengths.randint(5, 40)):
                job.launch("attention", 100), job.launch("projection", 100)

    job = looped(request, 100)
    assert explain(job.write("a.json"))["step_ns"] == approx(job.end * 1000 / 100, rel=0.05)


def test_a_long_first_turn_does_not_part_the_unlike_turns_of_a_step():
    job = Job()
    for length in [300, 30] + 59 * [10, 30]:
        job.launch("attention", 4800)
        for _ in range(length):
            job.launch("product", 9)

    assert explain(job.write("a.json"))["step_ns"] == approx(10e6, rel=0.01)


def test_a_range_with_few_of_the_launches_is_not_the_step():
    job = Job()
    for number in range(60):
        with job.range("eval_step" if number % 10 == 5 else "work"):
            train(job)
    assert explain(job.write("a.json"))["step_ns"] == 3_003_000


def test_a_micro_batch_that_is_named_as_a_step_does_not_split_the_loop():
    def step(job):
        for _ in range(4):
            with job.range("training_step"):
                train(job)
        job.launch("optimiser", 2000)

    assert explain(looped(step).write("a.json"))["step_ns"] == approx(14e6, rel=0.01)


def test_a_short_marked_evaluation_does_not_replace_the_loop():
    job = looped(lambda job: (job.pause(20_000, "load"), train(job)), 60)
    for _ in range(10):
        with job.range("eval_step"):
            for name in 8 * ["forward", "backward", "update"]:
                job.launch(name, 5)
    assert explain(job.write("a.json"))["findings"][0]["site"] == "load"
