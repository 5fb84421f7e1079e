import base64
import hashlib
import subprocess
from dataclasses import dataclass

import pytest

from fence import credentials, globs
from fence.intake import Change, refusals


def noise(length):
    """Looks like a key. Built here, so that no scanner finds one in this file."""
    text = base64.b64encode(hashlib.shake_128(b"seed").digest(3 * length)).decode()
    return "".join(filter(str.isalnum, text))[:length]


GITHUB = "ghp_" + noise(36)
AWS = "AKIA" + noise(16).upper()
PEM_HEADER = "-----BEGIN " + "RSA PRIVATE KEY-----"


def change(path, status="M", *, mode="100644", size=10, lines=()):
    return Change(path, status, mode, size, list(lines))


@dataclass(frozen=True)
class Link(Change):
    target: str


def link(path, target):
    return Link(path, "A", "120000", len(target), [], target)


def refused(*changes, check="", check_dir="", links=(), **settings):
    defaults = {
        "frozen": [],
        "checks": [("true", ""), (check, check_dir)],
        "links": dict(links) | {each.path: each.target for each in changes if isinstance(each, Link)},
        "secret_allowlist": [],
        "max_file_bytes": 1000,
        "max_total_bytes": 1500,
    }
    return refusals(changes, **defaults | settings)


def reasons(*changes, **settings):
    return [(refusal.reason, refusal.path) for refusal in refused(*changes, **settings)]


def test_ordinary_work_is_accepted():
    changes = change("app.py", lines=["x = 1"]), change("old.py", "D"), link("docs/readme", "../README.md")
    assert refused(*changes, frozen=["tests/"], check="pytest -q") == []


@pytest.mark.parametrize("status", "AMD")
def test_any_change_to_a_frozen_path_is_refused(status):
    [refusal] = refused(change("tests/a.py", status), change("a.py"), frozen=["tests/**"])
    assert (refusal.reason, refusal.path) == ("frozen", "tests/a.py")
    assert "tests/**" in refusal.message


@pytest.mark.parametrize(
    "patterns",
    [
        "tests",
        "tests/",
        "/tests",
        "tests/**",
        "tests/*",
        "*.py",
        "/*.py",
        "src/**/a.py",
        "**/deep",
        "a.p?",
        "src/*.py",
        "[ab].py",
        "*.py !a.py",
        "**",
        "src/tests/",
    ],
)
def test_globs_agree_with_git(patterns, tmp_path):
    paths = [
        "a.py",
        "b.txt",
        "tests/a.py",
        "tests/deep/b.py",
        "src/a.py",
        "src/tests/c.py",
        "lib/tests",
        ".x.py",
    ]
    env = {"HOME": str(tmp_path), "PATH": "/usr/bin:/bin:/usr/local/bin", "GIT_CONFIG_NOSYSTEM": "1"}
    subprocess.run(["git", "init", "-q", "--template="], cwd=tmp_path, env=env, check=True)
    (tmp_path / ".gitignore").write_text("\n".join(patterns.split()))
    git = subprocess.run(
        ["git", "check-ignore", *paths], cwd=tmp_path, env=env, capture_output=True, text=True
    )
    assert [path for path in paths if globs.matching(patterns.split(), path)] == git.stdout.split() != []


def test_globs_as_people_type_them():
    assert globs.matching([" ./tests/ "], "tests/a.py")
    assert globs.matching(["app/[id]/page.tsx"], "app/[id]/page.tsx")
    assert not globs.matching(["", " "], "a.py")


@pytest.mark.parametrize(
    ("check", "check_dir", "script"),
    [
        ("./check.sh", "", "check.sh"),
        ("tests/run -q", ".", "tests/run"),
        ("./check.sh", "web", "web/check.sh"),
        ("cd web && bash -euo pipefail ../ci/check.sh", "", "ci/check.sh"),
        ("(cd web && npm test) && sh check.sh", "", "check.sh"),
        ("CI=1 timeout 60 python3.12 -W error verify.py data.csv", "", "verify.py"),
        ("uv run --with rich python verify.py", "", "verify.py"),
        ("uv run --directory api verify.py", "", "api/verify.py"),
        ("bash -c 'node -r dotenv/config check.js' | tail", "", "check.js"),
        ("npx tsx check.ts", "", "check.ts"),
        ("deno run -A check.ts", "", "check.ts"),
        (". ./env.sh && make", "", "env.sh"),
        ('"$PWD/check.sh"', "web", "web/check.sh"),
        ('cd "$(git rev-parse --show-toplevel)" && ./check.sh', "web", "check.sh"),
    ],
)
def test_the_checks_own_script_is_frozen(check, check_dir, script):
    changes = change(script), change("data.csv")
    assert reasons(*changes, check=check, check_dir=check_dir) == [("frozen", script)]


@pytest.mark.parametrize(
    "check",
    [
        "pytest a.py",
        "python -m pytest a.py",
        "python -mpytest a.py",
        "node --test a.py",
        "grep -q x a.py",
        "python check.py a.py",
        "echo 'python a.py'",
        "cd web && python a.py",
        "/a.py",
        "make",
    ],
)
def test_what_the_check_only_examines_may_change(check):
    assert refused(change("a.py"), change("make"), check=check) == []


def test_the_job_may_write_a_check_script_that_did_not_exist():
    assert refused(change("check.sh", "A"), check="./check.sh") == []


def test_the_checks_script_is_followed_through_symlinks():
    assert reasons(change("ci/real.sh"), check="./check", links={"check": "ci/real.sh"}) == [
        ("frozen", "ci/real.sh")
    ]


@pytest.mark.parametrize(
    ("target", "fault"),
    [
        ("/etc/passwd", "leaves"),
        ("../../outside", "leaves"),
        ("../../repo/a.py", "leaves"),
        ("../top/..", "leaves"),
        ("../old", "leaves"),
        ("../.git/hooks", ".git"),
        ("../top/.GIT", ".git"),
        ("link", "circle"),
    ],
)
def test_a_symlink_must_stay_in_the_tree(target, fault):
    [refusal] = refused(link("sub/link", target), links={"top": ".", "old": "/opt/data"})
    assert (refusal.reason, refusal.path) == ("symlink", "sub/link")
    assert fault in refusal.message


def test_an_old_symlink_is_refused_only_when_a_change_sends_it_out():
    links = {"old": "dir/../x", "older": "/opt/data"}
    assert refused(change("a.py"), links=links) == []
    assert reasons(link("dir", "."), links=links) == [("symlink", "old")]


def test_a_submodule_may_only_be_removed():
    changes = [change(status, status, mode="160000") for status in "AMD"]
    assert reasons(*changes) == [("submodule", "A"), ("submodule", "M")]


@pytest.mark.parametrize(
    ("template", "secret"),
    [
        ("token = '{}'", GITHUB),
        ('"first\\n{}"', GITHUB),
        ("AWS_ACCESS_KEY_ID={}", AWS),
        ('aws_secret_key = "{}"', noise(40)),
        ("key: {}", "sk_live_" + noise(40)),
        ("PRIVATE-TOKEN: {} # ci", "glpat-" + noise(20)),
        ("//registry.corp/:_authToken={}", "npm_" + noise(36)),
        ("postgres://admin:{}@db.corp.io/app", noise(20)),
        (PEM_HEADER + "\n{}", noise(64)),
        ("a//b;" * 398 + "'{}'" + ";c" * 2000, GITHUB),
    ],
    ids=range(10),
)
def test_a_credential_is_refused_without_being_repeated(template, secret):
    leak = change("conf/app.env", lines=template.format(secret).splitlines())
    [refusal] = refused(leak)
    assert (refusal.reason, refusal.path) == ("secret", "conf/app.env")
    assert secret[-12:] not in repr(refusal) + repr(leak)
    assert refused(leak, secret_allowlist=[secret]) == []
    assert refused(leak, secret_allowlist=["conf/*.env"]) == []
    masked = credentials.masked(f"{'Before. ' * 249}{template.format(secret)}\nAfter.")
    assert masked.count("[masked]") == 1 and masked.count("Before.") == 249 and masked.endswith("\nAfter.")
    assert not any(secret[at : at + 8] in masked for at in range(len(secret) - 7))


@pytest.mark.parametrize("between", ["\n", " ", "\\n"])
@pytest.mark.parametrize("end", ["-----END RSA PRIVATE KEY-----", ""])
def test_every_line_of_a_private_key_is_masked(between, end):
    lines = ["-----BEGIN RSA " + "PRIVATE KEY-----", noise(64), noise(128)[64:], noise(148)[128:], end]
    masked = credentials.masked(f"{between.join(lines)}. It is {GITHUB} too.")
    assert not any(line[-8:] in masked for line in lines[1:4]) and masked.endswith(". It is [masked] too.")


def test_allowing_one_value_allows_no_other():
    leak = change("a.py", lines=[f"{GITHUB} {GITHUB[:-1]}_"])
    assert reasons(leak, secret_allowlist=[GITHUB, "ghp", "", "tests/"]) == [("secret", "a.py")]


@pytest.mark.parametrize(
    "line",
    [
        "postgres://postgres:postgres@localhost:5432/test",
        f"postgres://app:{noise(20)}@127.0.0.1/test",
        f"amqp://app:{noise(20)}@rabbit/",
        f"https://user:{noise(20)}@api.example.com",
        "https://user:password@corp.io",
        "https://user:${DEPLOY_TOKEN_2024}@corp.io",
        "AKIAIOSFODNN7EXAMPLE",
        'aws_secret_key = "wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY"',
        "ghp_" + "x" * 36,
        "//registry.corp/:_authToken=${NPM_TOKEN}",
        f"if text.startswith('{PEM_HEADER}'):",
        f"integrity: sha512-{noise(30)}{AWS}{noise(30)}",
        'password = "hunter2"',
    ],
    ids=range(13),
)
def test_what_only_resembles_a_credential_is_accepted(line):
    assert refused(change("a.py", lines=[line])) == []


def test_size_limits():
    assert refused(change("a", size=1000), change("b", size=500), change("gone", "D", size=9999)) == []
    assert reasons(change("a", size=1001)) == [("size", "a")]
    assert reasons(change("a", size=1000), change("b", size=501)) == [("size", "")]
