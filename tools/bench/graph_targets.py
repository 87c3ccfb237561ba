"""The rows of the measures of tracing graphs."""

from collections.abc import Iterator
from statistics import median

import figures as units
from accuracy_targets import miscounted, names_in, totals
from figures import Figures, Row
from results import GRAPH_WORKLOADS, NVIDIAS, OURS
from torch_accuracy import FREE
from torch_graphs import REPLAYS

# Of NVIDIA's overhead.
REPLAY_SHARE = 0.2
SPARE_MEMORY = 16 * 2**20
CHAINS = (2_500, 10_000, 40_000)


def recorded(figures: Figures, label: str, prefix: str) -> Row:
    """The share furthest from all, since one graph that was timed as a whole spoils a figure."""

    def worst(library: str) -> list[float]:
        shares = [
            s for name in figures.names(library, prefix) for s in figures.medians(library, name)
        ]
        return sorted(shares, key=lambda share: abs(share - 1))[-1:]

    row = Row(label, units.FINE_PERCENT, worst(OURS), worst(NVIDIAS))
    return row.judged("all", lambda share: share == 1)


def memory(figures: Figures) -> Iterator[Row]:
    row, mib = figures.row, units.MEBIBYTES
    untraced = row("Their own, before the profile", mib, "graph_memory/own")
    if not untraced.ours:
        return
    yield untraced
    # What a library takes before the profile must not raise its limits.
    own = min(median(each) for each in (untraced.ours, untraced.theirs) if each)
    traced = row("The most while they are traced, their own included", mib, "graph_memory/traced")
    target = f"at most 3 times their own + {traced.shown(SPARE_MEMORY)}"
    yield traced.judged(target, lambda size: size <= 3 * own + SPARE_MEMORY)
    ours, theirs = (
        [size - own for size in figures.medians(library, "graph_memory/after")]
        for library in (OURS, NVIDIAS)
    )
    yield Row("Held after the profile, beyond their own", mib, ours, theirs).within(SPARE_MEMORY)
    yield recorded(figures, "Nodes with a record", "graph_memory/recorded")


def start(figures: Figures) -> Iterator[Row]:
    row, us = figures.row, units.MICROSECONDS
    for nodes in CHAINS:
        yield row(f"For each of {nodes:,} nodes", us, f"graph_start/first {nodes}").at_most(40_000)
    yield row("Of the last, in enabling", us, f"graph_start/enabling {CHAINS[-1]}")

    def growth(library: str) -> list[float]:
        runs = zip(
            *(figures.medians(library, f"graph_start/first {n}") for n in CHAINS), strict=True
        )
        return [longest / min(shorter) for *shorter, longest in runs]

    label = "A node of the longest chain, times one of the cheaper other"
    yield Row(label, units.TIMES, growth(OURS), growth(NVIDIAS)).at_most(1.5)
    yield recorded(figures, "Nodes with a record", "graph_start/recorded")


def copies(figures: Figures) -> Iterator[Row]:
    ways = {
        "upload": "A copy of 1 KiB from pinned memory",
        "download": "A copy of 1 KiB to pinned memory",
        "device": "A copy of 1 KiB on device memory",
        "memset": "A memset of 1 KiB",
    }
    for way, label in ways.items():
        row = figures.row(label, units.MICROSECONDS, f"graph_copies/duration {way}")
        yield row.near_theirs(0, 2000)
    yield recorded(figures, "Nodes with a record", "graph_copies/recorded")


def dormant(figures: Figures) -> Iterator[Row]:
    graphs = {"memory": "200 kernels with memory nodes", "while": "A WHILE node of 50 turns"}
    for name, label in graphs.items():
        yield figures.row(label, units.PERCENT, f"graph_dormant/added {name}").within(0.02)
        yield figures.row("Its bare replay", units.MICROSECONDS, f"graph_dormant/bare {name}")
        label = "Its kernels with a record in a later profile"
        yield recorded(figures, label, f"graph_dormant/recorded {name}")


def replay_overheads(figures: Figures) -> Iterator[Row]:
    for name, label in GRAPH_WORKLOADS.items():
        row = figures.row(f"Time added: {label}", units.FINE_PERCENT, f"graph_replay/traced {name}")
        if row.ours:
            row.label += (
                f" ({median(figures.medians(OURS, f'graph_replay/bare {name}')) / 1e6:.1f} ms)"
            )
        row.has_ratio = True
        yield row if name == "decode_replay" else row.at_most_times(REPLAY_SHARE)


def replay(figures: Figures) -> Iterator[Row]:
    yield from replay_overheads(figures)
    names = names_in(figures, FREE, "graph_replay")
    yield from totals(names, GRAPH_WORKLOADS)
    for workload, label in GRAPH_WORKLOADS.items():
        if own := [name for name in names if name.workload == workload]:
            ours, theirs = (
                sum(n.of(each, "count") for n in own) / REPLAYS for each in (OURS, NVIDIAS)
            )
            yield Row(f"Kernels in a replay: {label}", units.COUNT, [ours], [theirs])
    name = f"graph_replay/{FREE}/typical/small_replay"
    row = figures.row("The small model's median kernel", units.MICROSECONDS, name)
    row.target = "2 to 5 us by NVIDIA's"
    row.met = 2000 <= median(row.theirs) <= 5000 if row.theirs else None
    yield row
    if names:
        yield miscounted(names)
    whole = figures.medians(OURS, "graph_replay/whole")
    yield Row("Replays timed as a whole", units.COUNT, [sum(whole)] if whole else []).at_most(0)


def updates(figures: Figures) -> Iterator[Row]:
    row, us = figures.row, units.Unit(" us", 1e3, ".0f")
    for way, label in {"edited": "From an edited graph", "fresh": "From a fresh graph"}.items():
        yield row(f"{label}: a token, bare", us, f"graph_updates/bare {way}")
        label_of_clone = f"{label}: added by a clone at each update, with no library"
        yield row(label_of_clone, us, f"graph_updates/cloning {way}")
        yield row(f"{label}: added once loaded", us, f"graph_updates/loaded {way}")
    yield row("Nodes that each token changes", units.COUNT, "graph_updates/changed").proves(12)
