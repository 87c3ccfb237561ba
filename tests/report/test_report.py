"""The report, in Chromium."""

import shutil
from pathlib import Path

import pytest

from support.build import TRACECUP, succeed
from support.chromium import chromium
from support.jobs import looped, ranks_with

HOSTILE = "</script><img src=x onerror=document.title='run'><!--\u202e{{explanation}}"


@pytest.fixture(scope="module")
def browser():
    with chromium() as page:
        yield page


def show(page, *traces):
    succeed([TRACECUP, "report", *traces, "-o", "report.html"])
    address = Path(shutil.copy("report.html", page.home / f"{Path.cwd().name}.html")).as_uri()
    page.call("Page.navigate", url=address)
    page.await_true(f"location.href == '{address}' && !!document.querySelector('#kernels td')")


def texts(page, selector):
    return page.evaluate(f"[...document.querySelectorAll('{selector}')].map(e => e.textContent)")


def test_it_shows_the_step_and_names_stay_text(browser):
    def step(job):
        job.pause(3000, HOSTILE)
        job.launch(HOSTILE, 700, HOSTILE)
        job.launch("short", 300)

    show(browser, looped(step).write("a.json"))
    shown = HOSTILE.replace("\u202e", "\\u{202e}")
    assert texts(browser, "h1") == ["A step takes 3.01 ms"]
    assert texts(browser, "#findings code") == [shown]
    assert browser.evaluate("[document.title, document.images.length]") == ["tracecup report", 0]
    assert browser.evaluate("performance.getEntriesByType('resource').length") == 0

    assert texts(browser, "#kernels .name") == [shown, "short"]
    browser.evaluate("document.querySelector('#kernels th button').click()")
    assert texts(browser, "#kernels .name") == ["short", shown]

    assert texts(browser, "#flame div") == ["all", shown, shown, "work", "short"]
    browser.evaluate("document.querySelectorAll('#flame div')[3].click()")
    assert texts(browser, "#flame div") == ["work", "short"]

    canvas = "document.getElementById('timeline')"
    pixel = f"[...{canvas}.getContext('2d').getImageData(100, 48, 1, 1).data]"
    assert browser.evaluate(pixel) == [0x3F, 0x8F, 0x5F, 255]
    browser.evaluate(f"{canvas}.dispatchEvent(new WheelEvent('wheel', {{deltaY: -400}}))")
    assert int(browser.evaluate(f"{canvas}.dataset.shownNs")) == pytest.approx(
        3.01e6 / 2.718, rel=0.01
    )


def test_the_heat_map_and_the_timeline_show_the_late_rank(browser):
    ranks_with(12, lambda rank: 2000 * (rank == 9))
    show(browser, "ranks")
    row = texts(browser, "#heat > span").index("idle: the host is busy or blocked")
    cells = f"[...document.querySelectorAll('#heat .cells')[{row}].children]"
    shades = browser.evaluate(f"{cells}.map(e => +e.style.opacity)")
    assert [rank for rank, shade in enumerate(shades) if shade > 0.5] == [9] and len(shades) == 12
    assert texts(browser, "#gpu option") == [f"rank {rank}" for rank in (0, 1, 2, 3, 9)]
