"""Scripts for annotated that hang or fault, and what the verdict says of them."""

# Loaded first, since to load a kernel may wait for the GPU.
KERNELS = "kernel fault kernel hung_spin kernel never_spin kernel spin"
BEHIND = "kernel never_spin nanoseconds 1000 launches 5"
FAULT = f"launches 100 kernel fault launch 1 {BEHIND}"


def hang(seconds):
    return f"launches 100 kernel hung_spin nanoseconds {seconds * 10**9} launch 1 {BEHIND}"


HANG = hang(3000)
HANG_IN_GRAPH = f"capture {HANG} end-capture replay"


def as_rank(rank, count):
    """The start of a shell's command."""
    return f"RANK={rank} WORLD_SIZE={count}"


def work_of(report):
    return [work for process in report["verdict"]["processes"] for work in process["work"]]


def only_work(report):
    (work,) = work_of(report)
    return work
