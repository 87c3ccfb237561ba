"""Where tracecup's account deliberately differs from NVIDIA's. docs/differences.md gives each
reason under the same title."""

import re


def _without_name_lookups(step):
    """Drops the runtime's cuKernelGetName, and numbers the calls that are left anew."""
    step = re.sub(r".*cuKernelGetName.*\n", "", step)
    order = list(dict.fromkeys(re.findall(r"#\d+", step)))
    return re.sub(r"#\d+", lambda found: f"#{order.index(found[0]) + 1}", step)


def _without_cooperative_attribute(step):
    if "CU_LAUNCH_ATTRIBUTE_COOPERATIVE" not in step:
        return step
    return re.sub(r" type=\d", "", step)


def _without_lone_external_ids(step):
    return step if "  call " in step else re.sub(r"  external .*\n", "", step)


def _without_last_error(step):
    return "" if step.startswith("cuptiGetLastError") else step


DIFFERENCES = {
    "The runtime's preparations are nested": _without_name_lookups,
    "The launch type follows the launch's attributes": _without_cooperative_attribute,
    "External ids come with GPU records too": _without_lone_external_ids,
    "Every failure becomes the last error": _without_last_error,
}


def without_differences(account):
    steps = re.split(r"(?m)^(?=\S)", account)
    for remove in DIFFERENCES.values():
        steps = [remove(step) for step in steps]
    return "".join(steps)
