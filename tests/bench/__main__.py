"""`python -m tests.bench [NAME…]` prints each figure as a ratio to its baseline, and exits 1 on a miss."""

import importlib
import pkgutil
import sys
import tempfile
from pathlib import Path

modules = [module.name for module in pkgutil.iter_modules([str(Path(__file__).parent)])]
missed = False
not_timings = ("__main__", "measure", "repositories", "scene", "honest_commits", "cheats")
for name in sys.argv[1:] or [name for name in modules if name not in not_timings]:
    with tempfile.TemporaryDirectory(prefix="bench-") as scratch:
        for figure in importlib.import_module(f"tests.bench.{name}").figures(Path(scratch)):
            holds = figure.ratio <= figure.limit
            missed |= not holds
            print(
                f"{'ok  ' if holds else 'MISS'} {figure.ratio:5.2f}× (limit {figure.limit:g}×)  {figure.name}"
                f"  [{figure.measured:.3f} / {figure.baseline:.3f} {figure.unit}]",
                flush=True,
            )
sys.exit(missed)
