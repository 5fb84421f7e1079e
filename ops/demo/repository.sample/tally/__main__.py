import csv
import sys
from pathlib import Path

from tally.amounts import parse_cents
from tally.dates import parse_date

lines = Path(sys.argv[1]).read_text().splitlines()
entries = [(parse_date(row["date"]), parse_cents(row["amount"])) for row in csv.DictReader(lines)]
print(f"total {sum(cents for _, cents in entries) / 100:.2f}")
