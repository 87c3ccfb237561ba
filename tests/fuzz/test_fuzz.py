"""A short run of each libFuzzer target. FUZZ_SECONDS makes it a long one."""

import os
import platform
import re
import shutil
from pathlib import Path

import pytest

from support.build import PROGRAMS, succeed
from support.tool import FRAME, FRAME_SIZE, SAMPLES
from support.variants import build_variant

SECONDS = int(os.environ.get("FUZZ_SECONDS", "0"))


def fat_binaries():
    return [path.read_bytes() for path in sorted(PROGRAMS.glob("*.fatbin"))]


def elf_files():
    unpacked = (PROGRAMS / "driver_calls_none.fatbin").read_bytes()
    return [unpacked[unpacked.index(b"\x7fELF") :], (PROGRAMS / "libinjection.so").read_bytes()]


def module_images():
    return [*fat_binaries(), elf_files()[0], b".global .align 4 .b8 a[2] = {1, 2}, b;"]


def prologues():
    """A frame, a conditional branch, a call, a jump, and operands relative to rip and to eip."""
    starts = ["554889e54156", "85ff7406b807000000", "50e820000000", "e9"]
    starts += ["f30f1efa488b0510000000", "678b0d10000000"]
    return [bytes.fromhex(start) + b"\x90" * 4 + b"\xc3" for start in starts]


def traces():
    """The start of each sample, and single chunks, which the target frames itself."""
    first, second, third = (path.read_bytes() for path in SAMPLES.values())
    chunks = [chunk[FRAME_SIZE - len(FRAME) :] for chunk in second.split(FRAME)[1:]]
    small = [chunk for chunk in chunks if len(chunk) < 1000]
    return [
        first[:2000],
        second[:2000],
        third,
        b"b" + third.split(FRAME)[1][FRAME_SIZE - len(FRAME) :],
        *(b"c" + chunk[:2000] for chunk in [*chunks, b"".join(small)]),
    ]


def payloads():
    """Two schemas, each a count and entries of flags, type, detail and offset; then the bytes."""
    return [bytes([2, 0, 6, 0, 0, 0x30, 75, 0, 0, 1, 0x10, 128, 2, 0]) + b"\x02\0\0\0ab" * 8]


# Each target's seeds, and how many inputs its short run has.
TARGETS = {
    "elf": (elf_files, 10_000),
    "image": (module_images, 10_000),
    "line_table": (lambda: [payloads.__code__.co_linetable], 20_000),
    "payload": (payloads, 10_000),
    "trace": (traces, 2_000),
}
if platform.machine() == "x86_64":
    TARGETS["prologue"] = (prologues, 50_000)


@pytest.mark.parametrize("name", TARGETS)
def test_no_input_breaks_the_parser(name):
    compiler = shutil.which("clang++-14") or "clang++"
    built = build_variant("fuzz", "tests/fuzz", [f"{name}_fuzzer"], CMAKE_CXX_COMPILER=compiler)
    seeds, runs = TARGETS[name]
    Path("corpus").mkdir()
    for index, seed in enumerate(seeds()):
        Path(f"corpus/{index}").write_bytes(seed)

    # Compared values include addresses, so a run that learns from them cannot be repeated.
    repeatable = [f"-runs={runs}", "-seed=1", "-use_cmp=0", "-reload=0"]
    length = [f"-max_total_time={SECONDS}"] if SECONDS else repeatable
    command = [built / f"{name}_fuzzer", *length, f"-artifact_prefix={built}/", "corpus"]
    log = succeed(command, timeout=SECONDS + 300).stderr
    first, last = (int(re.search(rf"{stage}.* ft: (\d+)", log)[1]) for stage in ("INITED", "DONE"))
    assert last > first, "the fuzzer must reach something that its seeds do not"
