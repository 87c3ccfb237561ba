"""Starts torch_client.py and compares its reports.

TORCH_PYTHON names an interpreter that has torch. The default is python3.
"""

import os
from pathlib import Path

from support.runs import skip_without_modules

PYTHON = os.environ.get("TORCH_PYTHON", "python3")


def skip_without_torch(*other_modules):
    skip_without_modules(PYTHON, "TORCH_PYTHON", "torch", *other_modules)


def torch_client(*arguments):
    return [PYTHON, "-B", Path(__file__).with_name("torch_client.py"), *arguments]


def profiles(run, workload):
    return run.report()[workload]["profiles"]


def check_profiles_match(ours, nvidias, workload):
    """Holds each of our profiles against NVIDIA's first."""
    expected = profiles(nvidias, workload)[0]
    nvidias.check(not expected["on_tracecup"], "tracecup answered")
    nvidias.check(expected["events"], "the profile is empty")
    results = [run.report()[workload]["untraced"] for run in (nvidias, ours)]
    for number, profile in enumerate(profiles(ours, workload)):
        ours.check(profile["on_tracecup"], f"tracecup did not answer profile {number}")
        identities = (
            [[event["identity"], event["from_graph"]] for event in each["events"]]
            for each in (profile, expected)
        )
        ours.check_same(f"the events of profile {number}", *identities)
        early = [event for event in profile["events"] if not follows_its_call(event)]
        ours.check(not early, f"not after a call, in profile {number}: {early[:3]}")
        results.append(profile["result"])
    ours.check(len(set(results)) == 1, f"NVIDIA's, untraced and traced results differ: {results}")


def follows_its_call(event):
    needs_call = event["identity"]["grid"] or event["from_graph"]
    return event["after_call"] or (event["after_call"] is None and not needs_call)
