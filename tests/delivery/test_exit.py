"""What a client hears once the process is exiting."""

import pytest

from support.build import LIBRARY, PROGRAMS
from support.exits import SCENARIOS, STREAM, run_script

# These depend on tracecup's own thread, diagnostics or patience.
OWN_SCENARIOS = {
    "small-buffers start subscribe slow-delivery client": ["destroyed"],
    # The callback outlasts the wait for it, and returns while the client is being destroyed.
    "small-buffers start subscribe stuck-delivery client": ["destroyed"],
    "small-buffers at-exit flush start subscribe slow-delivery": ["flush 200"],
    "small-buffers at-exit flush start subscribe stuck-delivery": ["flush 200"],
    "at-exit flush subscribe start at-exit launch launch-long": [
        "launch 0 driver clock",
        "flush 2",
    ],
    "subscribe start at-exit stream warn": [STREAM],
}
ALL = SCENARIOS | OWN_SCENARIOS


@pytest.mark.parametrize("script", ALL)
def test_only_the_programs_own_calls_reach_a_client(script):
    assert run_script(PROGRAMS / "exiting", script, LIBRARY) == ("tracecup", ALL[script])
