"""Only an adapter knows its CLI. Everything else asks the adapter."""

import ast
from pathlib import Path
from typing import get_args

import pytest

from fence import stores
from ops.agents import AGENTS, CLIS
from pm.book.schema import AgentName

ROOT = Path(__file__).parents[3]
# The list of names, the registry, and the folder where `night init` puts the person's skills.
ALLOWED = {
    "pm/book/schema.py": {"claude", "codex", "sonnet"},
    "ops/agents/__init__.py": {"claude", "codex"},
    "ops/setup/layout.py": {".claude"},
    "health/scorers/conduct.py": {"sonnet"},  # it reads any transcript, with no adapter
    "pm/guidance.py": {"sonnet"},  # an alias that a repository's own files may give
}
# The day side is Claude Code's alone, and its hooks have no time to import an adapter.
DAY = Path("ops/day")


def particular_words(cli):
    variables = (cli.bin_variable, cli.config_variable, *cli.plan_variables, *cli.api_variables)
    return {cli.name, cli.default_model, cli.config_folder, *cli.managed_folders, *variables} - {""}


@pytest.mark.parametrize("cli", CLIS, ids=lambda cli: cli.name)
def test_no_code_outside_an_adapter_names_its_cli(cli):
    found = {}
    for room in ("graph", "fence", "pm", "health", "ops"):
        for file in (ROOT / room).rglob("*.py"):
            path = file.relative_to(ROOT)
            if cli.name not in (path.stem, path.parent.name) and not path.is_relative_to(DAY):
                nodes = ast.walk(ast.parse(file.read_text()))
                written = {node.value for node in nodes if isinstance(node, ast.Constant)}
                found[str(path)] = written & particular_words(cli) - ALLOWED.get(str(path), set())
    assert {path: words for path, words in found.items() if words} == {}


def test_every_agent_has_an_adapter_whose_logins_the_fence_hides():
    assert [cli.name for cli in CLIS] == list(AGENTS) == list(get_args(AgentName))
    for cli in CLIS:
        assert cli.config_folder in stores.SECRETS and cli.config_variable in stores.MOVED_SECRETS
        assert set(cli.managed_folders) <= {str(Path(path).parent) for path in stores.SECRETS}
