import pytest

from tests.machine import BERLIN, Tools, time_zone


@pytest.fixture(autouse=True)
def berlin(home):
    with time_zone(BERLIN):
        yield


@pytest.fixture(autouse=True)
def tools(home, monkeypatch):
    tools = Tools(home / "tools", monkeypatch)
    tools.add("osascript")
    return tools
