"""import tracecup."""

import importlib
import os
import signal
import sys
import threading
import typing
from pathlib import Path

import pyarrow.parquet
import pytest
from distributed import Client

from support.build import BUILD, native_only, succeed
from support.jobs import explain, looped, ranks_with
from support.python_calls import CALLS
from support.tool import eventually, stats

pytestmark = native_only


@pytest.fixture
def tracecup(monkeypatch):
    monkeypatch.syspath_prepend(BUILD / "python")
    return importlib.import_module("tracecup")


@pytest.mark.parametrize("has_another_cupti", [False, True])
def test_it_records_only_the_block_and_does_so_again(has_another_cupti):
    Path("other.c").write_text("int cuptiSubscribe(void) { return 1; }")
    succeed(["cc", "-shared", "other.c", "-Wl,-soname,libcupti.so.13", "-o", "other.so"])
    Path("job.py").write_text(f"""{CALLS}
import tracecup
{has_another_cupti} and c.CDLL("./other.so", c.RTLD_GLOBAL)
start()
for count in 2, 3:
    launch_quietly()
    with tracecup.record(f"{{count}}.pftrace"):
        [launch_quietly() for _ in range(count)]
        try:
            tracecup.record("inner").__enter__()
        except tracecup.Error as error:
            print(error)
""")
    result = succeed([sys.executable, "-B", "job.py"], PYTHONPATH=BUILD / "python")
    assert result.stdout.count("another recording is under way") == 2
    for count in 2, 3:
        (site,) = stats(f"{count}.pftrace")["sites"]
        assert site["count"] == count and "job.py" in site["name"]


def test_events_come_in_batches_that_make_parquet(tracecup):
    job = looped(lambda job: job.launch('=a,"é\n', 7), 40_000)
    batches = list(tracecup.load(Path(job.write("-a.json"))))
    pyarrow.parquet.write_table(pyarrow.Table.from_batches(batches), "a.parquet")
    kernels = pyarrow.parquet.read_table("a.parquet", filters=[("category", "=", "kernel")])
    assert len(batches) > 1 and kernels.num_rows == 40_000
    first = kernels.slice(0, 1).to_pylist()[0]
    assert (first["name"], first["duration_ns"], first["stream"]) == ('=a,"é\n', 7000, 7)
    assert first["start_ns"] == 1000 * job.events[2]["ts"]


def test_the_results_have_the_members_that_their_types_say(tracecup):
    files = ranks_with(2, slow=1)
    result, changes = tracecup.explain(files), tracecup.diff(files[0], files[1:])
    assert result == explain(*files) and changes["kernels"][0]["after_ns"] != 0
    for value, kind in [
        (result, tracecup.Explanation),
        (result["findings"][0], tracecup.Finding),
        (result["gpus"][0], typing.get_type_hints(tracecup.Explanation)["gpus"].__args__[0]),
        (changes, tracecup.Comparison),
        (changes["kernels"][0], tracecup.Change),
    ]:
        assert set(value) == set(kind.__annotations__)


def test_a_missing_file_is_an_error_and_a_damaged_one_a_warning(tracecup):
    for read in tracecup.explain, lambda path: tracecup.load(path).read_all():
        with pytest.raises(tracecup.Error, match="cannot open .*missing"):
            read("missing")
        os.truncate(ranks_with(1)[0] if not Path("ranks").exists() else "ranks/0.json", 9000)
        with pytest.warns(RuntimeWarning, match="cut off"):
            read("ranks")


def test_a_thousand_ranks_give_one_answer_on_a_cluster_that_loses_a_worker(tracecup):
    ranks_with(1000, lambda rank: 900 * (rank == 637), lambda rank: rank // 2 * 1000, steps=5)
    alone = tracecup.explain("ranks")
    assert "rank 637" in alone["findings"][0]["title"] and len(alone["gpus"]) == 1000

    options = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": os.getcwd()}
    with Client(n_workers=2, threads_per_worker=1, **options) as client:
        pids, killed_at = client.run(os.getpid), []

        def kill():
            tasks = client.cluster.scheduler.tasks
            eventually(lambda: len(tasks) > 100 and any(each.who_has for each in [*tasks.values()]))
            killed_at.append(sum(not each.who_has for each in [*tasks.values()]))
            os.kill(min(pids.values()), signal.SIGKILL)

        killer = threading.Thread(target=kill)
        killer.start()
        assert tracecup.explain("ranks", client=client) == alone
        killer.join()
    assert killed_at[0] > 100
