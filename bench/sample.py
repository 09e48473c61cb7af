#!/usr/bin/env python3
"""Draws the errors and warnings that are to be judged, and counts the verdicts on them.

sample.py draw FINDINGS.json [FOLDER...]    a seeded sample of each rule's alarms, as JSON lines
sample.py count VERDICTS.jsonl              precision by rule, as a Markdown table
"""

import argparse
import json
import random
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Any

Json = dict[str, Any]


def by_rule(records: Iterable[Json]) -> dict[str, list[Json]]:
    groups = defaultdict(list)
    for record in records:
        groups[record["rule"]].append(record)
    return dict(sorted(groups.items()))


def draw(findings: list[Json], folders: list[str], size: int, seed: int) -> list[Json]:
    """Each record says how many alarms of its rule it was drawn from."""
    prefixes = tuple(folder.rstrip("/") + "/" for folder in folders) or ("",)
    alarms = (f for f in findings if f["severity"] != "note" and f["path"].startswith(prefixes))
    return [
        {**finding, "drawn_from": len(group)}
        for rule, group in by_rule(alarms).items()
        for finding in random.Random(f"{seed} {rule}").sample(group, min(size, len(group)))
    ]


def count(verdicts: list[Json]) -> str:
    lines = ["| Rule | Alarms | Judged | True | Precision |", "|---|---:|---:|---:|---:|"]
    alarms, expected = 0, 0.0
    for rule, group in by_rule(verdicts).items():
        true, total = sum(v["verdict"] == "true" for v in group), group[0].get("drawn_from", len(group))
        alarms, expected = alarms + total, expected + total * true / len(group)
        lines.append(f"| `{rule}` | {total:,} | {len(group)} | {true} | {true / len(group):.0%} |")
    true = sum(v["verdict"] == "true" for v in verdicts)
    lines.append(f"| The sample | | {len(verdicts)} | {true} | {true / len(verdicts):.0%} |")
    lines.append(f"| All alarms, each rule weighted by its number | {alarms:,} | | | {expected / alarms:.0%} |")
    return "\n".join(lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", choices=("draw", "count"))
    parser.add_argument("file", type=Path)
    parser.add_argument("folders", nargs="*")
    parser.add_argument("--size", type=int, default=20, help="alarms per rule")
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    text = args.file.read_text("utf-8")
    if args.what == "count":
        print(count([json.loads(line) for line in text.splitlines()]))
    else:
        for record in draw(json.loads(text)["findings"], args.folders, args.size, args.seed):
            print(json.dumps(record))


if __name__ == "__main__":
    main()
