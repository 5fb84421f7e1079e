"""What transcripts cost, as `night cost` adds it up."""

from health.cost import total
from health.transcripts.files import find
from health.transcripts.spending import entries, priced
from health.transcripts.usage import read_usage


def spend(paths):
    return total(entries((path, priced(read_usage(path))) for path in find(paths)))
