"""`graph plan`, start to exit: a usual plan against its imports, and very large ones against the usual."""

import random
import sys
from pathlib import Path

from tests.bench.measure import Figure, command, medians


def layered(size):
    """Sections of ten items, each needing up to three of the forty before it. The first few are done."""
    chance = random.Random(size)
    names = [f"{index // 10 + 1}.{index % 10 + 1}" for index in range(size)]
    lines = []
    for index, name in enumerate(names):
        if index % 10 == 0:
            lines.append(f"\n## Part {index // 10 + 1}\n")
        earlier = names[max(0, index - 40) : index]
        needs = ", ".join(chance.sample(earlier, min(len(earlier), chance.randint(0, 3))))
        clause = f"(needs: {needs}) " if needs else ""
        lines.append(f"- [{'x' if index < 3 else ' '}] {name} {clause}Move `table_{index}` to the new schema")
    return "\n".join(lines)


def chain(size):
    links = (f"- [ ] T{index} (needs: T{index - 1}) Move the next table" for index in range(2, size + 1))
    return "\n".join(["- [ ] T1 Move the first table", *links])


def figures(scratch):
    # Bytecode is cached on both sides, as after an install, whatever the caller's environment says.
    env = {"PYTHONPYCACHEPREFIX": str(scratch / "bytecode")}
    runs = []
    for name, text in {"usual": layered(43), "large": layered(10_000), "deep": chain(10_000)}.items():
        (scratch / name).write_text(text)
        runs.append(command(Path(sys.executable).with_name("graph"), "plan", scratch / name, env=env))
    imports = command(sys.executable, "-c", "import click, markdown_it, networkx", env=env)
    runs[0]()
    bare, usual, large, deep = medians(imports, *runs, rounds=7)
    return [
        Figure("graph plan on 43 items, to importing its libraries", usual, bare, 1.3),
        Figure("graph plan on 10,000 items, to 43", large, usual, 6),
        Figure("graph plan on a chain 10,000 deep, to 43 items", deep, usual, 6),
    ]
