"""A Mac's disk ignores case, which git is told in `core.ignorecase`. That setting stands in for it."""

from ops.git import objects, spelling
from ops.git.files import Files
from ops.git.repository import Repository
from tests.world import commit, git


def test_our_git_directory_knows_of_the_disk_what_git_init_would_find(world):
    ours = Repository(world.repo).objects
    git(ours.git_dir, "init", "-q", "--bare", "beside")
    usual = {"ignorecase": "false", "filemode": "true", "symlinks": "true", "precomposeunicode": "true"}
    for key, default in usual.items():
        asked = ("config", "--bool", f"--default={default}", f"core.{key}")
        assert ours.git(*asked) == git(ours.git_dir, "--git-dir=beside", *asked), key


def test_a_rename_of_case_alone_is_taken(world, tmp_path, monkeypatch):
    monkeypatch.setattr(objects, "_CONFIG", objects._CONFIG + "[core]\nignorecase = true\n")
    commit(world.repo, {"button.tsx": "a", "views/a.py": "b", "views/deep/b.py": "c", "kept/Same.py": "d"})
    repository = Repository(world.repo)
    repository.objects.ignores_case = True
    start, copy = repository.resolve("HEAD"), tmp_path / "copy"
    files = Files(repository.objects, copy, tmp_path / "index")
    files.clone(start)
    (copy / "button.tsx").rename(copy / "Button.tsx")
    (copy / "views").rename(copy / "Views")
    (copy / "Views/a.py").write_text("changed")
    (copy / "Views/new.py").touch()

    tree = files.take(start, lambda path: False, 2**20).tree

    before, after = (set(repository.objects.listing(side)) for side in (start, tree))
    assert before - after == {"button.tsx", "views/a.py", "views/deep/b.py"}
    assert after - before == {"Button.tsx", "Views/a.py", "Views/deep/b.py", "Views/new.py"}
    assert repository.objects.read(f"{tree}:Views/a.py") == b"changed"


def test_a_folder_that_git_left_in_its_old_case_is_renamed_but_nothing_behind_a_link(tmp_path):
    copy = tmp_path / "copy"
    for name in ("copy/views/a", "copy/views/b", "copy/Docs/a", "copy/Docs/b", "outside/a"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    (copy / "link").symlink_to(tmp_path / "outside")
    spelling.restore(copy, ["Views/A", "Views/b", "Docs/a", "docs/b", "link/A"])
    names = {str(path.relative_to(tmp_path)) for path in tmp_path.glob("**/?")}
    assert names == {"copy/Views/A", "copy/Views/b", "copy/Docs/a", "copy/Docs/b", "outside/a"}
