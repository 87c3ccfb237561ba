"""Where tracecup's account deliberately differs from NVIDIA's. docs/differences.md gives each
reason under the same title."""

import re


def _renumbered(text, family):
    pattern = rf"{family}\d+"
    order = list(dict.fromkeys(re.findall(pattern, text)))
    return re.sub(pattern, lambda found: f"{family}{order.index(found[0]) + 1}", text)


def _edit(title, pattern, replacement=""):
    """Changes the steps whose first line matches `title`."""
    return lambda step: re.sub(pattern, replacement, step) if re.match(title, step) else step


def _without_name_lookups(step):
    return _renumbered(re.sub(r".*cuKernelGetName.*\n", "", step), "#")


def _without_lone_external_ids(step):
    return step if "  call " in step else re.sub(r"  external .*\n", "", step)


def _adding(title, *lines):
    return _edit(re.escape(title), r"\Z", "".join(f"  {line}\n" for line in lines))


def _adding_first(title, line):
    return _edit(re.escape(title), r"\A(.*\n)", rf"\1  {line}\n")


def _merging_child_graph(step):
    """The executable is graph6 and has three nodes of its own. Its child is graph7."""
    if "outer.instantiate" not in step:
        return step
    step = re.sub(r"  resource 9 .*graph7\n", "", step)
    step = re.sub(r"graph7\.(\d)", lambda found: f"graph6.{3 + int(found[1])}", step)
    return step.replace("graph7", "graph6")


INSTANTIATE = r".*instantiate\("
NEW_CONTEXT = "cuCtxCreate|cuDevicePrimaryCtxRetain"

# What cannot be compared, and is taken out of both accounts.
IGNORED = {
    "The runtime's preparations are nested": [_without_name_lookups],
    "The launch type follows the launch's attributes": [
        _edit(".*CU_LAUNCH_ATTRIBUTE_COOPERATIVE", r" type=\d")
    ],
    "External ids come with GPU records too": [_without_lone_external_ids],
    "Every failure becomes the last error": [_edit("cuptiGetLastError", r"(?s).*")],
    "Stream ids are the driver's": [_edit("createStream", r"(internal )?stream\d*", "stream")],
    "Graph callbacks always give the node's type": [
        _edit("", r"(resource (?!12 )\d+ .*) type=\d+", r"\1")
    ],
    "A memset node's record has its value, and is always asynchronous": [
        _edit("run", r"value=\w+ (memory=0) flags=\d", r"\1")
    ],
}

# What turns NVIDIA's account into the one that tracecup must give.
CORRECTED = {
    "The driver's own streams, pools and memory have no records": [
        _edit(NEW_CONTEXT, r"  new .* flag=[12]\n"),
        _edit("enable and dump", r"  new internal stream .*\n"),
        _edit("cuMemFreeAsync|whileCapturing", r"  pool\d .*\n"),
        _edit("cudaMalloc|cudaDeviceReset", r"  memory .* kind=5 .*\n"),
    ],
    "A STREAM record always has its call's correlation id": [
        _edit(f"{NEW_CONTEXT}|createStream", r"(  new .*)#-zero", r"\1#1")
    ],
    "A pool's fields are what the driver tells": [
        _edit("cuMemPoolCreate|cuDeviceGetDefaultMemPool", "size=some", "size=none"),
        _edit(r"cuMemPoolTrimTo\(pool, 1024", r"keep=\d+", "keep=1024"),
        _edit(r"cuMemPoolTrimTo\(pool, 0", r"keep=\d+", "keep=0"),
    ],
    "A module compiled from PTX has no cubin": [
        _edit(r"(?!cuModuleLoad\(|cuModuleUnload)", "cubin=elf", "cubin=none")
    ],
    "The driver's own graphs and edits have no callbacks": [
        _edit(INSTANTIATE, r"(?s)  resource 9 [^\n]*graph[38]\n.*?(?=  resource 17)"),
        _edit(INSTANTIATE, r"(?s)(  resource 17[^\n]*\n).*(?=  resource 18)", r"\1"),
        _edit("cuGraphExecDestroy", r"  resource .* graph=graph3.*\n"),
        _edit("update", "graph4", "graph3"),
    ],
    "A kernel's cache fields do not depend on graphs": [
        _edit("w.spin|run", "partitioned=0/0", "partitioned=1/1")
    ],
    "A copied node has its final id in every callback": [
        _merging_child_graph,
        _edit(r"(?s)cuGraphClone.*node=graph3.2", r"graph3\.1", "graph3.2"),
    ],
    "A number that is no kind is refused": [_edit("enable 999", "999 = 0", "999 = 14")],
    "NVTX calls that NVIDIA ignores are served": [
        _adding(
            "nvtxDomainMarkEx(nullptr",
            "nvtx 30 nvtxDomainMarkEx result=none category=7",
            "marker0 flags=1 thread=this name=rich domain=none",
            "data of marker0 flags=2 payload=1:0x2a color=0xff00aa55 category=7 domain1",
        ),
        _adding("nvtxNameCuEventA", "nvtx 22 nvtxNameCuEventA result=none"),
        _adding("nvtxNameCudaEventA", "nvtx 28 nvtxNameCudaEventA result=none"),
        _adding("nvtxNameCategoryA", "nvtx 12 nvtxNameCategoryA result=none"),
        _adding("nvtxDomainNameCategoryA", "nvtx 37 nvtxDomainNameCategoryA result=none"),
        _adding(
            "nvtxNameCuStreamA(nullptr", "name default stream object=5 device=0 context1 stream2"
        ),
        _edit(r"markWith\(NVTX_PAYLOAD_TYPE_UNSIGNED_INT32", "1:0x0", "1:0x3"),
        _edit(r"markWith\(NVTX_PAYLOAD_TYPE_INT32", "1:0x0", "4:0xfffffffffffffffc"),
        _edit(r"markWith\(NVTX_PAYLOAD_TYPE_FLOAT", "1:0x0", "0:0x4004000000000000"),
    ],
    "One name is one NVTX domain": [_edit("nvtxDomainCreateA.* == ", "domain = 0", "domain = 1")],
    "Kinds and fields that NVIDIA leaves empty are served": [
        _edit(".*KIND_MODULE", "= 21", "= 0"),
        _adding("cuModuleLoadData(&w.module", "loaded module1 context1"),
        _adding(
            "cuptiActivityEnableAndDump(CUPTI_ACTIVITY_KIND_DEVICE_ATTRIBUTE",
            "attribute flags=1 as the driver says",
        ),
        _adding_first(
            "cuLaunchHostFunc(w.stream, doNothing",
            "host function #1 device=0 context1 stream1 process=this",
        ),
        _adding_first(
            "cuGraphLaunch(ofHostNode",
            "host node #1 device=0 context1 in=graph1 node=graph1.0 process=this",
        ),
        _edit(r"w.spin\(0, urgent", "priority=0", "priority=-2"),
    ],
    "A function is reported at its first launch": [
        _edit(r"cuModuleLoadData\(&w.module", r"  function.*\n"),
        _adding_first("firstLaunch", "function1 spin context1 module1"),
    ],
    "The stream-attribute callback has its context": [
        _edit("cuStreamSetAttribute", "context=none", "context=set")
    ],
    "Checkpoints follow the header": [
        _edit(r"restores\(SIZE_MAX|library.save\(&current", r" = \d+\n", " = 0\n"),
        _edit(r"incrementFromCheckpoint\(\) = 12", r"(?s)= 12(.*)  999", r"= 11\1  0"),
    ],
}


def _applied(differences, account):
    steps = re.split(r"(?m)^(?=\S)", account)
    for edits in differences.values():
        for edit in edits:
            steps = [edit(step) for step in steps]
    return _renumbered("".join(steps), "marker")


def comparable(account):
    return _applied(IGNORED, account)


def expected_of_tracecup(nvidias_account):
    return comparable(_applied(CORRECTED, nvidias_account))
