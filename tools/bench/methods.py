"""How each measure is taken. publish.py writes these texts beside the figures."""

import textwrap

from runs import ROUNDS

COMMON = """\
### Method

Each figure is the median over the runs, with their range. A ratio is tracecup's figure over
NVIDIA's median. It is judged by its size, so making a program faster counts as much as making it
slower. Each hard case has a row or a check that shows that it happened.

One client serves both libraries. It enables kernel, copy, memset and API records, reuses buffers of
1 MiB, and checks which library answered and that no record is missing. Nothing is flushed during a
measurement. The libraries take turns, a process for each run, and each process measures its own
untraced baseline unless a control does.

| PyTorch workload | One step |
|---|---|
| Small adds | 1,000 in-place adds to 1,024 floats |
| GPT-2 forward | GPT-2 small on 1 x 16 tokens |
| ResNet-50 training | Forward and backward, batch 64, bf16 |
| ResNet-50 graph replay | Inference on one image, fp16, every node traced |
| Small model's graph replay | 60 blocks of a layer norm, two linear layers, GELU and an add, \
on 256 x 512 values in fp16 |
| GPT-2 decode graph replay | One token of a decoder with GPT-2 small's sizes, in fp16, \
with a static cache of 1,024 tokens |
| GPT-2 training | Forward and backward on 16 x 1,024 tokens, bf16. The GPU is the limit |
| Two models on two streams | Twice each, in fp16: ResNet-50 on 128 images, \
and GPT-2 on 8 x 1,024 tokens |
| Token-by-token generation | GPT-2 in fp16 makes 16 tokens with its cache, \
and the host reads each |
"""

# A blank line starts a new paragraph.
METHODS = {
    "calls": """
        500,000 calls of `cudaGetDevice`. The baseline is taken before the library is loaded.
        Records and callbacks count by the mean, and the rest by the fastest tenth of the batches.
        """,
    "launches": """
        30,000 empty kernels in batches of 200, by the mean. The gap is between 2,000 queued kernels
        of 30 us, by their own reading of the GPU's clock.
        """,
    "steps": """
        `torch.profiler` with CUDA activity alone. Three live processes take turns of a few steps on
        one core: a control and one for each library. A turn's fastest step is divided by the
        control's, and a round's median by the same ratio before any profile. So what the preload
        costs comes on top. A profile's first step is divided by the median of the next three; that
        of the small adds is also its process's first.
        """,
    "accuracy": """
        The benchmark's client inside PyTorch, with a process for each library. They take turns of 2
        to 15 steps. A name is counted once in each workload. For the medians, NVIDIA's column is
        its last round against its first. The poller's share is its thread's CPU time over the
        steps' time; idle, it is over 0.4 s with tracing on. The command also prints the kernel
        names that miss.

        One more round of GPT-2 forward and ResNet-50 training runs with CPU time scarce. Busy
        threads spin in the traced process. A limit by affinity holds from the process's start. A
        limit by quota is a new cgroup below the benchmark's own, and is left out where none can be
        made. A name whose total is more than 15% off counts as marked only if the error bounds of
        its marked records add up to the excess.
        """,
    "durations": """
        Kernels that spin for 1, 2, 5, 10, 100 and 1,000 us. Idle: each is waited for. Busy: all are
        queued behind a long one. Among streams: the same after the program has used several. Graph:
        they are a chain. Cold: the thread sleeps 5 ms before each. The range of an error is over
        the six lengths.
        """,
    "weak": """
        The median of 100 kernels. Their own reading of the GPU's clock shows the wait and the
        overlap.
        """,
    "copies": "The median of 100 operations, or 11 above 1 MiB, each on an idle stream.",
    "dormant": """
        As `steps`, with a fourth process that loads tracecup late, and with more turns after the
        profiles. The two loads are each timed in three processes.
        """,
    "preload": """
        For each round, one live process has tracecup preloaded and one has no library. All take 16
        turns on one core, in random order. A turn's fastest step is divided by the median of those
        with no library. The turns are repeated after a short profile in each preloaded one.
        """,
    "graphs": """
        Driver calls on a chain of 500 kernels, in 15 turns on one core with a process that has no
        library. NVIDIA's does nothing here, so its column shows the noise.
        """,
    "graph_updates": """
        The decode graph is captured at two positions, and tokens alternate between them. For each
        token, C++ code sets the nodes that differ or destroys the last graph, updates the
        executable, launches it and waits. Making a fresh graph is not timed. The scores show that
        the updates take effect. Three processes take turns of 20 tokens on one core. The control
        also takes turns with a clone after each update, which is what a snapshot taken at once
        would cost.
        """,
    "graph_dormant": """
        Replays of kernels of 3 us, in 9 turns on one core with a process that has no library. One
        graph has an allocation and a free around every 10 kernels. The other is a WHILE node with 8
        kernels. The library is loaded before they are instantiated.
        """,
    "graph_replay": """
        Time added as in `steps`, and kernel times as in `accuracy`, but both with the benchmark's
        client. A name is counted once for each grid. `python3 tools/bench/list_kernels.py SAMPLES`
        lists the kernels by name and grid.
        """,
    "graph_copies": """
        The median of 200: 10 replays of a chain in which 20 such nodes alternate with kernels of
        3 us.
        """,
    "graph_start": """
        A chain of empty kernels that has been launched once before the profile, from its launch
        until it has finished. The instrumented copy may be built when tracing is enabled, so what
        enabling takes beyond its time with no graph is added. An earlier profile has paid what is
        paid once in a process.
        """,
    "graph_memory": """
        `cudaMemGetInfo`, against the same process before it had graphs. Each is launched once
        before the profile and twice in it. The profile ends with a synchronisation, disabling every
        kind, and a flush. Their own memory is the lesser of the two processes' figures.
        """,
    "ring": "`cuDriverGetVersion`, as fast as possible for 0.3 s, with the last flush.",
    "footprint": """
        Resident and device memory, against the same process before the library was loaded.
        """,
    "checkpoint": """
        The fastest of 15 saves and restores. Each save is into a new checkpoint, so it includes
        allocating, whose time varies by 2 ms.
        """,
}


def method_of(measure: str) -> str:
    """As Markdown, after the command that takes the measure."""
    rounds = f"{ROUNDS[measure]} round{'s' if ROUNDS[measure] > 1 else ''}"
    text = f"`tools/dev bench {measure}` takes {rounds}. {METHODS[measure].strip()}"
    paragraphs = [" ".join(paragraph.split()) for paragraph in text.split("\n\n")]
    return "\n\n".join(textwrap.fill(each, 100, break_on_hyphens=False) for each in paragraphs)
