"""A credential in an agent's words or commands is in nothing that is written for people."""

from tests.world import DATE, order

TOKEN = "ghp_" + "aB3dE5fG7hI9jK1lM3nO5pQ7rS9tU1vW3xY5"


def test_a_token_in_a_command_or_a_last_message_is_masked(world):
    world.orders(order("N-1"))
    world.does("N-1", f"touch made; git push ./{TOKEN}", did=f"Tried {TOKEN}.", need=f"Is {TOKEN} right?")
    world.run()
    for name in ("REPORT.md", "REPORT.html", "pm/DECISIONS.md", f"pm/nights/{DATE}.md"):
        assert TOKEN not in world.read(name) and "masked" in world.read(name), name
