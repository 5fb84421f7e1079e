import pytest

from pm.guidance import Instructions, read_guidance, within_room

RULE = '---\npaths:\n  - "src/**/*.{ts,tsx}"\n  - lib/**\n---\nBe brief.\n'


def guidance(files):
    return read_guidance(files, lambda path: files.get(path, "").encode())


@pytest.mark.parametrize(
    "saved",
    [
        RULE,
        "\ufeff" + RULE.replace("\n", "\r\n"),
        "\n" + RULE.replace("---\n", "--- \n"),
        "---\npaths: src/**/*.{ts,tsx}, lib/**\n---\nBe brief.",
        '---\nabout: not: YAML\npaths: ["src/**/*.{ts,tsx}", "lib/**"]\n---\nBe brief.',
    ],
)
def test_a_rule_reads_the_same_however_it_was_saved(saved):
    [rule] = guidance({"web/.claude/rules/a.md": saved}).instructions
    assert (rule.scope, rule.text) == (("web/src/**/*.{ts,tsx}", "web/lib/**"), "Be brief.")


def test_only_what_an_agent_is_offered_by_day_is_kept():
    found = guidance(
        {
            "api/CLAUDE.md": "Same.",
            "api/AGENTS.md": "Same.",
            "vendor/x/CLAUDE.md": "A stranger's.",
            ".claude/skills/a/SKILL.md": "---\ndescription: Use when: in doubt\nallowed-tools: Bash\n---\nx",
            ".claude/skills/b/SKILL.md": "---\ndisable-model-invocation: true\n---\nDeploy.",
            ".claude/agents/README.md": "About these.",
            ".claude/agents/c.md": "---\nname: c\ndescription: d\ntools: Read, Bash(a, b)\nmodel: x\n---\ne",
        }
    )
    assert [file.scope for file in found.instructions] == [("api/",)]
    assert [(skill.name, skill.description) for skill in found.skills] == [("a", "Use when: in doubt")]
    assert [(agent.tools, agent.model) for agent in found.subagents] == [(("Read", "Bash"), "inherit")]
    assert found.with_powers == [".claude/skills/a/SKILL.md"]


def test_imports_are_followed_within_the_commit():
    said = "See @../docs/a.md, @~/.ssh/key, @../../out.md, @../logo.png and `@../unread.md`."
    files = {"docs/a.md": "@b.txt", "docs/b.txt": "@a.md", "unread.md": "No.", "logo.png": "\0"}
    found = guidance({"web/CLAUDE.md": said, **files}).instructions
    assert [file.path for file in found] == ["web/CLAUDE.md", "docs/a.md", "docs/b.txt"]
    assert {file.scope for file in found} == {("web/",)}


def test_what_the_order_speaks_of_gets_room_first():
    api, web = (Instructions(f"{name}/CLAUDE.md", (f"{name}/",), "x" * 20_000) for name in ("api", "web"))
    assert within_room([api, web], "Mend the Web form") == ([web], [api])
