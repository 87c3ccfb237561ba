"""Runs clang-tidy on every C++ source of the project, on all cores.

Usage: tidy.py CLANG_TIDY BUILD_FOLDER
"""

import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
# Clang reads the sources with GCC's options, of which it needs only these.
KEPT_OPTION = re.compile(r"-[DI].+|-std=.+")


def compiler_options(command: str) -> list[str]:
    words = shlex.split(command)
    options = [word for word in words if KEPT_OPTION.fullmatch(word)]
    for word, following in zip(words, words[1:], strict=False):
        if word == "-isystem":
            options += [word, following]
    return options


def check(tidy: str, source: Path, options: list[str]) -> str:
    """The complaints, or nothing."""
    headers = f"--header-filter=^{re.escape(str(ROOT))}/(src|include|tests|tools)/"
    command = [tidy, "--quiet", headers, str(source), "--", "-w", *options]
    result = subprocess.run(command, capture_output=True, text=True, check=False, cwd=ROOT)
    return "" if result.returncode == 0 else result.stdout or result.stderr


def main() -> int:
    tidy, build = sys.argv[1], Path(sys.argv[2]).resolve()
    entries = json.loads((build / "compile_commands.json").read_text())
    jobs = {Path(entry["file"]): compiler_options(entry["command"]) for entry in entries}
    sources = [source for source in jobs if not source.is_relative_to(build)]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        reports = list(pool.map(lambda source: check(tidy, source, jobs[source]), sources))
    print("".join(reports), end="")
    print(f"clang-tidy: {sum(map(bool, reports))} of {len(sources)} files have complaints")
    return 1 if any(reports) else 0


if __name__ == "__main__":
    sys.exit(main())
