"""Every relative link of the docs leads to a file, and to a heading if it names one."""

import re
from collections import Counter
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]


def without_code_blocks(page: Path) -> str:
    return re.sub(r"^ *```.*?^ *```", "", page.read_text(), flags=re.M | re.S)


def anchors(page: Path) -> set[str]:
    """As GitHub makes them: it numbers the repeats of a heading."""
    headings = re.findall(r"^#+ (.+)$", without_code_blocks(page), re.M)
    counts = Counter(re.sub(r"[^\w\- ]", "", each.lower()).replace(" ", "-") for each in headings)
    return {*counts, *(f"{name}-{n}" for name, count in counts.items() for n in range(1, count))}


def resolves(page: Path, link: str) -> bool:
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    if anchor and target.suffix == ".md":
        return target.is_file() and anchor in anchors(target)
    return target.exists()


def broken_links(page: Path) -> list[str]:
    prose = re.sub(r"`[^`]*`", "", without_code_blocks(page))
    links = re.findall(r"\]\(([^)\s]+)", prose)
    return [link for link in links if not re.match(r"\w+:", link) and not resolves(page, link)]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_relative_link_resolves(page: Path) -> None:
    assert broken_links(page) == []


def test_a_missing_file_or_heading_is_found(tmp_path: Path) -> None:
    page = tmp_path / "page.md"
    page.write_text(
        "# A `tool`'s use\n```sh\n# comment\n```\n"
        "[a](#a-tools-use) [b](page.md#a-tools-use) [c](https://example.org) `f[0](x)`\n"
        "[`d`](gone.md) [e](page.md#gone) [f](#comment)\n"
    )
    assert broken_links(page) == ["gone.md", "page.md#gone", "#comment"]
