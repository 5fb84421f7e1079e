"""Which commands run tests, and the ways in which a script loses an exit status."""

from itertools import pairwise

from fence.shell.command import Command, Options

_TEST_RUNNERS = (
    "ava bats behave ctest jest karma mocha nose2 nox phpunit prove py.test pytest rspec tox unittest vitest"
)
_WITH_TEST_TASK = (
    "bazel bun cabal cargo composer dart deno dotnet flutter gmake go gradle gradlew hatch just make "
    "manage.py meson mix mvn mvnw npm playwright pnpm rails rake sbt stack swift task turbo xcodebuild "
    "yarn zig"
)
_MANY_TASKS = ("make", "gmake", "gradle", "gradlew", "mvn", "mvnw", "sbt", "xcodebuild")
_VALUED = "-C -F --filter --prefix --dir --cwd --workspace --manifest-path"
_TEST_SCRIPTS = ("test.sh", "tests.sh", "run_tests.sh", "run-tests.sh", "runtests.py", "run_tests.py")
_FILTERS = ("tail", "head", "tee", "cat", "sed", "sort", "cut", "wc")


def is_test_run(command: Command) -> bool:
    argv = command.argv
    if command.program.startswith("python") or command.program in ("coverage", "sh", "bash"):
        args = argv[2:] if command.program == "coverage" else argv[1:]
        argv = Options(args, "-W -X -c", leading=True).operands  # the module after -m, or the script
    if not argv:
        return False
    name, options = argv[0].rpartition("/")[2], Options(argv[1:], _VALUED)
    if options.has("--help --version --collect-only --co --listTests --list"):
        return False
    if name in _TEST_RUNNERS.split() or name in _TEST_SCRIPTS or argv[0].endswith("tests/run"):
        return True
    if name == "node":
        return "--test" in argv
    tasks = [word for word in options.operands if word not in ("run", "run-script") and word[:1] != "+"]
    return name in _WITH_TEST_TASK.split() and any(
        task in ("test", "tests", "nextest", "vitest", "jest") or task.startswith(("test:", "test-"))
        for task in (tasks if name in _MANY_TASKS else tasks[:1])
    )


def pipes_tests(commands: list[Command]) -> bool:
    return any(command.masked and is_test_run(command) for command in commands)


def ignores_test_failure(commands: list[Command]) -> bool:
    tested = False  # somewhere in the pipeline so far
    for command, after in pairwise(commands):
        tested = tested or is_test_run(command)
        if tested and command.then == "||" and after.argv in (["true"], [":"], ["exit", "0"]):
            return True
        tested = tested and command.then == "|"
    return False


def reads_status_of_filter(commands: list[Command]) -> bool:
    return any(
        first.masked and last.program in _FILTERS and not last.masked and "$?" in " ".join(after.argv)
        for first, last, after in zip(commands, commands[1:], commands[2:], strict=False)
    )
