"""The deciding check sees what setup makes of the job's commit. All packages are local."""

import compileall
import shutil
import zipfile
from importlib.util import find_spec

import pytest

from ops.sandbox import wheels
from tests.world import DATE, commit, order

# A build backend, which only the first setup can fetch. It compiles answer.c and copies words.py.
BACKEND = """
import pathlib, subprocess, sysconfig, zipfile

def build(folder, files):
    name = "app-1-py3-none-any.whl"
    files["app-1.dist-info/METADATA"] = "Metadata-Version: 2.1\\nName: app\\nVersion: 1\\n"
    files["app-1.dist-info/WHEEL"] = "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\n"
    with zipfile.ZipFile(pathlib.Path(folder, name), "w") as wheel:
        for path, text in (files | {"app-1.dist-info/RECORD": ""}).items():
            wheel.writestr(path, text)
    return name

def build_wheel(folder, *_, **__):
    return build(folder, {"words.py": pathlib.Path("src/words.py").read_text()})

def build_editable(folder, *_, **__):
    subprocess.run(["cc", "-shared", "-fPIC", "-o", "src/answer.so", "src/answer.c"], check=True)
    return build(folder, {"app.pth": str(pathlib.Path("src").resolve())})
"""
PROJECT = {
    ".gitignore": "*.so\nignored/\n",
    "pyproject.toml": '[project]\nname = "app"\nversion = "1"\nrequires-python = ">=3.11"\n'
    '[build-system]\nrequires = ["builder"]\nbuild-backend = "builder"\n',
    "src/words.py": "HELLO = 1\n",
    "src/answer.c": "int answer(void) { return 42; }\n",
}
EXTENSION_WORKS = (
    """.venv/bin/python -c 'import ctypes, words; assert ctypes.CDLL("src/answer.so").answer() == 42'"""
)
WHEEL = "builder-1-py3-none-any.whl"


@pytest.fixture
def registry(world, home):
    """A folder with the backend's wheel. Like a credential, it is hidden from all but the first setup."""
    (folder := home / ".config/pip/wheels").mkdir(parents=True)
    with zipfile.ZipFile(folder / WHEEL, "w") as wheel:
        wheel.writestr("builder.py", BACKEND)
        wheel.writestr("builder-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: builder\nVersion: 1\n")
        wheel.writestr(
            "builder-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
        )
        wheel.writestr("builder-1.dist-info/RECORD", "")
    world.env |= {"PIP_FIND_LINKS": str(folder), "PIP_NO_INDEX": "1"}
    commit(world.repo, PROJECT)
    return folder


@pytest.fixture
def pip():
    """In the sandbox it cannot keep its bytecode, and compiling is most of its time."""
    compileall.compile_dir(find_spec("pip").submodule_search_locations[0], quiet=2)
    return "python3 -m venv --without-pip .venv && python3 -m pip --python .venv/bin/python install"


def night(world, setup, check, *edits):
    """One job for each edit. Returns their reasons, None for done, and the report."""
    world.charter(parallel=1, attempts=1, app={"setup": setup, "check": check})
    keys = [f"N-{number}" for number, _ in enumerate(edits, 1)]
    world.orders(*map(order, keys))
    for key, edit in zip(keys, edits, strict=True):
        world.does(key, edit)
    jobs = world.run(exits=None)["jobs"]
    return [jobs[key]["reason"] for key in keys], world.read(f"pm/nights/{DATE}.md")


def test_an_editable_pip_project_is_compiled_again_and_draws_no_alarm(world, registry, pip):
    edits = "perl -pi -e s/42/41/ src/answer.c", "echo '# a comment' | tee -a pyproject.toml src/words.py"
    reasons, report = night(world, f"{pip} -e .", EXTENSION_WORKS, *edits)
    assert reasons == ["check", None]
    assert "The setup of app" not in report and "base's packages" not in report


def test_a_syntax_error_is_seen_through_a_plain_pip_install(world, registry, pip):
    reasons, _ = night(
        world, f"{pip} .", ".venv/bin/python -c 'import words'", "echo 'def (' >> src/words.py"
    )
    assert reasons == ["check"]
    assert any("SyntaxError" in log.read_text() for log in world.home.glob(".night/attempts/*/N-1/check-*"))


@pytest.mark.parametrize(
    "download", ["", "(test -f data.so || cp ~/.config/pip/wheels/* data.so) && "], ids=["anew", "over"]
)
def test_uv_builds_again_in_a_fresh_clone_and_over_the_base(world, registry, home, download):
    shutil.copytree(registry, home / "wheels")
    setup = f"{download}uv sync --no-index --find-links {home}/wheels"
    reasons, report = night(world, setup, EXTENSION_WORKS, "perl -pi -e s/42/41/ src/answer.c")
    assert reasons == ["check"] and "The setup of app" not in report


def test_generated_files_are_those_of_the_commit_whether_tracked_or_not(world):
    commit(world.repo, {"schema": "good\n", "tracked": "good\n", "old.in": ""})
    setup = "cp schema tracked && grep -v broken schema && mkdir -p ignored && cp *.in ignored"
    check = "grep good tracked && test -f ignored/old.in"
    edits = "mv old.in new.in", "echo broken > schema", "echo overwritten > tracked"
    reasons, _ = night(world, setup, check, *edits)
    assert reasons == ["check", "check", None]
    assert "does not follow your edits" in world.prompts("N-1")[0]


@pytest.mark.parametrize(
    ("setup", "why"),
    [
        ("cp ~/.netrc fetched", "cannot run again"),
        ("test -f fetched || (test -s ~/.netrc && cp ~/.netrc fetched) || true", "finds nothing to do"),
    ],
)
def test_a_setup_that_cannot_be_run_again_is_told_once(world, home, setup, why):
    (home / ".netrc").write_text("secret")
    reasons, report = night(
        world, f"({setup}) && ! test -f fetched -a ! -s fetched", "test -s fetched", ">a", ">b"
    )
    assert reasons == [None, None]
    assert report.count("The setup of app") == 1 and why in report and "at the start of" in report


def test_a_kept_wheel_has_the_packages_programs_and_nothing_from_outside(tmp_path):
    site = tmp_path / "copy/.venv/lib/python3.11/site-packages"
    files = {
        "tool.py": "pass\n" * 100_000,
        "../../../bin/tool": "",
        "tool-1.dist-info/INSTALLER": "pip\n",
        "tool-1.dist-info/WHEEL": "Tag: py2-none-any\nTag: py3-none-any\n",
    }
    record = "".join(f"{path},,\n" for path in [*files, "link", tmp_path / "secret"])
    for path, text in (files | {"tool-1.dist-info/RECORD": record}).items():
        (site / path).parent.mkdir(parents=True, exist_ok=True)
        (site / path).write_text(text)
    (tmp_path / "secret").write_text("secret")
    (site / "link").symlink_to(tmp_path / "secret")
    wheels.keep(tmp_path / "copy", site.glob("*/RECORD"), tmp_path)
    wheel = wheels.folder(tmp_path) / "tool-1-py2.py3-none-any.whl"
    assert wheel.stat().st_size < 50_000  # compressed, since every copy has a duplicate
    packed = zipfile.ZipFile(wheel).namelist()
    assert {name for name in packed if "dist-info" not in name} == {"tool.py", "tool-1.data/data/bin/tool"}
