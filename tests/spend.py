"""What transcripts cost, as `night cost` adds it up."""

from health.cost import total
from health.transcripts.files import find
from health.transcripts.spending import entries
from health.transcripts.usage import read_usage


def spend(paths):
    return total(entries(map(read_usage, find(paths))))
