"""Making a run of commits again on another one, with no checkout and no ref."""

from collections.abc import Iterable

from ops.git.objects import Objects


class Conflict(Exception):
    def __init__(self, commit: str) -> None:
        super().__init__(commit)
        self.commit = commit


def replay(objects: Objects, commits: Iterable[str], onto: str) -> str:
    """`commits`, oldest first, in a line on top of `onto`. Raises Conflict."""
    for commit in commits:
        parents = objects.git("rev-parse", f"{commit}^@").split()
        if parents == [onto]:
            onto = commit  # as it is, with its signature
        elif len(parents) == 1 and (made := objects.replay(commit, onto)):
            onto = made
        # A merge can be left out, unless somebody resolved or edited something in it.
        elif len(parents) != 2 or objects.merged(*parents) != objects.tree(commit):
            raise Conflict(commit)
    return onto
