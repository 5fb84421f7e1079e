import pytest

from tests.mornings import Morning


@pytest.fixture
def morning(tmp_path, monkeypatch):
    return Morning(tmp_path / "night", monkeypatch)
