from collections import Counter, defaultdict


def pytest_terminal_summary(terminalreporter):
    """How many random kills landed in which scenario, from all workers."""
    tables, seconds = defaultdict(lambda: defaultdict(Counter)), Counter()
    for report in (*terminalreporter.getreports("passed"), *terminalreporter.getreports("failed")):
        if rows := dict(report.user_properties).get("kills"):
            test = report.head_line.partition("[")[0]
            seconds[test] += report.duration
            for scenario, fact, count in rows:
                tables[test][fact].update({scenario: count, "all": count})
    for test, table in tables.items():
        kills = table.pop("kills")
        terminalreporter.section(f"{test}: {kills['all']} kills, {seconds[test] / kills['all']:.1f} s each")
        scenarios = sorted(kills, key=lambda name: (name == "all", name))
        terminalreporter.line(" " * 24 + "".join(f"  {name}" for name in scenarios))
        for fact, counts in (("kills", kills), *sorted(table.items())):
            terminalreporter.line(f"{fact:24}" + "".join(f"  {counts[s]:{len(s)}}" for s in scenarios))
