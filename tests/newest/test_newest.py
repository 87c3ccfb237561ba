"""The newest clients on PyPI, unmodified, on the simulated driver. tools/dev clients runs these."""

import gzip
import json
import os
from pathlib import Path

from pytest import approx

from support.build import BUILD, LIBRARY, PROGRAMS, TRACECUP, succeed
from support.tool import OUT, query

SPAN_US = approx(50_000, rel=0.1)


def client(name, environment="torch"):
    python = Path(os.environ.get("CLIENTS", BUILD / "clients"), environment, "bin/python")
    return [python, "-B", Path(__file__).with_name(f"{name}_client.py")]


def gpu_events_of_pytorch(backend):
    preload = f"{LIBRARY} {PROGRAMS / 'libone_device.so'}"
    stream = int(succeed([*client("torch"), backend], LD_PRELOAD=preload, timeout=300).stdout)
    (path,) = Path().glob("trace.json*")
    with (gzip.open if path.suffix == ".gz" else open)(path) as file:
        events = sorted(json.load(file)["traceEvents"], key=lambda each: each.get("ts", 0))
    work = [each for each in events if each.get("cat") in ("kernel", "gpu_memcpy", "gpu_memset")]
    kernel, copy, memset, node = (each["args"] for each in work)
    (launch,) = (each for each in events if each["name"] == "cuLaunchKernel")
    (step,) = (each for each in events if each.get("cat") == "gpu_user_annotation")

    assert [each["tid"] for each in work] == [stream] * 4
    assert [(each["name"], each["dur"]) for each in work[::3]] == [("spin", SPAN_US)] * 2
    assert (kernel["grid"], kernel["block"], node["grid"]) == ([3, 2, 1], [64, 1, 1], [5, 2, 1])
    assert (kernel["shared memory"], kernel["registers per thread"]) == (128, 16)
    assert kernel["priority"] == -2
    assert kernel["correlation"] == launch["args"]["correlation"]
    assert launch["ts"] <= work[0]["ts"]
    assert (copy["bytes"], memset["bytes"]) == (2048, 512)
    assert (kernel.get("graph id", 0), node["graph id"]) == (0, 2)
    assert (step["name"], step["ts"]) == ("step", approx(work[0]["ts"], abs=1))
    return work, events


def test_pytorch_through_kineto():
    work, _ = gpu_events_of_pytorch("kineto")
    assert [each["name"] for each in work[1:3]] == [
        "Memcpy HtoD (Pinned -> Device)",
        "Memset (Device)",
    ]


def test_pytorch_through_its_monitor_with_user_defined_records():
    work, events = gpu_events_of_pytorch("monitor")
    copy, memset = (each["args"] for each in work[1:3])
    assert (copy["copy kind"], copy["src kind"], copy["dst kind"]) == ("HtoD", "pinned", "device")
    assert memset["value"] == 7
    assert {each["args"][""] for each in events if each["name"] == "Power (W)"} == {120}


def test_jax_through_the_calls_that_name_a_subscriber():
    output = succeed(client("jax", "jax"), LD_PRELOAD=LIBRARY, timeout=300).stdout
    first, second = json.loads(output)
    for kernel, copy, memset, node in (first, second):
        assert (kernel["name"], kernel["ns"] / 1000, node["ns"] / 1000) == (
            "spin",
            SPAN_US,
            SPAN_US,
        )
        assert "regs:16 static_shared:0 dynamic_shared:128 grid:3,2,1" in kernel["kernel_details"]
        assert "kind_src:pinned kind_dst:device size:2048" in copy["memcpy_details"]
        assert "kind:device num_bytes:512" in memset["Memset_details"]
        assert (node["cuda_graph_id"], node["cuda_graph_node_id"]) == (2, 2 << 32)


def test_proton():
    succeed(client("proton"), TRITON_CUPTI_LIB_PATH=LIBRARY.parent, timeout=300)
    root, _ = json.loads(Path("profile.hatchet").read_text())
    found = {}
    for scope in root["children"]:
        (kernel,) = scope["children"]
        count, time = (kernel["metrics"][name] for name in ("count", "time (ns)"))
        found[scope["frame"]["name"]] = (kernel["frame"]["name"], count, time / count / 1000)
    assert found == {"step": ("spin", 2, SPAN_US), "last": ("spin", 1, SPAN_US)}


def test_cupti_python():
    told = json.loads(succeed(client("cupti"), LD_PRELOAD=LIBRARY).stdout)
    expected = [["spin", 3, 64, 128], [2048, 1], [512, 7], ["spin", 5, 64, 128]]
    assert told["records"] == [[*each, told["stream"]] for each in expected]


def test_nccls_ranges_end_and_have_their_bytes():
    succeed([TRACECUP, "run", "-o", OUT, "--", *client("nccl")])
    succeed([TRACECUP, "export", "-o", "out.sqlite", OUT])
    sql = "SELECT start, end, jsonText FROM NVTX_EVENTS WHERE text = 'ncclAllReduce' ORDER BY start"
    first, second = query("out.sqlite", sql)
    assert first[1] <= second[0]
    assert [json.loads(each[2]) for each in (first, second)] == [
        {"NCCL communicator ID": 0, "Message size [bytes]": size} for size in (4096, 64)
    ]
