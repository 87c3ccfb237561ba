"""Reads and checks compat/table.csv."""

import csv
from collections.abc import Iterator
from dataclasses import dataclass, fields
from pathlib import Path

TABLE_PATH = Path(__file__).with_name("table.csv")

SUPPORTED = "supported"
ACCEPTED = "accepted"
NOT_SUPPORTED = "not supported"
STATUSES = (SUPPORTED, ACCEPTED, NOT_SUPPORTED)

NEWEST = "newest"

AREA_TITLES = {
    "function": "Functions",
    "kind": "Activity kinds",
    "domain": "Callback domains",
    "resource": "Resource callbacks",
    "nvtx": "NVTX calls",
}


class TableError(Exception):
    """A row breaks one of the table's rules."""


@dataclass(frozen=True)
class Row:
    area: str
    module: str
    name: str
    status: str
    test: str = ""
    # What a stub returns, where CUPTI_ERROR_NOT_SUPPORTED would be read as success.
    failure: str = ""
    note: str = ""
    # NEWEST if only a build with the newest headers has it.
    headers: str = ""

    def problem(self) -> str | None:
        if self.area not in AREA_TITLES:
            return f"area '{self.area}' is not one of {', '.join(AREA_TITLES)}"
        if self.status not in STATUSES:
            return f"status '{self.status}' is not one of {', '.join(STATUSES)}"
        if not self.name.isidentifier():
            return f"'{self.name}' is not a C name"
        if self.status == SUPPORTED and not self.test:
            return "a supported row must name its test"
        if self.status == ACCEPTED and not self.note:
            return "an accepted row must name the client that needs it"
        if self.status == NOT_SUPPORTED and self.area in ("kind", "resource") and not self.note:
            return "a kind or a callback that is not supported must say why"
        if self.failure and not self.failure.isdigit():
            return f"failure value '{self.failure}' is not a number"
        if self.headers not in ("", NEWEST):
            return f"headers '{self.headers}' is neither empty nor {NEWEST}"
        return None


def read_rows(path: Path, columns: list[str]) -> Iterator[tuple[str, list[str]]]:
    """Each row's place, for messages, and its cells."""
    with path.open(newline="", encoding="utf-8-sig") as file:
        reader = csv.reader(file)
        if [cell.strip() for cell in next(reader, [])] != columns:
            raise TableError(f"{path}:1: the header must be {','.join(columns)}")
        for cells in reader:
            if not any(cell.strip() for cell in cells):
                continue
            place = f"{path}:{reader.line_num}"
            if len(cells) != len(columns):
                raise TableError(f"{place}: {len(cells)} cells where {len(columns)} are needed")
            yield place, [cell.strip() for cell in cells]


def read_table(path: Path = TABLE_PATH) -> list[Row]:
    rows: dict[str, Row] = {}
    for place, cells in read_rows(path, [field.name for field in fields(Row)]):
        row = Row(*cells)
        if problem := row.problem():
            raise TableError(f"{place}: {problem}")
        if row.name in rows:
            raise TableError(f"{place}: {row.name} is listed twice")
        rows[row.name] = row
    return list(rows.values())
