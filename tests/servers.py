"""Installs the forges that the tests talk to into .tools, at pinned versions. `tests/run` runs this."""

import asyncio
import os
import shutil
import subprocess
from pathlib import Path

FOLDER = Path(__file__).resolve().parent.parent / ".tools/forges"
# The emulator needs a newer Node than most systems have.
FROM_CONDA_FORGE = ("gitea=1.25.5", "gh=2.102", "nodejs=24")
FROM_NPM = ("emulate@0.12.2", "@octokit/openapi@24.0.0", "@octokit/graphql-schema@16.0.0")


async def from_conda_forge():
    import rattler

    records = await rattler.solve(
        ["conda-forge"], FROM_CONDA_FORGE, virtual_packages=rattler.VirtualPackage.detect()
    )
    await rattler.install(records, FOLDER, show_progress=False)


def install():
    stamp, wanted = FOLDER / "made-from", " ".join((str(FOLDER), *FROM_CONDA_FORGE, *FROM_NPM))
    if stamp.exists() and stamp.read_text() == wanted:
        return
    shutil.rmtree(FOLDER, ignore_errors=True)
    asyncio.run(from_conda_forge())
    quietly = ("--silent", "--no-audit", "--no-fund", "--ignore-scripts")
    subprocess.run(
        ["npm", "install", "--prefix", FOLDER / "npm", *quietly, *FROM_NPM],
        env=os.environ | {"PATH": f"{FOLDER / 'bin'}{os.pathsep}{os.environ['PATH']}"},
        check=True,
    )
    stamp.write_text(wanted)


if __name__ == "__main__":
    install()
