"""What is published, and the target for each figure."""

from collections.abc import Callable, Iterator
from statistics import median

import figures as units
import graph_targets
from accuracy_targets import accuracy
from figures import Figures, Row
from results import HOST_BOUND, NVIDIAS, OURS, TIMED_WORKLOADS

STATES = {"loaded": "Once loaded", "after": "After a profile"}


def calls(figures: Figures) -> Iterator[Row]:
    row, ns = figures.row, units.NANOSECONDS
    yield row("Added by an API record", ns, "calls/record").at_most_times(0.3)
    yield row("Added by a callback pair", ns, "calls/callbacks").at_most_times(0.3)
    for state, when in STATES.items():
        yield row(f"{when}: a call", ns, f"calls/{state}").at_most(10)
    yield row("An untraced call, for scale", ns, "calls/bare")


def launches(figures: Figures) -> Iterator[Row]:
    row, us = figures.row, units.MICROSECONDS
    yield row("Host time added to a launch", us, "launches/host").at_most_times(0.5)
    yield row("GPU gap added on a backlogged stream", us, "launches/gap").at_most_times(1)
    label = "The gap once several streams have been used"
    yield row(label, us, "launches/gap among streams").at_most_times(1)
    yield row("An untraced launch, for scale", us, "launches/bare")


def steps(figures: Figures) -> Iterator[Row]:
    for name, label in TIMED_WORKLOADS.items():
        row = figures.row(label, units.FINE_PERCENT, f"steps/traced {name}")
        if row.ours:
            bare = median(figures.medians(OURS, f"steps/bare {name}"))
            row.label += f" ({bare / 1e6:.1f} ms)"
        if name == "gpt2_training":
            yield row.at_most(0.004)
        else:
            yield row.at_most_times(0.5 if name in HOST_BOUND else graph_targets.REPLAY_SHARE)
    for name, label in TIMED_WORKLOADS.items():
        label = f"First traced step, times a later one: {label}"
        yield figures.row(label, units.TIMES, f"steps/first {name}").at_most(1.2)


def dormant(figures: Figures) -> Iterator[Row]:
    row, ms = figures.row, units.MILLISECONDS
    for state, when in STATES.items():
        for name, label in TIMED_WORKLOADS.items():
            yield row(f"{when}: {label}", units.PERCENT, f"dormant/{state} {name}").within(0.01)
    yield row("Loading with PyTorch's libraries mapped", ms, "dormant/load").at_most(2e7)
    label = "Loading in mid-run, with torchvision's and transformers' too"
    yield row(label, ms, "dormant/late load").at_most(2e7)


def preload(figures: Figures) -> Iterator[Row]:
    for name, label in HOST_BOUND.items():
        row = figures.row(f"Preloaded: {label}", units.PERCENT, f"preload/preloaded {name}")
        yield row.within(0.01)
        row = figures.row("The same after a profile", units.PERCENT, f"preload/profiled {name}")
        yield row.within(0.01)
        label = "The same in processes with no library, for scale"
        yield figures.row(label, units.PERCENT, f"preload/plain {name}")


def graphs(figures: Figures) -> Iterator[Row]:
    loops = {
        "instantiate": "Instantiating a new capture, then destroying both",
        "keep": "Instantiating a graph that is kept, then destroying the executable",
        "set": "Setting each node of an executable graph",
        "edit": "Editing each node of a graph, then updating from it",
        "capture": "Updating from a new capture, then destroying that",
    }
    for name, label in loops.items():
        yield figures.row(f"{label}, times bare", units.TIMES, f"graphs/{name}").at_most(1.35)


def durations(figures: Figures) -> Iterator[Row]:
    """Each of our durations is held against NVIDIA's median for the same case."""
    for state in ("idle", "busy", "idle, among streams", "busy, among streams", "graph", "cold"):
        names = figures.names(NVIDIAS, f"durations/{state} ")
        truth = {name: median(figures.medians(NVIDIAS, name)) for name in names}
        if not truth:
            continue
        errors = {name: median(figures.medians(OURS, name)) - truth[name] for name in names}
        middle = Row(
            f"{state.capitalize()}: error of the median", units.MICROSECONDS, [*errors.values()]
        )
        shares = {}
        for library in (OURS, NVIDIAS):
            close = [
                abs(sample - truth[name]) <= 1000 + 0.02 * truth[name]
                for name in names
                for samples in figures.runs(library, name)
                for sample in samples
            ]
            shares[library] = [sum(close) / len(close)]
        label = f"{state.capitalize()}: kernels within 1 us + 2%"
        share = Row(label, units.PERCENT, shares[OURS], shares[NVIDIAS])
        if state != "cold":
            middle.target = "each within 0.3 us + 1%"
            middle.met = all(abs(errors[name]) <= 300 + 0.01 * truth[name] for name in names)
            share.at_least(0.95)
        yield from (middle, share)
    early = figures.medians(OURS, "durations/early")
    yield Row(
        "Kernels that start before their call", units.COUNT, [sum(early)] if early else []
    ).at_most(0)


def weak_cases(figures: Figures) -> Iterator[Row]:
    row, us = figures.row, units.MICROSECONDS
    label = "A 10 us kernel that waits for another stream's 200 us one"
    yield row(label, us, "weak/competing").near_theirs(0.1, 2000)
    yield row("How long after that one it really starts", us, "weak/competing wait").proves(150_000)
    label = "A 10 us kernel in a chain of programmatic dependent launches"
    yield row(label, us, "weak/overlap duration")
    yield row("How long it really overlaps the one before", us, "weak/overlap").proves(2000)
    yield row("Time added to each kernel of that chain", us, "weak/overlap period")


def copies(figures: Figures) -> Iterator[Row]:
    for name in figures.names(OURS, "copies/"):
        size, _, way = name.removeprefix("copies/").partition(" ")
        kib = int(size) >> 10
        shown = f"{kib} KiB" if kib < 1024 else f"{kib >> 10} MiB"
        label = f"A memset of {shown}" if way == "memset" else f"A copy of {shown} {way} memory"
        row = figures.row(label, units.MICROSECONDS, name)
        yield row.near_theirs(0.25, 3000) if "pageable" in way and kib >= 64 else row


def ring(figures: Figures) -> Iterator[Row]:
    row = figures.row
    yield row("Records a second from one thread", units.MILLIONS, "ring/rate 1").at_least(1e7)
    yield row("Records a second from eight", units.MILLIONS, "ring/rate 8")
    scaling, lost = {}, {}
    for library in (OURS, NVIDIAS):
        one, eight = (figures.medians(library, f"ring/cost {count}") for count in (1, 8))
        scaling[library] = [many / single for single, many in zip(one, eight, strict=True)]
        missing = [n for count in (1, 8) for n in figures.medians(library, f"ring/lost {count}")]
        lost[library] = [sum(missing)] if missing else []
    label = "Cost of a call at eight threads, times that at one"
    yield Row(label, units.TIMES, scaling[OURS], scaling[NVIDIAS]).at_most(1.5)
    yield Row("Records dropped", units.COUNT, lost[OURS], lost[NVIDIAS]).at_most(0)


def footprint(figures: Figures) -> Iterator[Row]:
    row, ms, mib = figures.row, units.MILLISECONDS, units.MEBIBYTES
    yield row("Loading and enabling", ms, "footprint/load")
    yield row("Host memory after 50,000 launches", mib, "footprint/host").at_most_times(1)
    yield row("Device memory", mib, "footprint/device").at_most_times(1)
    yield row("Growth of both by 500,000 launches", mib, "footprint/growth").at_most(2**20)


def checkpoints(figures: Figures) -> Iterator[Row]:
    for name in ("save", "restore"):
        label = f"{name.capitalize()} 4 GiB in device memory"
        # A save allocates, which takes either library up to 2 ms longer at times.
        runs = (figures.runs(library, f"checkpoint/{name}") for library in (OURS, NVIDIAS))
        ours, theirs = ([min(samples) for samples in each] for each in runs)
        yield Row(label, units.Unit(" ms", 1e6), ours, theirs).at_most_times(1.1)


# Each measure has one section, so that it can be taken and published without the others.
SECTIONS: dict[str, tuple[str, Callable[[Figures], Iterator[Row]]]] = {
    "calls": ("Calls", calls),
    "launches": ("Launches", launches),
    "steps": ("PyTorch step time added by a profile", steps),
    "accuracy": ("PyTorch's kernel times against NVIDIA's", accuracy),
    "durations": ("Kernel durations against NVIDIA's", durations),
    "weak": ("Work that is hard to time from outside", weak_cases),
    "copies": ("Copies and memsets", copies),
    "dormant": ("Added to PyTorch with nothing enabled", dormant),
    "preload": ("Added to PyTorch by a preload", preload),
    "graphs": ("Editing graphs with nothing enabled", graphs),
    "graph_updates": ("Updating a decode graph for each token", graph_targets.updates),
    "graph_dormant": ("Added to a graph's replay with nothing enabled", graph_targets.dormant),
    "graph_replay": ("PyTorch's graphs under a profile", graph_targets.replay),
    "graph_copies": ("Copy and memset nodes between kernels", graph_targets.copies),
    "graph_start": ("A graph's first traced launch", graph_targets.start),
    "graph_memory": ("GPU memory of 100 graphs of 500 nodes", graph_targets.memory),
    "ring": ("Records, to a client that only counts", ring),
    "footprint": ("Load and memory", footprint),
    "checkpoint": ("Checkpoints", checkpoints),
}
CHARTED = ("calls", "launches", "steps")


def rows_of(measure: str, figures: Figures) -> list[Row]:
    """Only what was measured."""
    return [row for row in SECTIONS[measure][1](figures) if row.ours]
