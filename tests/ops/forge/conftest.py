import pytest

from ops.forge import http


@pytest.fixture(autouse=True)
def _no_pause_before_a_retry(monkeypatch):
    monkeypatch.setattr(http, "_PAUSE", 0)
