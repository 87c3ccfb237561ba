"""Runs clang-tidy on the project's C and C++ files, on all cores.

Most of its time goes to the headers, so a target's sources are read together, as a unity build
reads them. The headers of another folder of src/ are checked with that folder, and skipped here.
"""

import argparse
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
# Clang reads the sources with GCC's options, of which it needs only these.
KEPT_OPTION = re.compile(r"-[DI].+|-std=.+")


@dataclass(frozen=True)
class Group:
    target: str
    suffix: str
    options: tuple[str, ...]


def compiler_options(words: list[str], target: str) -> tuple[str, ...]:
    options = []
    for word in filter(KEPT_OPTION.fullmatch, words):
        folder = Path(word[2:])
        is_anothers = folder.parent.name == "views" and folder.name != target
        options += ["-isystem", str(folder)] if is_anothers else [word]
    if cross_compiler := re.fullmatch(r"(\w+-linux-gnu)-g(cc|\+\+)", Path(words[0]).name):
        options.append(f"--target={cross_compiler[1]}")
    for word, following in zip(words, words[1:], strict=False):
        if word == "-isystem":
            options += [word, following]
    return tuple(options)


def sources_behind(file: Path) -> list[Path]:
    if file.parent.name != "Unity":
        return [file]
    return [Path(name).resolve() for name in re.findall(r'#include "(.+)"', file.read_text())]


def read_groups(build: Path) -> dict[Group, list[Path]]:
    groups = defaultdict(list)
    for entry in json.loads((build / "compile_commands.json").read_text()):
        words = shlex.split(entry["command"])
        target = words[words.index("-o") + 1].partition(".dir/")[0].rpartition("/")[2]
        for source in sources_behind(Path(entry["file"])):
            if not source.is_relative_to(build):
                group = Group(target, source.suffix, compiler_options(words, target))
                groups[group].append(source)
    return groups


def nearness(file: Path, sources: list[Path]) -> tuple[int, bool, int]:
    shared = max(len(os.path.commonpath([source.parent, file])) for source in sources)
    return shared, any(source.parent == file.parent for source in sources), len(sources)


def select(groups: dict[Group, list[Path]], files: list[Path]) -> dict[Group, list[Path]]:
    """A header is read with the options of the largest group in the nearest folder."""
    selected = defaultdict(list)
    for file in files:
        owners = [group for group, sources in groups.items() if file in sources]
        if not owners and (file.suffix != ".h" or not file.exists()):
            sys.exit(f"{file} is neither a header nor a C or C++ source of this build")
        nearest = max(owners or groups, key=lambda group: nearness(file, groups[group]))
        selected[nearest].append(file)
    return selected


def check(tidy: str, group: Group, files: list[Path]) -> str:
    """The complaints, or nothing."""
    with tempfile.NamedTemporaryFile("w", suffix=group.suffix) as unit:
        unit.writelines(f'#include "{file}"\n' for file in files)
        unit.flush()
        ours = f"--header-filter=^{re.escape(str(ROOT))}/(src|include|tests|tools|.*/views)/"
        command = [tidy, "--quiet", f"--config-file={ROOT}/.clang-tidy", ours, unit.name]
        command += ["--", "-w", *group.options]
        result = subprocess.run(command, capture_output=True, text=True, check=False, cwd=ROOT)
    return "" if result.returncode == 0 else result.stdout or result.stderr


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clang_tidy")
    parser.add_argument("build", type=Path, help="a folder that has been built")
    parser.add_argument("files", type=Path, nargs="*", help="sources and headers; all by default")
    arguments = parser.parse_args()

    groups = read_groups(arguments.build.resolve())
    if arguments.files:
        groups = select(groups, [file.resolve() for file in arguments.files])
    else:
        # A folder's own sources may not include all of its headers.
        for group, headers in select(groups, sorted(ROOT.glob("src/**/*.h"))).items():
            groups[group] += headers
    largest_first = sorted(groups.items(), key=lambda item: -len(item[1]))
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        reports = list(pool.map(lambda item: check(arguments.clang_tidy, *item), largest_first))
    print("".join(reports), end="")
    count = sum(map(len, groups.values()))
    print(f"clang-tidy: {count} files in {len(groups)} groups, {sum(map(bool, reports))} failed")
    return 1 if any(reports) else 0


if __name__ == "__main__":
    sys.exit(main())
