import pytest


@pytest.fixture(autouse=True)
def on_any_power(world):
    world.charter(keep_awake="no", min_battery_percent=0)
