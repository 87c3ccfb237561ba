"""Turns the compatibility table into stubs, a version script, a C++ table and a docs page."""

import argparse
import re
import sys
from dataclasses import replace
from pathlib import Path

from effects import effect_rows, read_effects
from table import (
    ACCEPTED,
    AREA_TITLES,
    NEWEST,
    NOT_SUPPORTED,
    STATUSES,
    Row,
    TableError,
    read_table,
)

BANNER = "Generated from compat/table.csv by compat/generate.py. Do not edit."
# As in TRACECUP_HAS_NEWEST_CUPTI.
NEWEST_API_VERSION = 130501
ENUM_AREAS = ("kind", "domain", "resource")
CPP_STATUS = dict(zip(STATUSES, ("kSupported", "kAccepted", "kNotSupported"), strict=True))

DOCS_INTRODUCTION = f"""\
<!-- {BANNER} -->
# Compatibility

| Status | Meaning |
|---|---|
| supported | Works. The row names the test that proves it |
| accepted | Returns success, produces nothing and logs one diagnostic, because the client \
named in the note gives up otherwise |
| not supported | Returns `CUPTI_ERROR_NOT_SUPPORTED`, sets the last error and logs once |

A row with * needs a build with the headers of CUDA 13.5, as the packages are. A function that has
no row is not supported. "Undeclared" functions are
exported by NVIDIA's library but are in none of its headers.
"""


def code_of(paths: list[Path]) -> str:
    """Their text without comments."""
    text = "\n".join(path.read_text(encoding="utf-8", errors="replace") for path in paths)
    return re.sub(r"/\*.*?\*/|//[^\n]*", "", text, flags=re.DOTALL)


def read_headers(include_dir: Path) -> str:
    """The code of every header of libcupti. The PC sampling utilities are another library."""
    return code_of([p for p in sorted(include_dir.glob("cupti*.h")) if "_util" not in p.name])


def within_toolkit(rows: list[Row], headers: str) -> list[Row]:
    """The table as it is for a build with these headers."""
    (version,) = re.findall(r"#define CUPTI_API_VERSION (\d+)", headers)
    if int(version) >= NEWEST_API_VERSION:
        return rows
    lacking = {"status": NOT_SUPPORTED, "note": "It needs a build with the newest headers"}
    return [replace(row, **lacking) if row.headers == NEWEST else row for row in rows]


def exported_functions(rows: list[Row], headers: str) -> list[Row]:
    """The table's functions, plus those that only this toolkit's headers know."""
    listed = {row.name: row for row in rows if row.area == "function"}
    for name in re.findall(r"\b(cupti[A-Z]\w+)\s*\(", headers):
        listed.setdefault(name, Row("function", "", name, NOT_SUPPORTED))
    return list(listed.values())


def stubs(functions: list[Row]) -> str:
    lines = [f"// {BANNER}", '#include "cupti/stub.h"', ""]
    for row in functions:
        if row.status == NOT_SUPPORTED:
            failure = f", {row.failure}" if row.failure else ""
            lines.append(
                f'extern "C" long {row.name}() '
                f'{{ return tracecup::cupti::refuseCall("{row.name}"{failure}); }}'
            )
        elif row.status == ACCEPTED and row.name.startswith("cupti"):
            lines.append(
                f'extern "C" long {row.name}() '
                f'{{ return tracecup::cupti::acceptCall("{row.name}"); }}'
            )
    return "\n".join(lines) + "\n"


def version_script(functions: list[Row], soname: str) -> str:
    names = "".join(f"    {row.name};\n" for row in functions)
    return f"/* {BANNER} */\n{soname} {{\n  global:\n{names}    tracecup*;\n  local: *;\n}};\n"


def support_rows(rows: list[Row], headers: str) -> str:
    known = set(re.findall(r"\bCUPTI_\w+", headers))
    lines = [f"// {BANNER}"]
    for row in rows:
        value = row.name if row.area in ENUM_AREAS and row.name in known else "kNoValue"
        note = row.note.replace("\\", "\\\\").replace('"', '\\"')
        lines.append(
            f'{{"{row.area}", "{row.name}", {value}, Support::{CPP_STATUS[row.status]}, "{note}"}},'
        )
    return "\n".join(lines) + "\n"


def docs_section(title: str, rows: list[Row]) -> list[str]:
    lines = ["", f"## {title}", ""]
    detailed = [row for row in rows if row.status != NOT_SUPPORTED or row.note]
    if detailed:
        lines += ["| Name | Status | Test | Note |", "|---|---|---|---|"]
        for row in detailed:
            test = f"`{row.test}`" if row.test else ""
            status = row.status + ("*" if row.headers == NEWEST else "")
            lines.append(f"| `{row.name}` | {status} | {test} | {row.note} |")
        lines.append("")
    refused = [row for row in rows if row not in detailed]
    for module in dict.fromkeys(row.module for row in refused):
        names = ", ".join(f"`{row.name}`" for row in refused if row.module == module)
        lines += [f"**Not supported ({module}):** {names}", ""]
    return lines[:-1]


def docs_page(rows: list[Row]) -> str:
    lines = [DOCS_INTRODUCTION, f"| Area | {' | '.join(STATUSES)} |", "|---|---|---|---|"]
    by_title = {
        title: [row for row in rows if row.area == area] for area, title in AREA_TITLES.items()
    }
    for title, members in by_title.items():
        counts = (str(sum(row.status == status for row in members)) for status in STATUSES)
        lines.append(f"| {title} | {' | '.join(counts)} |")
    for title, members in by_title.items():
        lines += docs_section(title, members)
    return "\n".join(lines) + "\n"


def write_code(rows: list[Row], include_dir: Path, soname: str, output_dir: Path) -> None:
    headers = read_headers(include_dir)
    rows = within_toolkit(rows, headers)
    functions = exported_functions(rows, headers)
    output_dir.mkdir(parents=True, exist_ok=True)
    (output_dir / "stubs.cpp").write_text(stubs(functions))
    (output_dir / "exports.map").write_text(version_script(functions, soname))
    (output_dir / "support_rows.inc").write_text(support_rows(rows, headers))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    code = commands.add_parser("code", help="write the files that the build compiles")
    code.add_argument("--include-dir", type=Path, required=True, help="folder of cupti.h")
    code.add_argument("--soname", required=True)
    code.add_argument("--output-dir", type=Path, required=True)
    docs = commands.add_parser("docs", help="write the docs page")
    docs.add_argument("page", type=Path)
    docs.add_argument("--verify", action="store_true", help="only fail if the page is stale")
    arguments = parser.parse_args()

    try:
        rows, effects = read_table(), read_effects()
    except TableError as error:
        print(error, file=sys.stderr)
        return 1
    if arguments.command == "code":
        write_code(rows, arguments.include_dir, arguments.soname, arguments.output_dir)
        (arguments.output_dir / "function_effects.inc").write_text(effect_rows(effects))
    elif not arguments.verify:
        arguments.page.write_text(docs_page(rows))
    elif not arguments.page.exists() or arguments.page.read_text() != docs_page(rows):
        remedy = f"python3 compat/generate.py docs {arguments.page}"
        print(f"{arguments.page} is stale. Run: {remedy}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
