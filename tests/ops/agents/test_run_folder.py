from ops.agents.claude import CLI
from ops.agents.protocol import Result
from ops.agents.run_folder import Tail, load, save


def test_a_tail_gives_each_whole_event_once(tmp_path):
    tail = Tail(file := tmp_path / "stream.jsonl")
    assert list(tail) == []

    file.write_bytes(b'{"n": 1}\nwarning\n[]\n\xff\n{"n":')
    assert list(tail) == [{"n": 1}]

    with file.open("ab") as more:
        more.write(b' 2}\n{"image": "' + b"x" * 9 * 2**20 + b'"}\n{"n": 3}\n')
    assert list(tail) == [{"n": 2}, {"n": 3}]


def test_half_an_emoji_in_an_answer_is_saved(tmp_path):
    result = Result(ending="completed", answer={"note": "\ud83d"})
    save(tmp_path / "result.json", result)

    assert load(tmp_path / "result.json", Result) == result


def test_the_binary_is_the_named_one_then_paths_then_the_pinned_one(tmp_path, monkeypatch):
    (on_path := tmp_path / "claude").touch(mode=0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("CLAUDE_BIN", str(CLI.pinned()))
    assert CLI.program() == CLI.pinned()

    monkeypatch.delenv("CLAUDE_BIN")
    assert CLI.program() == on_path

    on_path.unlink()
    assert CLI.program() == CLI.pinned()
