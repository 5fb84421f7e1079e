"""Where the machine's power comes from, whether that allows a lane to start, and keeping it awake."""

import contextlib
import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from ops.machine import process, supervising
from pm.book.schema import Charter, Lane

DAY_LANE_PERCENT = 50
SUPPLIES = Path("/sys/class/power_supply")
LIDS = Path("/proc/acpi/button/lid")
SYSTEMD_BOOTED = Path("/run/systemd/system")
_INHIBIT = ["systemd-inhibit", "--what=sleep", "--who=Night Orders", "--why=Orders are being worked"]


@dataclass(frozen=True)
class Power:
    mains: bool = True
    percent: float | None = None  # None: no battery
    lid_open: bool | None = None  # None: no lid

    def refusal(self, lane: Lane, min_battery_percent: float) -> str | None:
        """Why `lane` may not start on this power, if it may not."""
        if self.percent is not None and self.percent < min_battery_percent:
            return f"the battery is at {self.percent:g}%, under min_battery_percent ({min_battery_percent:g})"
        if self.mains:
            return None
        if lane == "night":
            return "the machine is not on mains power"
        if self.lid_open is False:
            return "the machine is on battery with its lid closed"
        if (self.percent or 0) < DAY_LANE_PERCENT:
            return f"the machine is on battery with less than {DAY_LANE_PERCENT}% left"
        return None


def read_power() -> Power:
    return _from_pmset() if shutil.which("pmset") else _from_sysfs()


def dusk_warnings(charter: Charter) -> list[str]:
    """What the person can still do about the charger and the lid before going to bed."""
    power = read_power()
    warnings = []
    if not power.mains:
        warnings.append("Plug the charger in: a scheduled night does not start on battery.")
    if power.lid_open:
        warnings.append("Leave the lid open: closing it puts the machine to sleep, and nothing can wake it.")
    if power.percent is not None and not charter.keep_awake:
        warnings.append("keep_awake is off, so this machine may fall asleep before the night starts.")
    return warnings


@contextlib.contextmanager
def awake() -> Iterator[None]:
    """Keep the machine from idle sleep for the block, where the system allows it. A closed lid still wins."""
    if shutil.which("caffeinate"):
        holder = ["caffeinate", "-i", "-s", "-w", str(os.getpid())]
    elif SYSTEMD_BOOTED.exists():
        holder = [*_INHIBIT, "sleep", "infinity"]
    else:
        yield
        return
    with (
        tempfile.TemporaryDirectory() as scratch,
        supervising.running(holder, cwd=Path("/"), env=os.environ, output=Path(scratch, "said")),
    ):
        yield


def stay_awake(seconds: int) -> None:
    """Hold the machine awake beyond this process's life. The hold ends by itself, so none is ever stuck."""
    if shutil.which("caffeinate"):
        # In a process group of its own, which launchd leaves alone when the tick ends.
        process.run(["/bin/sh", "-c", f"caffeinate -s -t {seconds} </dev/null >/dev/null 2>&1 &"], timeout=10)
    elif SYSTEMD_BOOTED.exists():
        # In a unit of its own, since systemd ends all that a tick leaves behind.
        process.run(["systemd-run", "--user", "--collect", *_INHIBIT, "sleep", str(seconds)], timeout=10)


def _from_pmset() -> Power:
    batteries = process.run(["pmset", "-g", "batt"], timeout=10).stdout.decode(errors="replace")
    lids = process.run(["ioreg", "-r", "-k", "AppleClamshellState", "-d", "1"], timeout=10).stdout
    charge = re.search(r"InternalBattery.*?(\d+)%", batteries)
    lid = re.search(rb'"AppleClamshellState" = (Yes|No)', lids)
    return Power(
        mains="'AC Power'" in batteries,  # not the word "charging", which a charge limit takes away
        percent=float(charge[1]) if charge else None,
        lid_open=lid[1] == b"No" if lid else None,
    )


def _from_sysfs() -> Power:
    """Read directly, since psutil takes a mouse for the battery and misses a charger with an unusual name."""
    own = [supply for supply in SUPPLIES.glob("*") if _read(supply / "scope") != "Device"]
    batteries = [supply for supply in own if _read(supply / "type") == "Battery"]
    charges = [float(charge) for battery in batteries if (charge := _read(battery / "capacity"))]
    lids = [_read(state) for state in LIDS.glob("*/state")]
    return Power(
        mains=any(_read(supply / "online") not in ("", "0") for supply in own if supply not in batteries)
        or all(_read(battery / "status") != "Discharging" for battery in batteries),
        percent=round(sum(charges) / len(charges)) if charges else None,
        lid_open=any("open" in lid for lid in lids) if lids else None,
    )


def _read(attribute: Path) -> str:
    try:
        return attribute.read_text().strip()
    except OSError:  # each driver offers a different set
        return ""
