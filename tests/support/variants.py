"""Builds that need another compiler or other options, in folders under the main one."""

import os
import re

from support.build import BUILD, ROOT, succeed


def build_variant(name, source, targets, **options):
    """Returns the folder. The first call takes a while, and later ones only bring it up to date."""
    folder = BUILD / name
    cache = (BUILD / "CMakeCache.txt").read_text()
    options["CUDAToolkit_ROOT"] = re.search(r"^CUDA_INCLUDE_DIR:PATH=(.*)/.+$", cache, re.M)[1]
    definitions = [f"-D{key}={value}" for key, value in options.items()]
    succeed(["cmake", "-S", ROOT / source, "-B", folder, "-G", "Ninja", *definitions], timeout=600)
    jobs = os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL", len(os.sched_getaffinity(0)))
    succeed(["cmake", "--build", folder, "--parallel", jobs, "--target", *targets], timeout=1800)
    return folder
