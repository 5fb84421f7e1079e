"""What property tests share. With `MORE_EXAMPLES=50` they search fifty times as far."""

import copy
import os

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st

_MORE = int(os.environ.get("MORE_EXAMPLES", "1"))


def examples(count):
    """The same ones in every run, so that the suite is never red by chance."""
    allowed = [HealthCheck.function_scoped_fixture, HealthCheck.too_slow]
    return settings(
        max_examples=count * _MORE,
        derandomize=True,
        database=None,
        deadline=None,
        suppress_health_check=allowed,
    )


def soup(*pieces, most=40):
    return st.lists(st.sampled_from(pieces) | st.text(max_size=2), max_size=most).map("".join)


ODD_TEXTS = ["", " ", "1", "1.1", "\0", "\ud800", "a\nb", "{", '"', "\\", "²", "9" * 5000]
ODD_VALUES = st.sampled_from(
    [
        *ODD_TEXTS,
        None,
        True,
        False,
        0,
        -1,
        1,
        1.5,
        1e308,
        10**400,
        float("nan"),
        [],
        {},
        [1],
        [None],
        [{}],
        {"a": []},
    ]
)


def _places(value):
    inner = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for key, each in inner:
        yield value, key
        yield from _places(each)


@st.composite
def damaged(draw, whole, spare=()):
    """A copy of JSON data in which up to three values are gone, or are something else."""
    whole = copy.deepcopy(whole)
    for _ in range(draw(st.integers(1, 3))):
        if places := [place for place in _places(whole) if place[1] not in spare]:
            holder, key = places[draw(st.integers(0, len(places) - 1))]
            if draw(st.integers(0, 4)):
                holder[key] = copy.deepcopy(draw(ODD_VALUES))
            else:
                del holder[key]
    return whole
