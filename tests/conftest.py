import functools
import signal

import pytest

from support.build import DEMO, run


@functools.cache
def has_gpu():
    return run([DEMO, "--device"], simulated=False).returncode == 0


def pytest_sessionstart():
    # Under nohup these are ignored. Programs inherit that, but not a handler.
    for each in (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT):
        if signal.getsignal(each) == signal.SIG_IGN:
            signal.signal(each, lambda *_: None)


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not has_gpu():
        pytest.skip("no GPU; run tools/dev gpu-test on a machine that has one")


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
