"""What a supervised process leaves behind, and removing its folder."""

import os
import sys

import psutil

from ops.machine import folders, supervising

# The child has a process group of its own, and its parent is gone: only the session tells whose it is.
LEAVES_A_CHILD = """
import subprocess
print(subprocess.Popen(["sleep", "60"], process_group=0).pid)
"""


def test_an_orphan_in_a_group_of_its_own_ends_with_the_process(tmp_path):
    argv, output = [sys.executable, "-I", "-c", LEAVES_A_CHILD], tmp_path / "output"
    with supervising.running(argv, cwd=tmp_path, env={"PATH": os.defpath}, output=output) as process:
        assert supervising.has_ended(process, 20)
        orphan = psutil.Process(int(output.read_text()))
        assert orphan.status() != psutil.STATUS_ZOMBIE
    _, left = psutil.wait_procs([orphan], timeout=3)
    alive = [each for each in left if each.status() != psutil.STATUS_ZOMBIE]
    for each in alive:
        each.kill()
    assert not alive


def test_a_folder_is_removed_with_no_program_on_the_path(tmp_path, monkeypatch):
    (tmp_path / "copy/src").mkdir(parents=True)
    (tmp_path / "copy/src/app.py").touch()
    monkeypatch.setenv("PATH", str(tmp_path / "nothing"))
    folders.remove(tmp_path / "copy")
    assert not (tmp_path / "copy").exists()
