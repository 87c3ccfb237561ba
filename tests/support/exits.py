"""Scripts for programs/exiting.cpp, each with what it prints on NVIDIA's library."""

from support.build import succeed

STREAM = "stream 0 driver resource clock"

SCENARIOS = {
    # The program makes no call at exit, so the client hears nothing, wherever it is constructed.
    "client subscribe start launch sync": ["destroyed"],
    "subscribe client start launch sync": ["destroyed"],
    "subscribe start client launch sync": ["destroyed"],
    "client start subscribe launch sync": ["destroyed"],
    "start client subscribe launch sync": ["destroyed"],
    "start subscribe launch sync client": ["destroyed"],
    # Work finishes while the client is being destroyed.
    "subscribe start launch client-in-callback sync launch-long": ["destroyed"],
    "start subscribe launch client-in-callback sync launch-long": ["destroyed"],
    "start client subscribe launch-long": ["destroyed"],
    "start subscribe launch-long client exit-on-thread": ["destroyed"],
    # Another thread goes on calling a driver that has shut down.
    "client at-exit pause subscribe start keep-calling": ["destroyed"],
    # The program's own calls are reported for as long as what they call is up.
    "subscribe start at-exit stream": [STREAM],
    "start at-exit stream subscribe launch": [STREAM],
    "start at-exit stream-on-thread subscribe launch": [STREAM.replace(" ", "-on-thread ", 1)],
    "start at-exit sync subscribe launch": ["sync 0 driver runtime synchronize clock"],
    "start at-exit release subscribe launch sync": ["release 0 driver resource clock"],
    "at-exit stream subscribe start launch": ["stream 4"],
    "at-exit release subscribe start launch": ["release 4"],
    "at-exit sync subscribe start launch": ["sync 4 runtime clock"],
    "at-exit mark subscribe start mark": ["mark 0 nvtx clock"],
    # A flush delivers the kernels with their times, before and after the driver has shut down.
    "start subscribe launch launch sync at-exit flush": ["flush 2"],
    "at-exit flush subscribe start launch launch sync": ["flush 2"],
    "subscribe start launch sync after-runtime flush": ["flush 1"],
}


def run_script(program, script, library, **options):
    """The name of the library that answered, and what followed it."""
    variables = {"LD_PRELOAD": library, "NVTX_INJECTION64_PATH": library}
    name, *lines = succeed([program, *script.split()], **variables, **options).stdout.splitlines()
    return name, lines
