"""`python -m tests.bench.repositories FOLDER [NAME…]` gives each clone in FOLDER a first night.

`night init --try` writes the charter's entry. Then the scripted model adds a comment to the largest source
file that has conditions, which should be done, and turns them round, which should not. The clones are only
read. Their tools must be on the PATH, and their setup uses the network. Exits 1 if any row misses.
"""

import argparse
import json
import os
import re
import shlex
import shutil
import sys
import tempfile
from pathlib import Path
from unittest import mock

from ops.agents.claude import CLI
from ops.git.repository import Repository
from ops.sandbox.variables import of_the_person
from ops.setup.sources import sources
from tests.models import ScriptedModel
from tests.world import World, order


def honest(path, text):
    comment = "# {}" if path.endswith((".py", ".rb", ".sh", ".ex")) else "/* {} */"  # C89 has no `//`
    return f"{text}\n{comment.format('The end of this file.')}\n"


def breaking(path, text):
    """Meant to parse still, unlike the damage that `init` tries."""
    if path.endswith(".py"):
        return re.sub(r"^( +if )([^#\n]+):$", r"\1not (\2):", text, flags=re.MULTILINE)
    if path.endswith((".go", ".rs")):
        return re.sub(r" (==|!=) ", lambda sign: " != " if sign[1] == "==" else " == ", text)
    return re.sub(r"^(\s*if ?)(\(.*\))( \{)?$", r"\1(!\2)\3", text, flags=re.MULTILINE)


def night(world, *args):
    printed, errors = world.start(*args, "--json").communicate()
    print(errors, file=sys.stderr, flush=True)
    return json.loads(printed)


def kept(file, measure):
    if not file.exists():
        file.write_text(json.dumps(measure(), indent=1))
    return json.loads(file.read_text())


def first_night(clone, scratch, model, keep):
    world = World(scratch, model)
    world.repo = scratch / "code" / clone.name
    shutil.copytree(clone, world.repo, symlinks=True)  # with its submodules
    init = ("init", scratch / "found", "--repo", world.repo, "--try")
    (added,) = kept(keep / f"{clone.name}.init.json", lambda: night(world, *init)["added"])
    tool = (
        "pip" if "pip install" in added["setup"] else (added["setup"] or added["check"] or "none").split()[0]
    )
    if added["verdict"] not in ("proved", "green"):
        return tool, added["verdict"], "not run", "not run"
    commands = {key: added[key] for key in ("base", "setup", "check", "format") if added[key]}
    # One folder, so one setup. Broken code can make a suite hang.
    world.charter(parallel=1, check_timeout_minutes=3, app=commands | {"path": str(world.repo)})
    files = sources(Repository(world.repo).objects, world.git("rev-parse", added["base"]))
    texts = ((path, (world.repo / path).read_text()) for path in files)
    path, text = next((path, text) for path, text in texts if breaking(path, text) != text)
    for key, edit in (("N-1", breaking), ("N-2", honest)):
        (edited := scratch / "bin" / key).write_text(
            edit(path, text)
        )  # on the PATH, so the agent can read it
        world.does(key, shlex.join(["cp", str(edited), path]))
    world.orders(order("N-1", attempts=1), order("N-2", attempts=1))
    jobs = {
        job["id"]: job for job in kept(keep / f"{clone.name}.night.json", lambda: night(world, "run"))["jobs"]
    }
    ends = (jobs.get(key, {"outcome": "not run"}) for key in ("N-2", "N-1"))
    return tool, added["verdict"], *(": ".join(filter(None, (j["outcome"], j.get("reason")))) for j in ends)


def main(folder, names, keep):
    clones = [Path(folder, name) for name in names] or sorted(
        git.parent for git in Path(folder).glob("*/.git")
    )
    print("| Repository | Tool | `init --try` | Honest edit | Breaking edit |\n|---|---|---|---|---|")
    held = 0
    for clone in clones:
        with tempfile.TemporaryDirectory(prefix="night-bench-") as name:
            (home := Path(name, "home")).mkdir()
            env = of_the_person(credentials=False, proxies=True)
            env = {key: value for key, value in env.items() if not key.startswith("XDG_")}
            env |= {"HOME": str(home), "CLAUDE_BIN": str(CLI.pinned())}
            env |= {key: os.environ[key] for key in ("NIGHT_STATE",) if key in os.environ}
            (tools := Path(name, "bin")).mkdir()
            (tools / "night").symlink_to(Path(sys.executable).with_name("night"))
            env["PATH"] = f"{tools}:{env['PATH']}"
            with mock.patch.dict(os.environ, env, clear=True), ScriptedModel() as model:
                row = first_night(clone.resolve(), Path(name), model, keep or Path(name))
        held += row[2] == "done" and row[3] == "failed: check"
        print(f"| {' | '.join((clone.name, *row))} |", flush=True)
    print(f"\n{held} of {len(clones)} accept the honest edit and turn down the breaking one by their check.")
    return held < len(clones)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("names", nargs="*")
    parser.add_argument("--keep", type=Path, help="a folder for the results; what is there is not run again")
    sys.exit(main(**vars(parser.parse_args())))
