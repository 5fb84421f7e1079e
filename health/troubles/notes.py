"""Whether a note in somebody's own words asks for anything, and whether two ask for the same."""

import re

_ALIKE = 0.6  # the share of the longer note's words that the shorter has
_NO = {"no", "not", "never", "dont", "doesnt", "without", "avoid"}
_FILLER = """a an the this that these those it its i we you is are was be do does did to of for in on at
and or so also just still again please pls thanks thank few some small minor things nit nits below above
see comment comments look looks good great nice lgtm otherwise"""


def asks_something(note: str) -> bool:
    """A note such as "try again" or "this does not work" is no rule for a repository."""
    return len(note.split()) >= 3 and len(words_of(note) - _NO) >= 2


def words_of(note: str) -> set[str]:
    return set(re.findall(r"\w+", re.sub("['’]", "", note.casefold()))).difference(_FILLER.split())


def are_alike(one: set[str], other: set[str]) -> bool:
    """One may add a few words to the other. A word in another's place, or a "not", makes it a new note."""
    fewer, more = sorted((one, other), key=len)
    return (
        fewer <= more and len(fewer) >= _ALIKE * len(more) and _NO.isdisjoint(fewer) == _NO.isdisjoint(more)
    )
