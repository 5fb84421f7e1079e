import os

import psutil
import pytest

from ops.machine import host, power
from ops.machine.power import Power
from pm.book.schema import Charter
from tests.world import wait_for

MAINS, BATTERY = "Now drawing from 'AC Power'\n", "Now drawing from 'Battery Power'\n"
INTERNAL = " -InternalBattery-0 (id=4653155)\t"
OPEN = '  | "AppleClamshellCausesSleep" = Yes\n  | "AppleClamshellState" = No\n'
CLOSED = '  | "AppleClamshellCausesSleep" = No\n  | "AppleClamshellState" = Yes\n'


@pytest.mark.parametrize(
    ("pmset", "ioreg", "expected"),
    [
        (f"{BATTERY}{INTERNAL}64%; discharging; 3:20 remaining present: true", OPEN, Power(False, 64, True)),
        (f"{BATTERY} -InternalBattery-0\t64%; discharging; (no estimate)", CLOSED, Power(False, 64, False)),
        (f"{MAINS}{INTERNAL}35%; charging; 1:30 remaining present: true", OPEN, Power(True, 35, True)),
        (f"{MAINS}{INTERNAL}80%; AC attached; not charging present: true", CLOSED, Power(True, 80, False)),
        (f"{MAINS} -Back-UPS (id=1)\t12%; charging\n{INTERNAL}100%; charged;", OPEN, Power(True, 100, True)),
        ("Now drawing from 'UPS Power'\n -Back-UPS (id=1)\t90%; discharging", "", Power(False, None, None)),
        (MAINS, "", Power()),
    ],
)
def test_a_mac_is_read(tools, fp, pmset, ioreg, expected):
    tools.add("pmset")
    fp.register(["pmset", "-g", "batt"], stdout=pmset)
    fp.register(["ioreg", "-r", "-k", "AppleClamshellState", "-d", "1"], stdout=ioreg)
    assert power.read_power() == expected


@pytest.mark.parametrize(
    ("supplies", "expected"),
    [
        ({}, Power()),
        ({"hidpp_battery_0": "type=Battery scope=Device capacity=5 status=Discharging"}, Power()),
        ({"BAT0": "type=Battery capacity=80 status=Not", "ADP1": "type=Mains online=1"}, Power(True, 80)),
        ({"BAT0": "type=Battery capacity=9 status=Discharging", "usb": "type=USB online=1"}, Power(True, 9)),
        (
            {
                "BAT0": "type=Battery capacity=100 status=Full",
                "BAT1": "type=Battery capacity=40 status=Discharging",
                "AC": "type=Mains online=0",
            },
            Power(False, 70),
        ),
    ],
)
def test_linux_is_read(tmp_path, monkeypatch, supplies, expected):
    for name, attributes in supplies.items():
        (tmp_path / "supplies" / name).mkdir(parents=True)
        for attribute, value in (pair.split("=") for pair in attributes.split()):
            (tmp_path / "supplies" / name / attribute).write_text(f"{value}\n")
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(power, "SUPPLIES", tmp_path / "supplies")
    monkeypatch.setattr(power, "LIDS", tmp_path / "lids")
    assert power.read_power() == expected


@pytest.mark.parametrize(
    ("state", "lanes"),
    [
        (Power(), ["night", "day"]),
        (Power(True, 20, False), ["night", "day"]),
        (Power(True, 19, True), []),
        (Power(False, 50, True), ["day"]),
        (Power(False, 49, True), []),
        (Power(False, 100, False), []),
    ],
)
def test_which_lanes_may_start(state, lanes):
    assert [lane for lane in ("night", "day") if not state.refusal(lane, 20)] == lanes


def test_dusk_warns_of_the_charger_and_the_lid(tools):
    tools.power("Battery Power")
    charger, lid = power.dusk_warnings(Charter())
    assert "charger" in charger and "lid" in lid
    tools.power(lid="closed")  # yet awake: docked
    assert power.dusk_warnings(Charter()) == []
    assert "keep_awake" in power.dusk_warnings(Charter(keep_awake=False))[0]


def test_the_machine_is_held_awake_for_the_block_only(tools):
    tools.add("caffeinate", 'echo $$ >"$0.new"; mv "$0.new" "$0.pid"; exec sleep 600')
    with power.awake():
        wait_for((tools.folder / "caffeinate.pid").exists)
        holder = psutil.Process(int((tools.folder / "caffeinate.pid").read_text()))
    assert not holder.is_running()
    assert tools.calls("caffeinate") == [["-i", "-s", "-w", str(os.getpid())]]


def test_a_refused_inhibitor_is_no_error(tools, monkeypatch, capfd):
    tools.add("systemd-inhibit", "echo Access denied >&2; exit 1")
    monkeypatch.setattr(power, "SYSTEMD_BOOTED", tools.folder)
    monkeypatch.setattr(power.shutil, "which", lambda name: None)
    with power.awake():
        wait_for(lambda: tools.calls("systemd-inhibit"))
    assert capfd.readouterr() == ("", "")


def test_host_names_one_machine(tools):
    tools.add("scutil", "echo Annas-MacBook")
    for name in ("", os.uname().nodename.upper(), "annas-macbook.local"):
        assert host.refusal(Charter(host=name)) is None
    assert "host is elsewhere" in host.refusal(Charter(host="elsewhere"))
