"""Describes CUDA's traceable functions from the toolkit's headers.

Only names are read here. The generated code takes every type from the headers' own structs, so
the compiler checks the result.
"""

import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

PARAMS_HEADERS = (
    "generated_cuda_meta.h",
    "generated_cudaGL_meta.h",
    "generated_cudaVDPAU_meta.h",
    "generated_cuda_runtime_api_meta.h",
    "generated_cuda_gl_interop_meta.h",
    "generated_cuda_vdpau_interop_meta.h",
    "generated_cudart_removed_meta.h",
)
# These declare the public functions that have a callback id but no `_params` struct.
PROTOTYPE_HEADERS = (
    "cuda.h",
    "cudaEGL.h",
    "cudaGL.h",
    "cudaProfiler.h",
    "cuda_runtime_api.h",
    "cuda_egl_interop.h",
    "cuda_profiler_api.h",
)
TYPEDEF_HEADERS = (
    "cudaTypedefs.h",
    "cudaEGLTypedefs.h",
    "cudaGLTypedefs.h",
    "cudaProfilerTypedefs.h",
    "cudaVDPAUTypedefs.h",
)
OLDER_RUNTIME = Path(__file__).parents[2] / "compat/older_runtime.txt"
# These submit work, and CUPTI has no callback id for them. They get ids past its last.
UNNUMBERED = ("cuFabricCpyBatchAsync", "cuFabricCpyBatchAsync_ptsz")
UNUSUAL_RESULTS = {
    "cudaGetErrorString": "const char*",
    "cudaGetErrorName": "const char*",
    "cudaCreateChannelDesc": "cudaChannelFormatDesc",
}
PER_THREAD_SUFFIX = re.compile(r"_pt(sz|ds)")


@dataclass
class Function:
    domain: str  # DRIVER or RUNTIME
    callback_id: int
    callback_name: str  # cudaMalloc_v3020
    name: str  # cudaMalloc
    declarations: list[str]  # ["void **devPtr", "size_t size"]
    has_params_struct: bool
    # The CUDA version that introduced this variant, or 0 if the headers do not say.
    version: int = 0
    # False for a variant that a newer one has replaced, once the headers no longer describe it.
    is_described: bool = True

    @property
    def members(self) -> list[str]:
        return [re.split(r"\W+", declaration)[-1] for declaration in self.declarations]

    @property
    def result(self) -> str:
        usual = "CUresult" if self.domain == "DRIVER" else "cudaError_t"
        return UNUSUAL_RESULTS.get(self.name, usual)

    @property
    def is_per_thread(self) -> bool:
        return PER_THREAD_SUFFIX.search(self.name) is not None

    @property
    def family(self) -> str:
        """The name that cuGetProcAddress takes."""
        return re.sub(r"(_v\d)?(_pt(sz|ds))?$", "", self.name)

    @property
    def stream_member(self) -> str | None:
        streams = (text.split()[-1] for text in self.declarations if self._is_stream(text))
        return next(streams, None)

    @staticmethod
    def _is_stream(declaration: str) -> bool:
        return re.fullmatch(r"CUstream \w+", declaration) is not None


class Toolkit:
    def __init__(self, include_dirs: list[Path]) -> None:
        self._include_dirs = include_dirs

    def present(self, headers: tuple[str, ...]) -> list[str]:
        return [header for header in headers if self._find(header)]

    def enumerators(self, header: str, prefix: str) -> dict[str, int]:
        """Each `<prefix>NAME = number` of a header, without the closing sentinels."""
        pairs = re.findall(rf"\b{prefix}(\w+)\s*=\s*(\d+)\b", self._code((header,)))
        return {name: int(value) for name, value in pairs if name != "SIZE"}

    def callback_ids(self, domain: str) -> dict[str, int]:
        return self.enumerators(f"cupti_{domain.lower()}_cbid.h", f"CUPTI_{domain}_TRACE_CBID_")

    def newest_activity_layouts(self) -> dict[str, str]:
        """For example {"Kernel": "CUpti_ActivityKernel10"}."""
        pattern = r"\}\s*(CUpti_Activity([A-Za-z]+)(\d*))\s*;"
        found = re.findall(pattern, self._code(("cupti_activity.h",)))
        return {name: layout for layout, name, _ in sorted(found, key=lambda f: int(f[2] or 0))}

    def functions(self, domain: str) -> list[Function]:
        structs = self._params_structs()
        prototypes = self._prototypes()
        functions = []
        rows = re.findall(r"(?m)^(\w+):(.*)", OLDER_RUNTIME.read_text())
        older = {name: _split(text, ",") for name, text in rows}
        ids = self.callback_ids(domain)
        for name in UNNUMBERED if domain == "DRIVER" else ():
            if name not in ids and (plain := prototypes.get(PER_THREAD_SUFFIX.sub("", name))):
                ids[name], prototypes[name] = max(ids.values()) + 1, plain
        for callback_name, callback_id in ids.items():
            name, _, version = re.sub(r"_v(\d{4,})$", r"@\1", callback_name).partition("@")
            own = structs.get(callback_name, older.get(PER_THREAD_SUFFIX.sub("", callback_name)))
            declarations = prototypes.get(name, []) if own is None else own
            has_struct = callback_name in structs
            function = Function(domain, callback_id, callback_name, name, declarations, has_struct)
            function.version, function.is_described = int(version or 0), own is not None
            functions.append(function)
        # A prototype is that of the newest variant.
        newest = {each.name: each for each in sorted(functions, key=lambda each: each.version)}
        for each in newest.values():
            each.is_described |= each.name in prototypes
        names = {each.name for each in functions if each.is_described}
        # WGL is Windows only.
        functions = [each for each in functions if each.name in names and "WGL" not in each.name]
        if domain == "DRIVER":
            self._date_driver_variants(functions)
        return functions

    def _date_driver_variants(self, functions: list[Function]) -> None:
        versions: dict[tuple[str, bool], set[int]] = defaultdict(set)
        pattern = r"\*PFN_(cu[A-Za-z0-9]+)_v(\d+)(_pt..)?\)"
        for family, version, suffix in re.findall(pattern, self._code(TYPEDEF_HEADERS)):
            versions[family, bool(suffix)].add(int(version))
        # Pair newest with newest: it is the oldest variants that lose their typedef.
        for function in sorted(functions, key=lambda each: each.callback_id, reverse=True):
            if remaining := versions[function.family, function.is_per_thread]:
                function.version = max(remaining)
                remaining.remove(function.version)

    def _params_structs(self) -> dict[str, list[str]]:
        pattern = r"typedef struct \w+\s*\{([^}]*)\}\s*(\w+)_params;"
        found = re.findall(pattern, self._code(PARAMS_HEADERS))
        return {name: _split(body, ";") for body, name in found}

    def _prototypes(self) -> dict[str, list[str]]:
        pattern = r"\b(?:CUDAAPI|CUDARTAPI)\s+(cu\w+)\s*\(([^()]*)\)\s*;"
        found = re.findall(pattern, self._code(PROTOTYPE_HEADERS))
        return {name: _split(arguments, ",") for name, arguments in found}

    def _find(self, header: str) -> Path | None:
        paths = (folder / header for folder in self._include_dirs)
        return next((path for path in paths if path.exists()), None)

    def _code(self, headers: tuple[str, ...]) -> str:
        paths = filter(None, map(self._find, headers))
        text = "\n".join(path.read_text(encoding="utf-8", errors="replace") for path in paths)
        return re.sub(r"/\*.*?\*/|//[^\n]*", "", text, flags=re.DOTALL)


def _split(text: str, separator: str) -> list[str]:
    text = re.sub(r"\b__dv\b(\([^)]*\))?", "", text)
    parts = (" ".join(part.split()) for part in text.split(separator))
    return [part for part in parts if part not in ("", "void")]
