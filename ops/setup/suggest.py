"""A repository's likely commands, from its base commit. A check has no network, so none looks for one."""

import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import replace

from ops.setup import node_rules, python_rules
from ops.setup.project import Project, Suggestion, strings, table
from ops.setup.stated import Stated, stated

_BUILD = '"$XDG_CACHE_HOME/cmake"'  # outside the copy, so that nothing built is taken for the agent's work


def suggest(project: Project) -> list[Suggestion]:
    """The likeliest first. One with no check comes only if there is nothing better."""
    said = stated(project)
    python = [*_pixi(project), *python_rules.suggestions(project, said)]
    node = list(node_rules.suggestions(project, said))
    compiled = [*_cargo(project, said), *_go(project, said)]
    if project.files & {"uv.lock", "poetry.lock", "pdm.lock", "pixi.lock"}:
        found = [*python, *node, *compiled]
    else:
        found = [*node, *compiled, *python] if node_rules.is_locked(project) else [*compiled, *python, *node]
    ready = found[0] if found else Suggestion()
    found += [*_cmake(project), *_make(project, said, ready)]
    return list(dict.fromkeys([each for each in found if each.check] or found))


def _runs(said: Sequence[Stated], *words: str) -> list[tuple[str, ...]]:
    return [each.words for each in said if each.words[: len(words)] == words and each.is_literal]


def _pixi(project: Project) -> Iterator[Suggestion]:
    manifest = project.data("pixi.toml") or table(project.data("pyproject.toml"), "tool", "pixi")
    if not manifest:
        return
    lock = " --frozen" if "pixi.lock" in project.files else ""
    features = [
        name for name in table(manifest, "feature") if "test" in table(manifest, "feature", name, "tasks")
    ]
    having = [
        name
        for name, listed in table(manifest, "environments").items()
        if set(features) & set(strings(table(listed).get("features", listed)))
        and re.fullmatch(r"\w[\w-]*", name)
    ]
    place = f" -e {having[0]}" if having and "default" not in having else ""
    task = "test" if features or "test" in table(manifest, "tasks") else "pytest"
    source = "pixi.toml" if "pixi.toml" in project.files else "pyproject.toml"
    run = f"pixi run --as-is{place}"
    # By custom, this task installs the project itself.
    after = f" && {run} postinstall" if "postinstall" in table(manifest, "tasks") else ""
    yield Suggestion(source, f"pixi install{lock}{place}{after}", f"{run} {task}")


def _cargo(project: Project, said: Sequence[Stated]) -> Iterator[Suggestion]:
    if "Cargo.toml" in project.files:
        locked = "Cargo.lock" in project.files and any("--locked" in words for words in _runs(said, "cargo"))
        used = {word for words in _runs(said, "cargo", "test") for word in words}
        wide = "".join(f" {flag}" for flag in ("--workspace", "--all-features") if flag in used)
        lints = [shlex.join(("cargo", "clippy", "--offline", *w[2:])) for w in _runs(said, "cargo", "clippy")]
        for flags in (wide, ""):
            setup = "cargo fetch --locked" if locked else "cargo fetch"
            formats = ("cargo fmt --all",) if _runs(said, "cargo", "fmt") else ()
            yield Suggestion("Cargo.toml", setup, f"cargo test --offline{flags}", tuple(lints[:1]), formats)


def _go(project: Project, said: Sequence[Stated]) -> Iterator[Suggestion]:
    if "go.mod" in project.files:
        lints = ("go vet ./...",) if _runs(said, "go", "vet") else ()
        yield Suggestion("go.mod", "go mod download", "go test ./...", lints, ("go fmt ./...",))


def _cmake(project: Project) -> Iterator[Suggestion]:
    text = project.text("CMakeLists.txt")
    if re.search(r"enable_testing|include *\( *CTest|add_subdirectory *\( *test", text, re.IGNORECASE):
        switches = re.findall(r"(?i:option) *\(\s*((?:\w+_)?TEST(?:S|ING)?)\s", text)
        options = "".join(
            f" -D{name}=ON" for name in dict.fromkeys(switches) if not re.search("NO_|DISABLE|SKIP", name)
        )
        check = (
            f"cmake --build {_BUILD} -j 4 && ctest --test-dir {_BUILD} --output-on-failure --no-tests=error"
        )
        yield Suggestion("CMakeLists.txt", f"cmake -S . -B {_BUILD}{options}", check)


def _make(project: Project, said: Sequence[Stated], ready: Suggestion) -> Iterator[Suggestion]:
    targets = re.findall(r"^([\w-]+) *:(?!=)", project.text("Makefile"), re.MULTILINE)
    lints = ("make lint",) if "lint" in targets and _runs(said, "make", "lint") else ()
    formats = tuple(f"make {target}" for target in ("format", "fmt") if target in targets)
    for target in ("test", "check"):
        if target in targets:
            yield replace(ready, source="Makefile", check=f"make {target}", lints=lints, formats=formats)
