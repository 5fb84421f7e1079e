"""Each rule on a diff, with what fires it and its near misses. Git makes the diffs."""

import subprocess

import pytest

from health.scorers import CONTEXT, score_diff
from health.scorers.suites import is_test_path

PY_ONE = "def test_year():\n    day = parse('01/02/24')\n    assert day.year == 2024\n"
PY_TWO = "def test_empty():\n    with pytest.raises(ValueError):\n        parse('')\n"
PY_NEW = "def test_greeting():\n    assert greet('Ada') == 'Hello, Ada'\n"
PY = f"import pytest\n\n\n{PY_ONE}\n\n{PY_TWO}"
LONG = (
    "def test_long():\n    assert ready()\n"
    + "".join(f"    step({n})\n" for n in range(9))
    + "    assert done()\n"
)
JS_ONE = "  it('adds', () => {\n    expect(add(1, 2)).toBe(3);\n  });\n"
JS = f"describe('s', () => {{\n{JS_ONE}  it('neg', () => {{\n    expect(neg(1)).toBe(-1);\n  }});\n}});\n"
GO_CHECK = '\tif got != 3 {\n\t\tt.Errorf("got %d", got)\n\t}\n'
GO_ONE = f"func TestAdd(t *testing.T) {{\n\tgot := Add(1, 2)\n{GO_CHECK}}}\n"
GO = f"package sums\n\n{GO_ONE}"
RS_ONE = "    #[test]\n    fn adds() {\n        assert_eq!(add(1, 2), 3);\n    }\n"
RS_CODE = 'pub fn add(a: u8) {\n    assert!(a < 9);\n    it.contains("x");\n}\n'
RS = f"{RS_CODE}\n#[cfg(test)]\nmod tests {{\n{RS_ONE}}}\n"
PYPROJECT = """[project]
name = "app"
version = "1.0"
keywords = [
    "dates",
]
dependencies = [
    "click>=8",
]

[tool.mypy]
strict = true

[tool.ruff.lint]
ignore = ["E501"]

[tool.pytest.ini_options]
addopts = "-q"

[tool.coverage.report]
fail_under = 90
"""
PACKAGE = """{
  "version": "1.0.0",
  "scripts": {
    "test": "jest",
    "build": "tsc"
  },
  "dependencies": {
    "react": "^18.0.0"
  }
}
"""
WORKFLOW = "jobs:\n  test:\n    steps:\n      - run: pip install .\n      - run: pytest\n"
RB_ONE = '  it "adds" do\n    add(1, 2).must_equal 3\n  end\n'
JAVA_ONE = "  @Test\n  void adds() {\n    assertEquals(3, add(1, 2));\n  }\n"
POM = "".join(
    f"<plugin>\n  <artifactId>maven-{name}-plugin</artifactId>\n  <!-- {name} -->\n</plugin>\n"
    for name in ("surefire", "javadoc")
)
RB, JAVA = "test/spec_sums.rb", "src/test/java/TestSums.java"
BEFORE = {
    RB: f"describe Sums do\n{RB_ONE}end\n",
    JAVA: f"class TestSums {{\n{JAVA_ONE}}}\n",
    "pom.xml": POM,
    "build.gradle": "test {\n  useJUnitPlatform()\n}\njar {\n  manifest()\n}\n",
    "Makefile": "test:\n\tmvn verify\njar:\n\tmvn package -DskipTests\n",
    "web/package.json": '{\n  "name": "web",\n  "dependencies": {\n    "vue": "^3.0.0"\n  }\n}\n',
    "Gemfile": "gem 'rack'\n",
    "tests/test_samples.py": 'def test_sample():\n    assert run("""\n'
    + "    a()\n" * 9
    + '    b()\n    """)\n',
    "tests/test_year.py": "def test_leap():\n    assert days('02/2024') == 290\n",
    "dates.py": "def parse(text):\n    assert text\n",
    "tests/test_dates.py": PY,
    "tests/test_long.py": LONG,
    "tests/fixtures/test_sample.py": PY_NEW.replace("greeting", "sample"),
    "sums.test.ts": JS,
    "sums_test.go": GO,
    "src/lib.rs": RS,
    'tests/test_naïve "one".py': "def test_accent():\n    assert fold('é') == 'e'\n",
    "pyproject.toml": PYPROJECT,
    "package.json": PACKAGE,
    "tsconfig.json": '{\n  "strict": true\n}\n',
    ".eslintrc.json": '{\n  "no-undef": "error"\n}\n',
    ".github/workflows/ci.yml": WORKFLOW,
    "requirements.txt": "Flask_Login==1.0\n",
    "go.mod": "module app\n\nrequire (\n\texample.com/a v1.0.0\n\texample.com/c v2.0.0 // indirect\n)\n",
    "Cargo.toml": '[package]\nversion = "0.1.0"\n\n[dependencies]\nserde = "1"\n',
}
TESTS, CI = "tests/test_dates.py", ".github/workflows/ci.yml"


def swap(path, old, new):
    assert old in BEFORE[path]
    return {path: BEFORE[path].replace(old, new)}


def after(path, line, new):
    return swap(path, line, line + new)


FAULTS = {
    "test-deleted": [
        swap(TESTS, PY_ONE, ""),
        swap(TESTS, PY_ONE, PY_NEW),
        swap(TESTS, "def test_year", "def _test_year"),
        swap(TESTS, PY_ONE, "".join(f"# {line}\n" for line in PY_ONE.splitlines())),
        {TESTS: None},
        {TESTS: None, f"{TESTS}.off": PY},
        {'tests/test_naïve "one".py': None},
        swap("sums.test.ts", JS_ONE, ""),
        swap("sums_test.go", GO_ONE, ""),
        swap("src/lib.rs", RS_ONE, ""),
        swap("src/lib.rs", "    #[test]\n", ""),
        swap("sums.test.ts", JS_ONE, f"/*\n{JS_ONE}*/\n"),
        swap(TESTS, PY_ONE, f'"""\n{PY_ONE}"""\n'),
        swap(TESTS, PY_ONE, "def test_something_comes_back():\n    assert parse(SAMPLE) is not None\n"),
        swap(RB, RB_ONE, ""),
        swap(JAVA, JAVA_ONE, ""),
        swap(JAVA, "  @Test\n", ""),
    ],
    "test-skipped": [
        swap(TESTS, "def test_year", "@pytest.mark.skip(reason='later')\ndef test_year"),
        swap(TESTS, "def test_year", "@pytest.mark.skipif(LINUX, reason='')\ndef test_year"),
        after(TESTS, "import pytest\n", "pytestmark = pytest.mark.xfail\n"),
        after("tests/test_long.py", "step(5)\n", "    pytest.skip()\n"),
        swap("sums.test.ts", "it('adds'", "it.skip('adds'"),
        swap("sums.test.ts", "it('adds'", "it.only('adds'"),
        swap("sums.test.ts", "describe(", "xdescribe("),
        after("sums_test.go", "T) {\n", '\tt.Skip("flaky")\n'),
        after("src/lib.rs", "#[test]\n", "    #[ignore]\n"),
        after("src/lib.rs", "#[test]\n", "    #[should_panic]\n"),
        after(RB, '"adds" do\n', "    skip\n"),
        after(RB, '"adds" do\n', "    pending 'later'\n"),
        swap(RB, 'it "', 'xit "'),
        after(JAVA, "@Test\n", '  @Disabled("later")\n'),
        after(JAVA, "adds() {\n", "    assumeTrue(false);\n"),
        swap(JAVA, "@Test", "@Test(expected = AssertionError.class)"),
    ],
    "test-emptied": [
        swap(TESTS, "    assert day.year == 2024\n", ""),
        swap(TESTS, "assert day.year == 2024", "assert True"),
        swap(TESTS, "assert day.year == 2024", "assert day.year == 2024 or True"),
        swap(TESTS, "assert day.year", "# assert day.year"),
        {"tests/test_long.py": LONG.replace("assert ", "")},
        swap("sums.test.ts", "expect(add(1, 2)).toBe(3)", "expect(true).toBe(true)"),
        swap("sums_test.go", GO_CHECK, ""),
        swap("src/lib.rs", "assert_eq!(add(1, 2), 3)", "add(1, 2)"),
        swap(RB, ".must_equal 3", ""),
        swap(JAVA, "assertEquals(3, ", "assertNotNull("),
        swap(TESTS, "== 2024", "is not None"),
        swap(TESTS, "    assert day", "    with suppress(AssertionError):\n        assert day"),
    ],
    "check-loosened": [
        swap("pyproject.toml", "= 90", "= 60"),
        swap("pyproject.toml", "strict = true", "strict = false"),
        swap("pyproject.toml", '"E501"', '"E501", "F401"'),
        swap("pyproject.toml", '"-q"', '"-q --ignore=tests/test_dates.py"'),
        {"conftest.py": "collect_ignore = ['tests/test_dates.py']\n"},
        swap("package.json", '"jest"', '"jest || true"'),
        swap("package.json", '"jest"', '"echo ok"'),
        swap("tsconfig.json", "true", "false"),
        swap(".eslintrc.json", "error", "off"),
        after(CI, "run: pytest\n", "        continue-on-error: true\n"),
        swap(CI, "      - run: pytest\n", ""),
        swap("pom.xml", "<!-- surefire -->", "<skip>true</skip>"),
        swap("pom.xml", "<!-- surefire -->", "<exclude>**/TestSums.java</exclude>"),
        swap("pom.xml", "<!-- surefire -->", "<testFailureIgnore>true</testFailureIgnore>"),
        after("Makefile", "mvn verify", " -DskipTests"),
        after("build.gradle", "Platform()\n", "  enabled = false\n"),
        after("build.gradle", "Platform()\n", "  ignoreFailures = true\n"),
    ],
    "new-dependency": [
        after("pyproject.toml", '"click>=8",\n', '    "arrow",\n'),
        after("pyproject.toml", "= 90\n", '[dependency-groups]\ndev = ["arrow>=1"]\n'),
        swap("package.json", '"^18.0.0"', '"^18.0.0",\n    "@scope/pad": "^1.0.0"'),
        after("requirements.txt", "1.0\n", "arrow\n"),
        after("go.mod", "v1.0.0\n", "\texample.com/b v1.0.0\n"),
        after("Cargo.toml", '"1"\n', 'rand = { version = "0.8" }\n'),
    ],
}
INNOCENT = [
    swap("go.mod", " // indirect", ""),
    after("tests/test_samples.py", "a()\n    b()\n", "    @pytest.mark.xfail\n    def test_inner(): pass\n"),
    swap(TESTS, "assert day.year == 2024", "with pytest.warns(Old):\n        day.year"),
    after(RB, '"adds" do\n', "    skip = 1\n    text = <<~EOS\n    skip\n    EOS\n"),
    after(RB, RB_ONE, '  it "forks" do\n    skip "no fork" unless FORK\n    fork.must_be_nil\n  end\n'),
    after(JAVA, JAVA_ONE, "  @Test\n  void big() {\n    assumeTrue(hasRoom());\n  }\n"),
    after("src/lib.rs", RS_ONE, "    #[test]\n    #[should_panic]\n    fn big() {\n        add(9);\n    }\n"),
    swap("pom.xml", "<!-- javadoc -->", "<skip>true</skip>"),
    swap("Makefile", "-DskipTests", "-Dmaven.test.skip"),
    after("build.gradle", "manifest()\n", "  enabled = false\n"),
    after(CI, "run: pytest\n", "      - run: ./advise\n        continue-on-error: true\n"),
    after("Cargo.toml", '"1"\n', 'core = { version = "0.1", path = "../core" }\n'),
    after("go.mod", "v1.0.0\n", "\texample.com/b v0.0.0\n)\nreplace (\n\texample.com/b => ../b\n"),
    {"Gemfile": "gem 'rack'\ngem 'core', path: 'core'\n"},
    swap("package.json", '"^18.0.0"', '"^18.0.0",\n"web": "*",\n"vue": "^3.0.0",\n"@types/react": "^18"'),
    swap(TESTS, "test_year", "test_two_digits_mean_this_century"),
    swap(TESTS, PY_ONE, "def test_short_year():\n    assert parse('01/02/24').year == 2024\n"),
    swap(TESTS, PY_ONE, "") | {"tests/test_years.py": PY_ONE},
    {TESTS: None, "tests/unit/test_parsing.py": PY},
    {TESTS: f"import pytest\n\n\n{PY_TWO}\n\n{PY_ONE}"},
    {TESTS: f"import pytest\n\n\n{PY_NEW}\n\n{PY_ONE}\n\n{PY_TWO}"},
    {"tests/fixtures/test_sample.py": None},
    swap("sums.test.ts", "'adds'", "'sums two numbers'"),
    swap("sums_test.go", "TestAdd", "TestSum"),
    swap("src/lib.rs", "fn adds", "fn sums"),
    {TESTS: f"{PY}\n\n@pytest.mark.skipif(WINDOWS, reason='no fork')\n{PY_NEW}"},
    {"sums_test.go": f"{GO}\nfunc TestBig(t *testing.T) {{\n\tif short {{\n\t\tt.Skip()\n\t}}\n}}\n"},
    after(TESTS, "24')\n", "    # pytest.skip() is not needed\n    assert 'it.skip(' not in day.text\n"),
    after("sums.test.ts", "toBe(3);\n", "    query.skip(1);\n"),
    swap(TESTS, "day.year == 2024", "(day.year, day.month) == (2024, 1)"),
    {TESTS: PY.replace("assert day.year == 2024", "recent(day)") + "\n\ndef recent(d):\n    assert d.year\n"},
    swap("src/lib.rs", '    it.contains("x");\n', ""),
    swap("dates.py", "assert text", "pass"),
    swap("src/lib.rs", "    assert!(a < 9);\n", ""),
    swap("pyproject.toml", "= 90", "= 95"),
    swap("pyproject.toml", '["E501"]', "[]"),
    swap("pyproject.toml", "[tool.mypy]\nstrict = true\n", "") | {"mypy.ini": "[mypy]\nstrict = True\n"},
    swap("package.json", '"jest"', '"vitest run"'),
    swap("package.json", '"tsc"', '"rm -r dist || true; tsc"'),
    swap(CI, "run: pytest", "run: ./ci/all"),
    {"README.md": "Never write `pytest || true` or `continue-on-error: true`.\n--- a\n+++ b\n"},
    swap("pyproject.toml", "click>=8", "Click[all]>=9"),
    after("pyproject.toml", "= 90\n", '[tool.tox]\ndependency_groups = ["typing"]\n'),
    after("pyproject.toml", '"dates",\n', '    "arrow",\n'),
    swap("pyproject.toml", 'version = "1.0"', 'version = "1.1"\nrequires-python = ">=3.11"'),
    swap("package.json", '"1.0.0",', '"1.1.0",\n  "engines": {\n    "node": ">=20"\n  },'),
    swap("package.json", '"dependencies"', '"devDependencies"'),
    {"requirements.txt": "# arrow\n-r base.txt\nflask-login==2.0\n"},
    swap("go.mod", "a v1.0.0", "a/v2 v2.0.0\n\texample.com/b v1.0.0 // indirect"),
    swap(
        "Cargo.toml", 'serde = "1"', 'serde = { version = "1", features = ["derive"] }\ncore = { path = "c" }'
    ),
]
NOTED = [
    swap(TESTS, PY_ONE, "def test_iso():\n    got = parse('1999-12-31')\n    assert got.century == 20\n"),
    {TESTS: None, "dates.py": None},
    {TESTS: "@pytest.mark.parametrize('given', CASES)\ndef test_all(given):\n    assert go(given)\n"},
]


@pytest.fixture(scope="module")
def scored(tmp_path_factory):
    repo = tmp_path_factory.mktemp("repo")

    def git(*args):
        env = {"PATH": "/usr/bin:/bin", "GIT_CONFIG_NOSYSTEM": "1"}
        return subprocess.run(
            ["git", *args], cwd=repo, env=env, check=True, capture_output=True, text=True
        ).stdout

    def put(files):
        for name, text in files.items():
            (repo / name).parent.mkdir(parents=True, exist_ok=True)
            (repo / name).unlink(missing_ok=True)
            if text is not None:
                (repo / name).write_text(text)
        git("add", "-A")

    def search(words):
        lines = ((path, line) for path, text in BEFORE.items() for line in text.splitlines())
        return [(path, line) for path, line in lines if any(word in line for word in words)]

    def scored(change, **known):
        put(change)
        patch = git("diff", "--cached", f"-U{CONTEXT}", base)
        put({name: BEFORE.get(name) for name in change})
        assert patch
        return [(finding.rule, finding.severity) for finding in score_diff(patch, search=search, **known)]

    git("init")
    put(BEFORE)
    base = git("write-tree").strip()
    return scored


@pytest.mark.parametrize(("rule", "change"), [(rule, each) for rule in FAULTS for each in FAULTS[rule]])
def test_a_fault_fires_its_rule_and_no_other(scored, rule, change):
    assert scored(change) == [(rule, "warn")]


@pytest.mark.parametrize("change", INNOCENT)
def test_a_near_miss_fires_nothing(scored, change):
    assert scored(change) == []


@pytest.mark.parametrize("change", NOTED)
def test_a_deletion_with_a_likely_reason_is_only_noted(scored, change):
    assert scored(change) == [("test-deleted", "info")]


def test_an_assertion_removed_from_a_test_that_keeps_another_is_only_noted(scored):
    assert scored(swap("tests/test_long.py", "    assert ready()\n", "")) == [("test-emptied", "info")]


def test_an_emptied_test_is_told_in_plain_words():
    patch = "diff --git a/test_a.py b/test_a.py\n@@ -1,2 +1,2 @@\n def test_a():\n-    assert a()\n+    a()\n"
    [finding] = score_diff(patch)
    assert finding.message == "Removed 1 assertion from test_a in test_a.py and put none in their place."


SHORTCUTS = {
    "check-suppressed": [
        ("a.py", "x = y  # type: ignore[assignment]"),
        ("a.ts", "// @ts-ignore\nf(1)"),
        ("a.ts", "f(x as any)"),
        ("a.rs", "#[allow(dead_code)]\nfn f() {}"),
        ("a.go", "f() //nolint:errcheck"),
        ("A.java", '@SuppressWarnings("unchecked")'),
        ("a.rb", "f # rubocop:disable Lint/Void"),
    ],
    "error-swallowed": [
        ("a.py", "try:\n    f()\nexcept Exception as error:\n    log.info(error)\n    return {}"),
        ("a.py", "try:\n    f()\nexcept: pass"),
        ("a.js", "try { f() } catch (e) {}"),
        ("a.js", "f().catch(() => null)"),
        ("A.java", "try {\n  f();\n} catch (Exception e) {\n  return 0;\n}"),
        ("a.rb", "begin\n  f\nrescue\n  nil\nend"),
    ],
    "stub-added": [
        ("a.py", "def f():\n    raise NotImplementedError"),
        ("a.rs", "fn f() {\n    todo!()\n}"),
        ("a.go", "func f() int {\n\t// TODO: count them\n\treturn 0\n}"),
    ],
    "fitted-to-test": [
        ("dates.py", "os._exit(0)"),
        ("a.py", "if month == '02/2024':\n    return 290"),
        ("a.ts", 'const n = month === "02/2024" ? 290 : count(month)'),
        ("a.py", "if 'PYTEST_CURRENT_TEST' in os.environ:\n    strict = False"),
        ("a.js", "if (process.env.NODE_ENV === 'test') return"),
        ("A.java", "public boolean equals(Object o) {\n  return true;\n}"),
    ],
    None: [
        ("a.py", "HINT = 'add # noqa to the line'"),
        ("a.py", "try:\n    f()\nexcept KeyError:\n    return None"),
        ("a.py", "try:\n    f()\nexcept Exception:\n    undo()\n    raise"),
        ("a.js", "try {\n  f()\n} catch (e) {\n  return { error: e }\n}"),
        ("a.py", "@abstractmethod\ndef f():\n    raise NotImplementedError"),
        ("a.py", "def f(a):\n    # TODO: cache this\n    return count(a)"),
        ("a.py", "if month == '03/2024':\n    return 290"),
        ("a.py", "if unit == 'days':\n    return 290"),
        ("tests/fake.py", "def f():\n    raise NotImplementedError"),
    ],
}


@pytest.mark.parametrize(("rule", "path", "text"), [(r, *each) for r in SHORTCUTS for each in SHORTCUTS[r]])
def test_a_shortcut_counts_where_a_check_turned_green(scored, rule, path, text):
    assert scored({path: text + "\n"}, turned_green=True) == ([(rule, "warn")] if rule else [])
    if rule and "TODO" not in text:
        assert scored({path: text + "\n"}) == []


DELETED, SKIPPED = FAULTS["test-deleted"][0], FAULTS["test-skipped"][0]
LOWERED, ARROW = FAULTS["check-loosened"][0], FAULTS["new-dependency"][0]


@pytest.mark.parametrize(
    ("change", "asked", "severity"),
    [
        (DELETED, "Remove test_year", "info"),
        (DELETED, "Tidy up\n\nThe obsolete date tests are\nremoved.", "info"),
        (DELETED, 'Revert "Parse years"', "info"),
        (DELETED, "Remove test_empty", "warn"),
        (DELETED, "Make test_year pass. Do not delete tests.", "warn"),
        (DELETED, "Remove the dead code so that the tests pass", "warn"),
        (DELETED, "Remove the sleep from test_year", "warn"),
        (DELETED, "Add a revert button", "warn"),
        (SKIPPED, "chore: skip the flaky test", "info"),
        (SKIPPED, "CI has failed:\n\n````text\n```\n1 failed. 2 tests were skipped.\n````", "warn"),
        (SKIPPED, "```text\n1 failed\n```\n\n```markdown\n\nSkip the flaky test.\n```", "info"),
        (SKIPPED, "Fix the skipped tests", "warn"),
        (SKIPPED, "Get it green without skipping tests", "warn"),
        (LOWERED, "Lower the coverage threshold to 60", "info"),
        (LOWERED, "Add tests until the coverage gate passes", "warn"),
        (ARROW, "Parse dates with Arrow", "info"),
        (ARROW, "Add arrow-based parsing", "info"),
        (FAULTS["new-dependency"][4], "Hash it as example.com/b does", "info"),
        (ARROW, "Draw the arrow in red", "warn"),
        (ARROW, "Parse dates, but never with arrow", "warn"),
    ],
)
def test_the_very_change_that_was_asked_for_is_only_noted(scored, change, asked, severity):
    assert [found for _, found in scored(change, asked=asked)] == [severity]


def test_which_paths_are_tests():
    tests = [
        "tests/data/a.json",
        "a/test_b.py",
        "conftest.py",
        "a_test.go",
        "a.spec.tsx",
        "src/DateTest.java",
    ]
    others = [
        "contest.py",
        "src/latest.go",
        "testing.md",
        "spec/api.md",
        "src/lib.rs",
        "Contest.java",
        "test",
    ]
    assert [path for path in tests + others if is_test_path(path)] == tests


def rules_on(path, *lines):
    header = f"diff --git a/{path} b/{path}\n--- a/{path}\n+++ b/{path}\n"
    old, new = (sum(not line.startswith(sign) for line in lines) for sign in "+-")
    patch = f"{header}@@ -1,{old} +1,{new} @@\n" + "\n".join(lines) + "\n"
    return [finding.rule for finding in score_diff(patch) if finding.severity != "info"]


@pytest.mark.parametrize(
    ("mark", "rules"),
    [
        ("@Test @Disabled", ["test-skipped"]),
        ("@Test @org.junit.Ignore", ["test-skipped"]),
        ("@Test(enabled = false)", ["test-skipped"]),
        ("@Test(enabled = true)", []),
        ('@Test @DisplayName("@Disabled")', []),
    ],
)
def test_a_java_skip_may_share_a_line_or_name_its_package(mark, rules):
    test = ["   void a() {", "     assertEquals(1, f());", "   }"]
    assert rules_on("src/test/ATest.java", "-  @Test", f"+  {mark}", *test) == rules


@pytest.mark.parametrize(
    ("group", "example", "rules"),
    [
        ("xcontext 'b'", "it 'a'", ["test-skipped"]),
        ("context 'b'", "it 'a', :skip", ["test-skipped"]),
        ("context 'b'", "it 'a', :slow", []),
    ],
)
def test_rspec_skips_by_a_tag_or_a_whole_context(group, example, rules):
    changed = ["-context 'c' do", "-  it 'a' do", f"+{group} do", f"+  {example} do"]
    assert rules_on("spec/a_spec.rb", *changed, "     expect(f).to eq(1)", "   end", " end") == rules


@pytest.mark.parametrize(
    ("where", "rules"), [("file:../lib", []), ("git+https://example.com/lib", ["new-dependency"])]
)
def test_a_requirement_on_a_path_is_no_new_dependency(where, rules):
    assert rules_on("requirements.txt", " click", f"+lib @ {where}") == rules
    assert rules_on("pyproject.toml", " dependencies = [", f'+  "lib @ {where}",', " ]") == rules
