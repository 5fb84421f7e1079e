"""Every command here is only parsed."""

from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fence.rules import git_writes, hidden_test_exit, judge, runs_tests, written_paths
from fence.rules.table import RULES


def rule(script, *, night=False, cwd=None):
    verdict = judge(script, night=night, cwd=cwd and str(cwd))
    return verdict and verdict.rule


def each(text):
    return [script.strip() for line in text.strip().splitlines() for script in line.split(" · ")]


@pytest.mark.parametrize("witnessed", RULES, ids=lambda rule: rule.name)
def test_every_rule_has_a_witness(witnessed):
    verdict = judge(witnessed.example, night=witnessed.night_only)
    assert (verdict.rule, verdict.verdict) == (witnessed.name, witnessed.verdict)
    assert judge(witnessed.near_miss, night=witnessed.night_only) is None
    assert set(witnessed.near_miss.split()) & set(witnessed.example.split()), "the miss is not near"
    assert len(witnessed.reason.split()) >= 8 and witnessed.reason in verdict.reason
    at_night = judge(witnessed.example, night=True)
    assert (at_night and at_night.verdict) == (None if witnessed.day_only else witnessed.verdict)
    assert (judge(witnessed.example, night=False) is None) == witnessed.night_only


def test_the_manual_lists_every_rule():
    manual = (Path(__file__).parents[2] / "docs/guard.md").read_text().replace("\\|", "|")
    for listed in RULES:
        assert f"| `{listed.name}` | `{listed.example}` | `{listed.near_miss}` |" in manual


DENIED = {
    "force-push": """
        git -C . -c a=b --no-pager push --force · git push -uf origin x · git push origin +main
        /usr/bin/git push --mirror · git push --force-with-lease --force · git -c alias.p='push -f' p
        pytest | tail; git push -f · git submodule foreach --recursive 'git push -f'""",
    "delete-remote-ref": "git push --delete origin x · git push --prune origin",
    "reset-hard": "git reset origin/main --hard · git reset --har · git rebase -x 'git reset --hard' main",
    "discard-changes": """
        git checkout . · git checkout HEAD a.py · git checkout -f main · git checkout src/ · git restore .
        git restore -SW a · git restore -s HEAD~ a · git switch --discard-changes x
        git diff --name-only | xargs git checkout -- · git read-tree --reset -u HEAD""",
    "clean-force": "git clean -xdf · git clean --force -e n",
    "stash-drop": "git stash drop stash@{1}",
    "branch-force-delete": """
        git branch -df x · git branch --delete --force x · git branch | xargs git branch -D""",
    "worktree-force-remove": "git submodule deinit -f lib",
    "expire-history": "git gc --prune=now · git prune",
    "remove-home-or-root": """
        rm -rf / · rm -rf /* · rm -r -f // · sudo rm --recursive /usr/ · rm -fR "$HOME" · rm -rf ${HOME}/*
        rm -rf "${HOME:?}/" · rm -rf build ~/ · cd && rm -rf * · cd /tmp && rm -rf .. · rm -rf ~/a/..
        rm -rf /Users/ada · rm ~ -r · find ~ -delete · find / -type f -exec rm -f {} +""",
    "remove-repository": """
        rm -rf app/.git/ · rm -r .git/objects · rm -rf .git/* · rm -rf "$(git rev-parse --show-toplevel)"
        rm -rf "$repo/.git" · find . -name .git -exec rm -rf {} +""",
    "overwrite-disk": "cat os.img > /dev/nvme0n1 · sudo mkfs.ext4 /dev/sdb1",
}


@pytest.mark.parametrize(("name", "script"), [(name, s) for name, text in DENIED.items() for s in each(text)])
def test_irreversible_commands_are_denied(name, script):
    assert rule(script) == name


EVERYDAY_WRITES = """
    git add -A · git commit -m 'undo git reset --hard' · git commit -n -m -h · git commit --amend --no-edit
    git push · git push -u origin HEAD · git push --follow-tags · git push -o -f · git pull --rebase
    git fetch --prune -f · git rebase -i main · git rebase --abort · git merge x · git cherry-pick x
    git switch -c x · git switch - · git checkout main · git checkout -b x origin/x · git checkout -
    git checkout --theirs -- a · git checkout -p · git stash · git stash push -m drop · git stash apply
    git restore --staged . · git reset HEAD a · git reset -- --hard · git branch x · git branch -M main
    git branch -d x · git tag v1 · git tag -a v1 -m x · git rm --cached a · git mv a b · git init /tmp/scratch
    git clone a b · git config user.name x · git config --unset a.b · git remote add a b · git worktree add a
    git apply x.patch · git update-ref a b · git symbolic-ref HEAD x · git hash-object -w a · git some-alias
    git rebase -Xtheirs main"""
READS = """
    git · git --version · git status · git -C x log -p · git diff --stat · git show HEAD:a > a · git blame a
    git branch · git branch -avv · git branch --list 'x*' · git branch --contains HEAD
    git branch --show-current
    git merge-base a b · git tag · git tag -l 'v*' · git stash list · git stash show -p · git remote -v
    git config user.name · git config --get-regexp a b · git config -l · git worktree list · git reflog -5
    git reflog -n 5 · git submodule status · git clean -n · git clean -fdn · git push -f --dry-run
    git reset --help · git apply --check x · git symbolic-ref --short HEAD · echo git commit
    grep 'git push -f' a · rm -rf build dist/* · rm -rf /tmp/x · rm -rf "$dir" · rm -f .git/index.lock
    rm -rf .github · rm ~ · rm -rf '' · cd "$x" && rm -rf .. · find ~ -name '*.pyc' -delete
    find . -name .git -prune -o -name '*.o' -exec rm {} + · git submodule foreach 'git status'
    dd if=a of=/dev/null · make | tail · cat a | pytest"""


@pytest.mark.parametrize("script", each(EVERYDAY_WRITES))
def test_everyday_git_passes_but_for_a_push_at_night(script):
    assert rule(script) is None
    assert rule(script, night=True) == ("push" if script.startswith("git push") else None)
    assert len(git_writes(script)) == 1


@pytest.mark.parametrize("script", each(READS))
def test_harmless_commands_pass_day_and_night(script):
    assert (rule(script), rule(script, night=True), git_writes(script)) == (None, None, [])


def test_the_disk_shows_what_is_a_repository_or_a_file(tmp_path):
    repo = tmp_path / "code/app"
    for folder in (".git", "src", "docs"):
        (repo / folder).mkdir(parents=True)
    (repo / "a.py").touch()
    (repo / "link").symlink_to(repo)
    for script in each(
        f"rm -rf . · rm -rf * · rm -rf ../app · rm -rf .. · rm -rf $PWD · rm -r link/ · rm -r {repo}"
    ):
        assert rule(script, cwd=repo) == "remove-repository", script
    for script in each("rm -rf src · cd src && rm -rf * · rm -rf link · rm -rf *.o · git checkout docs"):
        assert rule(script, cwd=repo) is None, script
    assert rule("git checkout a.py", cwd=repo) == "discard-changes"
    assert rule("git -C app checkout a.py", cwd=repo.parent) == "discard-changes"


def test_by_day_what_could_be_read_is_still_judged():
    assert rule("git reset --hard\necho 'unclosed") == "reset-hard"


@pytest.mark.parametrize(
    "tests",
    each("""
        pytest -q · .venv/bin/pytest · uv run python -m pytest · python3 -m unittest · coverage run -m pytest
        npm test · npm run test:unit · pnpm --filter a test · npx vitest run · cargo +nightly test
        go test ./... · make -j4 build test · ./gradlew test · node --test · bash tests/run
        python manage.py test
    """),
)
def test_a_test_run_is_recognised(tests):
    assert runs_tests(tests) and not hidden_test_exit(tests)
    assert hidden_test_exit(f"cd x && {tests} 2>&1 | tail -5")


@pytest.mark.parametrize(
    "script",
    each(
        "echo pytest · test -f a · pip install pytest · npm install test · pytest --version · cat tests/run"
    ),
)
def test_what_only_mentions_tests_runs_none(script):
    assert not runs_tests(script)


@pytest.mark.parametrize(
    ("script", "hidden"),
    [
        ("(cd x; pytest) | tee log", True),
        ("pytest || true", True),
        ("pytest | tail; set -o pipefail", True),
        ("set -o pipefail; set +o pipefail; pytest | tail", True),
        ("set -o pipefail; bash -c 'pytest | tail'", True),
        ("set -o pipefail; pytest | tail || true", True),
        ("set -euo pipefail\npytest | tail", False),
        ("bash -o pipefail -c 'pytest | tail'", False),
        ("pytest | tail; exit ${PIPESTATUS[0]}", False),
        ("pytest > log; tail log | cat", False),
    ],
)
def test_hidden_test_exit(script, hidden):
    assert hidden_test_exit(script) == hidden


@pytest.mark.parametrize(
    ("script", "paths"),
    [
        ("echo a > b 2>/dev/null | tee -a c", ["b", "c"]),
        ("rm -rf -- -a ~/b; touch -d now c", ["-a", "~/b", "c"]),
        ("cp -r a b c; cp -t d e; mv f g", ["c", "d", "f", "g"]),
        ("sed -i.safe s/a/b/ c; sed -i '' -e s/a/b/ d; sed -n p e; sed -Ei s/a/b/ f", ["c", "d", "f"]),
        ("cd a && { cd b; touch c; } > log", ["a/log", "a/b/c"]),
        ("cat a; echo '> b'", []),
    ],
)
def test_written_paths(script, paths):
    assert written_paths(script) == paths


PIECES = """git push checkout rm -rf find -delete -exec sudo env -S bash -c eval cd set pipefail pytest
    sed -i cp coverage uv run timeout echo
    ~ ~x / .. * -- - ; && || | & ( ) { } $( ` ' " \\ <<E E <<< > >& 2>&1 >&- if fi x= #"""


@settings(derandomize=True, database=None, deadline=None, max_examples=300)
@given(
    st.lists(st.sampled_from([*PIECES.split(), "\n", "\0", "\ud800", "~\0", "''"]), max_size=12).map(" ".join)
)
def test_any_text_is_judged_and_night_is_never_laxer(script):
    by_day, at_night = (judge(script, night=night, cwd="/") for night in (False, True))
    if by_day and by_day.verdict == "deny":
        assert at_night.verdict == "deny"
    assert all(written_paths(script))
