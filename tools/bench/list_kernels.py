"""Lists the kernels of PyTorch's graphs as each library saw them, from graph_replay's samples."""

import argparse
from pathlib import Path

import kept
from accuracy_targets import Name, names_in
from figures import Figures
from results import GRAPH_WORKLOADS, NVIDIAS, OURS
from torch_accuracy import FREE
from torch_graphs import REPLAYS


def excess(name: Name) -> float:
    return (name.of(OURS, "total") - name.of(NVIDIAS, "total")) / REPLAYS


def line(name: Name) -> str:
    counts = [name.of(library, "count") / REPLAYS for library in (NVIDIAS, OURS)]
    counts.append(name.of(OURS, "marked") / REPLAYS)
    times = [name.of(NVIDIAS, "median"), name.of(OURS, "median"), excess(name)]
    cells = [*(f"{count:.4g}" for count in counts), *(f"{time / 1000:.2f}" for time in times)]
    shape = name.name.rpartition(" ")[2]
    return f"{''.join(f'{cell:>9}' for cell in cells)}  {shape:22}{name.short()}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("samples", type=Path, nargs="+")
    measure = kept.load(parser.parse_args().samples).get("graph_replay")
    if measure is None:
        parser.error("no samples of graph_replay are kept")
    names = names_in(Figures(measure.results), FREE, "graph_replay")
    print("Counts and excess are of one replay. Times are medians in us.")
    columns = ("NVIDIA's", "ours", "marked", "NVIDIA's", "ours", "excess")
    for workload, label in GRAPH_WORKLOADS.items():
        print(f"\n{label}\n{''.join(f'{each:>9}' for each in columns)}  <<<grid,threads>>>")
        own = (name for name in names if name.workload == workload)
        print(*map(line, sorted(own, key=lambda name: -abs(excess(name)))), sep="\n")


if __name__ == "__main__":
    main()
