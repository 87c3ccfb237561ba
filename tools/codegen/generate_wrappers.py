"""Writes a forwarding wrapper for each CUDA function, and the name tables."""

import argparse
from pathlib import Path

from cuda_headers import (
    PARAMS_HEADERS,
    PER_THREAD_SUFFIX,
    PROTOTYPE_HEADERS,
    UNNUMBERED,
    Function,
    Toolkit,
)

BANNER = "// Generated from the toolkit's headers by tools/codegen. Do not edit."


def params_struct(function: Function) -> str:
    members = "".join(f"{declaration}; " for declaration in function.declarations)
    return f"struct {function.callback_name}_params {{ {members}}};"


def wrapper(function: Function) -> list[str]:
    name = function.callback_name
    params = f"{name}_params"
    members = function.members
    types = [f"decltype({params}::{member})" for member in members]
    signature = "".join(f", {kind} {member}" for kind, member in zip(types, members, strict=True))
    pointer = f"reinterpret_cast<{function.result} (*)({', '.join(types)})>"
    lines = []
    if not function.has_params_struct:
        lines.append(params_struct(function))
    if function.domain == "DRIVER":
        unpacked = ", ".join(f"p_->{member}" for member in members)
        lines += [
            f"void invoke_{name}(void* original_, const void* params_, void* result_) {{",
            f"  [[maybe_unused]] const auto* p_ = static_cast<const {params}*>(params_);",
            f"  *static_cast<CUresult*>(result_) = {pointer}(original_)({unpacked});",
            "}",
        ]
    forward = f"{pointer}(original_)({', '.join(members)})"
    shortcut = f"  if (void* original_ = ApiCall::shortcut(tag_)) return {forward};"
    return [
        *lines,
        f"{function.result} wrap_{name}(patch::Tag tag_{signature}) {{",
        *([shortcut] if function.domain == "DRIVER" else []),
        f"  [[maybe_unused]] const {params} params_{{{', '.join(members)}}};",
        f"  {function.result} result_{{}};",
        f"  ApiCall call_(tag_, {'&params_' if members else 'nullptr'}, &result_);",
        f"  if (call_.enter()) result_ = {pointer}(call_.original())({', '.join(members)});",
        "  call_.leave();",
        "  return result_;",
        "}",
    ]


def plain_variant(function: Function, by_name: dict[str, Function]) -> Function:
    """The variant for the legacy default stream, whose meaning a per-thread variant shares."""
    return by_name.get(PER_THREAD_SUFFIX.sub("", function.callback_name), function)


def table_row(function: Function, plain: Function) -> str:
    name = function.callback_name
    stream = function.stream_member
    cells = [
        f"CUPTI_CB_DOMAIN_{function.domain}_API",
        str(function.callback_id),
        str(plain.callback_id),
        f'"{function.name}"',
        f'"{function.family}"',
        str(function.version),
        str(function.is_per_thread).lower(),
        str(function.result in ("CUresult", "cudaError_t")).lower(),
        f"offsetof({name}_params, {stream})" if stream else "ApiFunction::kNoStream",
        f"reinterpret_cast<void*>(&wrap_{name})" if function.is_described else "nullptr",
        f"&invoke_{name}" if function.domain == "DRIVER" else "nullptr",
    ]
    return f"    {{{', '.join(cells)}}},"


def wrappers(toolkit: Toolkit, functions: list[Function], accessor: str) -> str:
    by_name = {function.callback_name: function for function in functions}
    # On Arm, CUDA's headers leave it to the program to include OpenGL's.
    lines = [BANNER, "#include <cupti.h>", "#include <GL/gl.h>"]
    lines += [f"#include <{name}>" for name in toolkit.present(PROTOTYPE_HEADERS)]
    # cupti.h has the first two already, and none of them has an include guard.
    included = ("generated_cuda_meta.h", "generated_cuda_runtime_api_meta.h")
    lines += [f"#include <{n}>" for n in toolkit.present(PARAMS_HEADERS) if n not in included]
    lines += ['#include "dispatch/api_call.h"', "namespace tracecup::dispatch {"]
    lines.append("namespace {")
    for function in functions:
        lines += wrapper(function) if function.is_described else []
    lines += ["}  // namespace", f"std::span<const ApiFunction> {accessor}() {{"]
    lines.append("  static const ApiFunction kFunctions[] = {")
    lines += [table_row(function, plain_variant(function, by_name)) for function in functions]
    lines += ["  };", "  return kFunctions;", "}", "}  // namespace tracecup::dispatch"]
    return "\n".join(lines) + "\n"


def params_ids(functions: list[Function]) -> str:
    count = max(f.callback_id for f in functions) + 1
    unnumbered = [f for f in functions if f.name in UNNUMBERED and not f.has_params_struct]
    declared = [
        f for f in functions if f.has_params_struct and "GL" not in f.name and "VDPAU" not in f.name
    ]
    lines = [BANNER, f"inline constexpr uint32_t kDriverIdCount = {count};"]
    lines += map(params_struct, unnumbered)
    lines += [
        f"template <> inline constexpr uint32_t kDriverId<{f.callback_name}_params> = "
        f"{f.callback_id};"
        for f in declared + unnumbered
    ]
    return "\n".join(lines) + "\n"


def names_by_id(ids: dict[str, int]) -> str:
    names = {value: f'"{name}"' for name, value in ids.items()}
    rows = (f"{names.get(value, 'nullptr')}," for value in range(max(names) + 1))
    return "\n".join([BANNER, *rows]) + "\n"


def result_names(toolkit: Toolkit) -> str:
    names = toolkit.enumerators("cupti_result.h", "CUPTI_")
    return "\n".join([BANNER, *(f'{{CUPTI_{name}, "CUPTI_{name}"}},' for name in names)]) + "\n"


def activity_layouts(toolkit: Toolkit) -> str:
    layouts = toolkit.newest_activity_layouts()
    aliases = (f"using {name} = {layout};" for name, layout in layouts.items())
    return "\n".join([BANNER, "namespace tracecup::records::newest {", *aliases, "}"]) + "\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--include-dirs", type=Path, nargs="+", required=True)
    parser.add_argument("--output-dir", type=Path, required=True)
    arguments = parser.parse_args()

    toolkit = Toolkit(arguments.include_dirs)
    driver = toolkit.functions("DRIVER")
    files = {
        "driver_wrappers.cpp": wrappers(toolkit, driver, "driverFunctions"),
        "runtime_wrappers.cpp": wrappers(toolkit, toolkit.functions("RUNTIME"), "runtimeFunctions"),
        "driver_ids.inc": params_ids(driver),
        "driver_names.inc": names_by_id(toolkit.callback_ids("DRIVER")),
        "runtime_names.inc": names_by_id(toolkit.callback_ids("RUNTIME")),
        "activity_layouts.inc": activity_layouts(toolkit),
        "result_names.inc": result_names(toolkit),
    }
    arguments.output_dir.mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        path = arguments.output_dir / name
        # An unchanged file keeps its date, so that what includes it is not rebuilt.
        if not path.exists() or path.read_text() != text:
            path.write_text(text)


if __name__ == "__main__":
    main()
