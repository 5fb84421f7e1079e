"""A real scheduler, and workers that each have a home, a workspace and a made-up login of their own."""

import json
import os
import shutil
from pathlib import Path

import yaml

from ops.rehearsal.model import PASSED
from tests.world import alive, kill


class Cluster:
    def __init__(self, world, folder, **dials):
        self.world, self.folder = world, folder
        self.certificates = Path(world.json("worker", "certs")["folder"])
        self.port = 0
        self.start_scheduler()
        world.charter(workers=self.address, **{"parallel": 8} | dials)

    def start_scheduler(self):
        self.scheduler = self.world.start(
            "worker", "scheduler", "--host", "127.0.0.1", "--port", self.port, "--json"
        )
        self.address = json.loads(first_line(self.scheduler))["address"]
        self.port = int(self.address.rpartition(":")[2])

    def close(self):
        kill(running := alive(self.world.started))
        for process in running:
            process.wait(30)

    def machine(self, name, **dials):
        """The variables of a machine of that name."""
        home, state = self.folder / name, Path(os.environ.get("NIGHT_STATE", "/nowhere"))
        if not home.exists():
            shutil.copytree(self.certificates, home / ".config/night/workers")
            (home / "state").mkdir()
            if (state / "proved").exists():  # the tests share one proof of the fence
                (home / "state/proved").symlink_to((state / "proved").resolve())
            (home / "night/pm").mkdir(parents=True)
            own = {"billing": self.world.dials["billing"], "pass_env": list(PASSED)} | dials
            (home / "night/pm/CHARTER.md").write_text(f"---\n{yaml.safe_dump(own)}---\n")
        login = self.world.model.environment(home / "logins", self.world.dials["billing"])
        login |= {"ANTHROPIC_API_KEY": f"key-of-{name}"} if "ANTHROPIC_API_KEY" in login else {}
        return login | {
            "HOME": str(home),
            "NIGHT_HOME": str(home / "night"),
            "NIGHT_STATE": str(home / "state"),
        }

    def start_worker(self, name, slots=1, **dials):
        flags = ("--scheduler", self.address, "--name", name, "--slots", slots, "--json")
        return self.world.start("worker", *flags, **self.machine(name, **dials))

    def join(self, *names, slots=1, **dials):
        workers = [self.start_worker(name, slots, **dials) for name in names]
        for worker in workers:
            assert first_line(worker), worker.communicate()
        return workers


def first_line(process):
    return process.first_line() if hasattr(process, "first_line") else process.stdout.readline()
