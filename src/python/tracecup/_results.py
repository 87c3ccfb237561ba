"""The shapes of the commands' JSON. docs/explain.md says what each member means."""

from __future__ import annotations

from typing import TypedDict


class Diagnostic(TypedDict):
    severity: str
    id: str
    message: str
    count: int


class Finding(TypedDict):
    id: str
    title: str
    saving_ns: int
    saving_percent: float
    site: str
    evidence: str
    remedy: str


class Gpu(TypedDict):
    label: str
    rank: int | None
    host: str
    pid: int
    device: int
    steps: int
    warm_up_steps: int
    step_ns: int
    parts_ns: dict[str, int]
    communication_ns: int
    waiting_for_ranks_ns: int | None
    clock_offset_ns: int
    whole_ns: dict[str, int]


class Explanation(TypedDict):
    steps: int
    warm_up_steps: int
    step_ns: int
    parts_ns: dict[str, int]
    waiting_for_ranks_ns: int | None
    findings: list[Finding]
    gpus: list[Gpu]
    diagnostics: list[Diagnostic]


class Change(TypedDict):
    name: str
    before_ns: int
    after_ns: int
    before_count: float
    after_count: float
    gpu: str


class Comparison(TypedDict):
    before_ns: int
    after_ns: int
    before_steps: int
    after_steps: int
    step_changed: bool
    parts: list[Change]
    kernels: list[Change]
    sites: list[Change]
    diagnostics: list[Diagnostic]
