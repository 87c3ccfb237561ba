"""A model of a host and its GPU, which writes what it does as PyTorch's profiler would.

Times are in microseconds. A job can be run with a mistake and without, so savings have a truth.
"""

import gzip
import json
from contextlib import contextmanager
from pathlib import Path

from support.build import TRACECUP, succeed

HOST, CALL, LATENCY, GAP = 100, 5, 3, 1
ALL_REDUCE = "ncclDevKernel_AllReduce_Sum_f32_RING_LL(ncclDevKernelArgsStorage<4096ul>)"


class Job:
    def __init__(self, rank=None, ranks=None, host="node", clock=0):
        self.header = {"host_name": host}
        if rank is not None:
            self.header["distributedInfo"] = {"rank": rank, "world_size": ranks}
        self.clock = 1_700_000_000_000_000 + clock
        self.now = self.calls = 0
        self.streams = {}
        self.events = []

    def add(self, category, name, start, end, thread=HOST, **arguments):
        times = {"ts": self.clock + start, "dur": end - start}
        place = {"pid": HOST if thread == HOST else 0, "tid": thread}
        event = {"ph": "X", "cat": category, "name": name, **place, **times, "args": arguments}
        self.events.append(event)

    @property
    def end(self):
        return max(self.now, *self.streams.values(), 0)

    def call(self, name, site, until=0):
        self.calls += 1
        start, self.now = self.now + 2, max(self.now + CALL, until)
        self.add("user_annotation", site, start - 1, self.now)
        self.add("cuda_runtime", name, start, self.now, correlation=self.calls)

    def queue(self, category, name, duration, stream, ready, call, until=0, **arguments):
        start = max(ready + LATENCY, self.streams.get(stream, 0) + GAP)
        self.streams[stream] = max(start, until) + duration
        arguments |= {"device": 0, "stream": stream, "correlation": call}
        self.add(category, name, start, self.streams[stream], stream, **arguments)

    def launch(self, name, duration, site="work", stream=7, until=0):
        self.call("cudaLaunchKernel", site)
        self.queue("kernel", name, duration, stream, self.now, self.calls, until)

    def copy(self, duration, site, memory="Pinned", call="cudaMemcpyAsync", stream=7):
        name = f"Memcpy HtoD ({memory} -> Device)"
        ready, call_id = self.now + CALL, self.calls + 1
        self.queue("gpu_memcpy", name, duration, stream, ready, call_id, bytes=1 << 20)
        blocks = memory == "Pageable" or call == "cudaMemcpy"
        self.call(call, site, self.streams[stream] + 1 if blocks else 0)

    def wait(self, site, call="cudaDeviceSynchronize", more=0):
        self.call(call, site, self.end + 2 + more)

    def join(self, stream, other):
        self.streams[stream] = max(self.streams.get(stream, 0), self.streams.get(other, 0))

    def pause(self, duration, site):
        self.add("user_annotation", site, self.now + 1, self.now + duration)
        self.now += duration

    @contextmanager
    def range(self, name):
        start = self.now
        yield
        self.add("user_annotation", name, start, self.now)

    def write(self, path):
        text = json.dumps(self.header | {"traceEvents": self.events}).encode()
        Path(path).write_bytes(gzip.compress(text, 1) if str(path).endswith(".gz") else text)
        return path


def looped(step, steps=40):
    job = Job()
    for _ in range(steps):
        step(job)
    return job


def write_ranks(jobs, folder="ranks"):
    Path(folder).mkdir()
    return [job.write(f"{folder}/{rank}.json") for rank, job in enumerate(jobs)]


def reduce_all(jobs, transfer=300):
    last = max(job.end for job in jobs)
    for job in jobs:
        job.launch(ALL_REDUCE, transfer, "reduce", until=last)
        job.wait("log")


def ranks_with(count, delay_of=lambda _rank: 0, clock_of=lambda _rank: 0, steps=12, slow=None):
    """Each step has 2 ms of compute and 300 us of transfer. `slow` takes 1 ms more in a kernel."""
    jobs = [Job(rank, count, f"node{rank // 2}", clock_of(rank)) for rank in range(count)]
    for _ in range(steps):
        for rank, job in enumerate(jobs):
            if delay := delay_of(rank):
                job.pause(delay, "load")
            job.launch("forward", 1000, "forward")
            job.launch("backward", 2000 if rank == slow else 1000, "backward")
        reduce_all(jobs)
    return write_ranks(jobs)


def explain(*arguments):
    return json.loads(succeed([TRACECUP, "explain", "--format=json", *arguments]).stdout)


def diff(*arguments):
    return json.loads(succeed([TRACECUP, "diff", "--format=json", *arguments]).stdout)
