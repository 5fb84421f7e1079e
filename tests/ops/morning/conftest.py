import pytest

from tests.landed import Landed


@pytest.fixture
def landed(world):
    return Landed(world)
