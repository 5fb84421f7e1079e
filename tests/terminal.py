"""The pinned Claude Code on a real terminal: a tmux server on a socket of its own, and the scripted model.

In a test that is marked `slow` and takes the `world` and `tmux` fixtures:

    world.model.converse("Fix it", Turn(run="touch fixed"), Turn("All done."))
    claude = tmux.claude()
    claude.type("Fix it")
    claude.shows("All done.")
"""

import contextlib
import json
import os
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import psutil

from ops.day import conversations, plugin
from tests.world import wait_for

QUIET = {
    "TERM": "tmux-256color",
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    "CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL": "1",
    "CLAUDE_CODE_ENABLE_PROMPT_SUGGESTION": "false",  # that request would use up a scripted turn
}
_ONLY = 'exec env -i TMUX="$TMUX" TMUX_PANE="$TMUX_PANE" "$@"'


def past_the_dialogs(config_dir, *trusted, key=""):
    """Make a config directory that starts at the prompt in the `trusted` folders."""
    state = {
        "hasCompletedOnboarding": True,
        "projects": {str(Path(folder).resolve()): {"hasTrustDialogAccepted": True} for folder in trusted},
        "customApiKeyResponses": {"approved": [key[-20:]], "rejected": []},
    }
    Path(config_dir).mkdir(parents=True, exist_ok=True)
    Path(config_dir, ".claude.json").write_text(json.dumps(state))


class Tmux:
    def __init__(self, world):
        self.world = world
        self.folder = Path(tempfile.mkdtemp(prefix="tmux-"))  # a socket's path must be short
        self.terminals = []
        (self.folder / "conf").write_text("set -g remain-on-exit on\nset -g status off\n")

    def __call__(self, *args, stdin=None):
        argv = ["tmux", "-u", "-S", self.folder / "socket", "-f", self.folder / "conf", *map(str, args)]
        done = subprocess.run(argv, input=stdin, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def start(self, *argv, cwd=None, columns=160, **env):
        """Any command, with the world's variables and `env`. None takes a variable away."""
        env = os.environ | self.world.env | QUIET | env
        variables = [f"{name}={value}" for name, value in env.items() if value is not None]
        name = f"t{len(self.terminals)}"
        size, folder = ("-x", columns, "-y", 60), cwd or self.world.repo
        self("new-session", "-d", "-s", name, *size, "-c", folder, "sh", "-c", _ONLY, "-", *variables, *argv)
        self.terminals.append(Terminal(self, name))
        return self.terminals[-1]

    def claude(self, *args, cwd=None, **env):
        """Claude Code with the plugin, at its prompt, allowed to run commands and to edit."""
        config = (self.world.env | env)["CLAUDE_CONFIG_DIR"]
        if not Path(config, ".claude.json").exists():
            past_the_dialogs(config, cwd or self.world.repo, key=self.world.env.get("ANTHROPIC_API_KEY", ""))
        allowed = ("--allowedTools=Bash,Edit,Write,Read", "--permission-mode=default")
        argv = (os.environ["CLAUDE_BIN"], "--plugin-dir", plugin.folder(), *allowed, *args)
        terminal = self.start(*argv, cwd=cwd, **env)
        terminal.waits_until(lambda: terminal.conversation and terminal.conversation.source)
        terminal.shows("❯")
        return terminal

    def close(self):
        started = [process for terminal in self.terminals for process in terminal.processes()]
        for process in started:
            with contextlib.suppress(psutil.Error):
                process.kill()
        if self.terminals:
            self("kill-server")
        shutil.rmtree(self.folder)


class Terminal:
    def __init__(self, tmux, name):
        self.tmux, self.name = tmux, name
        self.process = psutil.Process(int(self.fact("pane_pid")))

    def fact(self, name):
        """One of tmux's formats, such as `pane_pid` or `alternate_on`."""
        return self.tmux("display-message", "-p", "-t", self.name, f"#{{{name}}}").strip()

    def processes(self):
        try:
            return [self.process, *self.process.children(recursive=True)]
        except psutil.Error:
            return []

    @property
    def conversation(self):
        """The record of the live conversation on this terminal, if there is one."""
        pids = [process.pid for process in self.processes()]
        return next((each for each in conversations.live() if each.pid in pids), None)

    def screen(self):
        return self.tmux("capture-pane", "-p", "-J", "-S", "-200", "-t", self.name)

    def press(self, *keys):
        self.tmux("send-keys", "-t", self.name, *keys)

    def type(self, text):
        """Paste `text` and submit it. An Enter that comes too soon would be taken for part of the paste."""
        before = self.screen()
        self.tmux("load-buffer", "-", stdin=text)
        self.tmux("paste-buffer", "-p", "-d", "-t", self.name)
        self.waits_until(lambda: self.screen() != before)
        time.sleep(0.4)
        self.press("Enter")

    def shows(self, text):
        """Wait for `text`, wherever its lines were broken."""
        self.waits_until(lambda: " ".join(text.split()) in " ".join(self.screen().split()))

    def waits_until(self, condition, seconds=60):
        try:
            return wait_for(lambda: condition() or time.sleep(0.1), seconds)
        except AssertionError:
            raise AssertionError(f"It never happened. The screen:\n{self.screen().strip()}") from None
