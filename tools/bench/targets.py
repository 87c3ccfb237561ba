"""What is published, and the target for each figure."""

from collections.abc import Iterator
from statistics import median

import figures as units
from figures import Figures, Row
from results import NVIDIAS, OURS

LAUNCH_BOUND = {
    "adds": "1,000 small adds",
    "gpt2_forward": "GPT-2 forward, 16 tokens",
    "resnet_training": "ResNet-50 training",
}
WORKLOADS = LAUNCH_BOUND | {
    "resnet_replay": "ResNet-50 graph replay",
    "gpt2_training": "GPT-2 training",
}
COST_SECTIONS = ("Calls and launches", "PyTorch step time added by a profile")


def calls_and_launches(figures: Figures) -> Iterator[Row]:
    row, ns, us = figures.row, units.NANOSECONDS, units.MICROSECONDS
    yield row("Added by an API record", ns, "calls/record").at_most_times(0.3)
    yield row("Added by a callback pair", ns, "calls/callbacks").at_most_times(0.3)
    yield row("Host time added to a launch", us, "launches/host").at_most_times(0.5)
    yield row("GPU gap added on a backlogged stream", us, "launches/gap").at_most(1000)
    yield row("The same, once several streams have been used", us, "launches/gap among streams")
    yield row("An untraced call, for scale", ns, "calls/bare")
    yield row("An untraced launch, for scale", us, "launches/bare")


def profiles(figures: Figures) -> Iterator[Row]:
    for name, label in WORKLOADS.items():
        row = figures.row(label, units.PERCENT, f"pytorch/traced {name}")
        if row.ours:
            bare = median(figures.medians(OURS, f"pytorch/bare {name}"))
            row.label += f" ({bare / 1e6:.1f} ms)"
        yield row.at_most(0.015) if name == "gpt2_training" else row.at_most_times(0.6)


def nothing_enabled(figures: Figures) -> Iterator[Row]:
    for state, when in (("loaded", "Once loaded"), ("after", "After a profile")):
        yield figures.row(f"{when}: a call", units.NANOSECONDS, f"calls/{state}").at_most(10)
        for name, label in WORKLOADS.items():
            yield figures.row(f"{when}: {label}", units.PERCENT, f"pytorch/{state} {name}").within(
                0.01
            )
    for name, label in LAUNCH_BOUND.items():
        row = figures.row(f"Preloaded: {label}", units.PERCENT, f"preload/preloaded {name}")
        yield row.within(0.01)
        row = figures.row("The same after a profile", units.PERCENT, f"preload/profiled {name}")
        yield row.within(0.01)
        label = "The same in processes with no library, for scale"
        yield figures.row(label, units.PERCENT, f"preload/plain {name}")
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
    yield from kernel_names(figures)


def kernel_names(figures: Figures) -> Iterator[Row]:
    close = []
    for name in figures.names(NVIDIAS, "pytorch/kernel "):
        theirs, ours = median(figures.medians(NVIDIAS, name)), figures.medians(OURS, name)
        close.append(bool(ours) and abs(median(ours) - theirs) <= 500 + 0.03 * theirs)
    if close:
        label = f"PyTorch's {len(close)} kernel names with a median within 0.5 us + 3%"
        yield Row(label, units.PERCENT, [sum(close) / len(close)]).at_least(0.95)


def weak_cases(figures: Figures) -> Iterator[Row]:
    cases = {
        "competing": "A 10 us kernel that waits for another stream's 200 us one",
        "overlap duration": "A 10 us kernel in a chain of programmatic dependent launches",
        "overlap period": "Time added to each kernel of that chain",
    }
    for size, shown in (("small", "1 KiB"), ("large", "1 MiB")):
        for way in ("from pinned", "to pinned", "from pageable", "to pageable", "on device"):
            cases[f"{size} {way}"] = f"A copy of {shown} {way} memory"
        cases[f"{size} memset"] = f"A memset of {shown}"
    for name, label in cases.items():
        yield figures.row(label, units.MICROSECONDS, f"weak/{name}")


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
    yield row("Loading with PyTorch's libraries mapped", ms, "pytorch/load").at_most(2e7)
    label = "Loading in mid-run, with torchvision's and transformers' too"
    yield row(label, ms, "pytorch/late load").at_most(2e7)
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


def sections(figures: Figures) -> dict[str, list[Row]]:
    """Only what was measured."""
    makers = {
        COST_SECTIONS[0]: calls_and_launches,
        COST_SECTIONS[1]: profiles,
        "Added with nothing enabled": nothing_enabled,
        "Kernel durations against NVIDIA's": durations,
        "Work that is hard to time from outside": weak_cases,
        "Records, to a client that only counts": ring,
        "Load and memory": footprint,
        "Checkpoints": checkpoints,
    }
    made = {title: [row for row in make(figures) if row.ours] for title, make in makers.items()}
    return {title: rows for title, rows in made.items() if rows}
