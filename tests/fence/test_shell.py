"""Every command here is only parsed."""

import shlex

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fence.shell import commands, read
from fence.shell.heredocs import MAX_HEREDOCS
from fence.shell.reader import MAX_CHARACTERS, MAX_COMMANDS, MAX_DEPTH

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=150)


def argvs(script):
    return [command.argv for command in commands(script)]


@pytest.mark.parametrize(
    "script",
    [
        "git push -f",
        "A=1 B='x y' git push -f",
        "env -i -u X A=1 git push -f",
        "env -S 'git push' -f",
        "sudo -Eu root -- nice -n 5 nohup git push -f",
        "timeout -s KILL 5 command git push -f",
        "flock /tmp/lock -c 'git push -f'",
        "xargs -0 -I {} -n1 git push -f",
        "uv --directory x run --with y git push -f",
        "/bin/bash -euo pipefail -c 'git push -f' name",
        "zsh -lc \"sh -c 'git push -f'\"",
        "eval git 'push -f'",
        "trap 'git push -f' EXIT",
        "bash <<'EOF'\ngit push -f\nEOF",
        "bash <<< 'git push -f'",
        "cat <<'EOF' | sh\ngit push -f\nEOF",
        "echo 'git push -f' | sudo bash",
        "(a; { b || git push -f; }) &",
        "if a; then b; elif c; then git push -f; fi",
        "for x in a b; do git push -f; done",
        "while ! git push -f; do a; done",
        "case $x in a) git push -f;; esac",
        "f() { git push -f; }",
        'echo "a $(git push -f)"',
        "x=`git push -f`",
        "export X=${Y:-$(git push -f)}",
        "[[ -n $(git push -f) ]]",
        "diff <(git push -f) b",
        "a > $(git push -f)",
        "cat <<EOF\nsee $(git push -f)\nEOF",
        "cat <<EOF\n\t$(git push -f)\nEOF",
        "cat <<EOF\nnever run `git push -f`\nEOF",
        "cat <<EOF > x && git push -f\ntext\nEOF",
        r"find . -exec git push -f \; -print",
        "g'i't \"push\" \\-f",
        r"$'\x67it' push -f",
        "git pu\\\nsh \\\n  -f",
        "ls\n\\git push -f",
        "ls > x\n\\git push -f",
        "git 2>/dev/null push >log -f",
        "git push -f # why",
        "time (git push -f)",
        "time { git push -f; }",
        "python - <<'EOF' 2>&1 | tail -5; git push -f\nx\nEOF",
        "cat <<A <<-B &\na\nA\n\tb\n\tB\ngit push -f",
        "echo $((1 << 2)) '<<A' # <<B\ngit push -f",
        "cat <<EOF\n$((1 + (2))) (a) $(echo $(git push -f))\nEOF",
        "echo " + "é" * 700 + " && git push -f",
    ],
)
def test_the_real_command_is_found(script):
    found, problem = read(script)
    assert ["git", "push", "-f"] in [command.argv for command in found]
    assert problem is None


@pytest.mark.parametrize(
    "script",
    [
        "echo 'git push'",
        'echo "a; git push"',
        "echo '$(git push)'",
        'echo "\\$(git push)"',
        "ls # ; git push",
        "cat <<EOF\ngit push\n\\`git push\\`\nEOF",
        "cat <<'EOF' > notes.md\n$(git push) `git push`\nEOF",
        "python - <<EOF\ngit push\nEOF",
        "bash deploy.sh <<EOF\ngit push\nEOF",
        "cat > a.tex <<'EOF'\n\\title{it's} ; git push\nEOF",
        "gh pr create --body \"$(cat <<'EOF'\nIt's 1) `git push`\nEOF\n)\"",
        "cat <<END\nENDING\n END\ngit push\nEND",
        "bash -n -c 'git push'",
        "command -v git",
        "uv add git",
        "echo git push | grep sh",
    ],
)
def test_text_stays_text(script):
    found, problem = read(script)
    assert found and problem is None
    assert "git" not in [command.program for command in found]


def test_pipelines_and_operators():
    found = commands("a && b 2>&1 | c |& d > log || e & f")
    assert [(c.program, c.masked, c.then) for c in found] == [
        ("a", False, "&&"),
        ("b", True, "|"),
        ("c", True, "|"),
        ("d", False, "||"),
        ("e", False, "&"),
        ("f", False, ";"),
    ]


def test_redirects_belong_to_their_own_command():
    found = commands("a < in && b > 'o ut' 2>> err >&2; > empty; cat <<EOF >| doc\nx\nEOF")
    assert [(c.argv, c.redirects) for c in found] == [
        (["a"], []),
        (["b"], ["o ut", "err"]),
        ([], ["empty"]),
        (["cat"], ["doc"]),
    ]


def test_cd_is_followed_as_far_as_it_reaches():
    found = commands("cd a; (cd b; x); y; env -C c z; bash -c 'cd /d; v'; cd e | w; cd; u")
    assert {c.program: c.cwd for c in found if c.program != "cd"} == {
        "x": "a/b",
        "y": "a",
        "z": "a/c",
        "v": "/d",
        "w": "a",
        "u": "~",
    }


@pytest.mark.parametrize(
    ("script", "problem"),
    [
        ("echo " + "a" * MAX_CHARACTERS, "longer"),
        ("echo $(" * 5000 + "a" + ")" * 5000, "nested"),
        ("{ " * 5000 + "a" + "; }" * 5000, "nested"),
        ("sudo " * (MAX_DEPTH + 1) + "a", "nested"),
        ("eval " * (MAX_DEPTH + 1) + "a", "nested"),
        ("a;" * (MAX_COMMANDS + 1), "commands"),
        ("cat <<E\nE\n" * (MAX_HEREDOCS + 1), "heredocs"),
        ("echo 'unclosed", "syntax"),
        ("bash -c 'if a'", "syntax"),
    ],
    ids=range(9),
)
def test_what_cannot_be_read_is_named(script, problem):
    assert problem in read(script)[1]


def test_nonsense_that_would_take_minutes_is_given_up(monkeypatch):
    monkeypatch.setattr("fence.shell.reader.MAX_CPU_SECONDS", 0.05)
    assert read("<" * 190_000) == ([], "it takes too long to parse")


def test_a_long_list_is_not_deep_nesting():
    found, problem = read(" && ".join(["a"] * 3000))
    assert (len(found), problem) == (3000, None)


words = st.text("ab -=~*#;&|<>(){}[]$`'\"\\\n\té😀", max_size=8)
argv = st.lists(words, max_size=4).map(lambda rest: ["prog", *rest])
layers = st.lists(
    st.sampled_from(
        [
            lambda script: f"bash -c {shlex.quote(script)}",
            lambda script: f"A=1 sudo -u x env B=2 sh -ec {shlex.quote(script)}",
            lambda script: f"eval {shlex.quote(script)}",
            lambda script: f"( {script} )",
            lambda script: f"{{ {script}; }} 2>&1",
            lambda script: f"x=$( {script} )",
            lambda script: f"if true; then {script}; fi",
            lambda script: f"true && {script} | cat",
        ]
    ),
    max_size=4,
)


@seeded
@given(argv, layers)
def test_a_command_survives_any_quoting_and_nesting(argv, layers):
    script = shlex.join(argv)
    for layer in layers:
        script = layer(script)
    assert [found for found in argvs(script) if found not in (["true"], ["cat"])] == [argv]


@seeded
@given(st.lists(words, max_size=4))
def test_a_quoted_heredoc_holds_no_commands(lines):
    body = "\n".join([*lines, "git push"])
    assert argvs(f"cat <<'END'\n{body}\nEND\nls") == [["cat"], ["ls"]]
