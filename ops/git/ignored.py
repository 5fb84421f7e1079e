"""Telling a source file that an ignore rule caught by accident from what the rule was written for."""

import re
from collections import Counter
from collections.abc import Collection
from pathlib import PurePosixPath

_SOURCE = """
    .py .pyi .js .jsx .mjs .cjs .ts .tsx .mts .vue .svelte .go .rs .rb .java .kt .scala .swift .cs .php .c
    .h .cc .cpp .hpp .ex .exs .dart .lua .sh .sql .css .scss .less .astro .m .mm .hs .ml .clj .erl .zig .jl
    .r .R .pl .proto .graphql .tf
""".split()  # noqa: SIM905
_OUTPUT = """
    build _build dist out target bin obj coverage htmlcov site public vendor venv env tmp temp scratch
    gen
""".split()  # noqa: SIM905
_PROJECTS = "package.json pyproject.toml setup.py Cargo.toml go.mod pom.xml CMakeLists.txt Makefile".split()  # noqa: SIM905
_COMPILED = (".js", ".mjs", ".cjs", ".d.ts", ".css", ".c", ".cpp")
_COMPILED_FROM = (".ts", ".tsx", ".mts", ".jsx", ".scss", ".pyx")
_GENERATED = re.compile(r"generated|_pb2|\.(pb|gen|min)\.|(^|/)_version\.py$|-env\.d\.ts$")
_MOST_WRITTEN = 20  # files in one folder; more were made by a tool


def look_written(ignored: Collection[str], kept: Collection[str]) -> list[str]:
    """Those of the new `ignored` files that look like somebody's source. `kept` has the tree's files."""
    files = set(map(PurePosixPath, kept))
    folders = {folder for file in files for folder in file.parents}
    projects = {file.parent for file in files if file.name in _PROJECTS} | {PurePosixPath()}
    originals = {file.stem for file in files if file.suffix in _COMPILED_FROM}

    def top(file: PurePosixPath) -> PurePosixPath:
        """The outermost folder that holds nothing of the tree."""
        return next((folder for folder in reversed(file.parents) if folder not in folders), file.parent)

    def is_output(file: PurePosixPath) -> bool:
        if any(part.startswith(".") for part in file.parts) or _GENERATED.search(str(file)):
            return True
        if any(folder.name in _OUTPUT and folder.parent in projects for folder in file.parents):
            return True
        return any(file.name.endswith(end) and file.name.removesuffix(end) in originals for end in _COMPILED)

    new = list(map(PurePosixPath, ignored))
    crowd = Counter(map(top, new))
    plausible = [file for file in new if crowd[top(file)] <= _MOST_WRITTEN and not is_output(file)]
    # A new folder that holds source was written as a whole, with its data files.
    written = {top(file) for file in plausible if file.suffix in _SOURCE} - folders
    return sorted(str(file) for file in plausible if file.suffix in _SOURCE or top(file) in written)
