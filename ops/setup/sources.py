"""The files that a repository's tests can be expected to need."""

import re
from collections import Counter
from pathlib import PurePosixPath

from ops.git.objects import Objects

_CODE = re.compile(r".*\.(py|[cm]?[jt]s|[jt]sx|c|cc|cpp|cxx|rs|go|rb|java|kt|php|cs|swift|exs?|sh)")
_ASIDE = re.compile(
    r"(^|[/_.-])(tests?|specs?|docs?|examples?|demos?|samples?|bench(marks?)?|scripts?|tools|vendor(ed)?"
    r"|third_party|fuzz(ing)?|fixtures?|migrations|dist|build|config|conftest|setup|noxfile|min|d)[/_.-]|(^|/)\.",
    re.IGNORECASE,
)


def sources(objects: Objects, commit: str) -> list[str]:
    """Those in the language with the most code come first, and the largest first among them."""
    blobs = {
        path: blob
        for path, (mode, blob) in objects.listing(commit).items()
        if mode.startswith("100") and _CODE.fullmatch(path) and not _ASIDE.search(path)
    }
    of_blob = objects.sizes(list(blobs.values()))
    sizes = {PurePosixPath(path): of_blob[blob] for path, blob in blobs.items() if of_blob.get(blob)}
    languages: Counter[str] = Counter()
    for path, size in sizes.items():
        languages[path.suffix] += size
    return [str(path) for path in sorted(sizes, key=lambda path: (-languages[path.suffix], -sizes[path]))]
