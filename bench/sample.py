#!/usr/bin/env python3
"""Draws the errors and warnings that are to be judged, and counts the verdicts on them.

sample.py draw REPORT.json... [FOLDER...]    a seeded sample of each rule's alarms, as JSON lines
sample.py edges GRAPH.json... --root TREE    a seeded sample of lock-order edges with their witnesses, as Markdown
sample.py count VERDICTS.jsonl               precision by rule, as a Markdown table
sample.py kept REPORT.json VERDICTS.jsonl    what has become of judged alarms in a newer report on the same tree
"""

import argparse
import json
import os
import random
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Any

Json = dict[str, Any]

PARTS = 4
TUNED_ON = "drivers/infiniband/"
FATES = ALARM, MOVED, OPEN, GONE = "Still an alarm", "Blamed elsewhere", "An open claim", "Refuted or absent"


def part_of(path: str) -> int:
    """Part 0 is open for tuning. Each of the others stays unread until its round."""
    return 0 if path.startswith(TUNED_ON) else zlib.crc32(os.path.dirname(path).encode()) % PARTS


def findings_in(report: Path) -> list[Json]:
    return list(json.loads(report.read_text("utf-8"))["findings"])


def alarms_in(report: Path) -> list[Json]:
    return [finding for finding in findings_in(report) if finding["severity"] != "note"]


def verdicts_in(path: Path) -> list[Json]:
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()]


def _subject(alarm: Json) -> tuple[str, str, str]:
    """What stays the same when another version words or places an alarm differently."""
    return alarm["rule"], alarm["path"], alarm["function"]


def eligible(reports: list[Path], folders: list[str], part: int | None, older: list[Path]) -> list[Json]:
    """Each alarm once, in an order that does not depend on how the alarms are spread over the reports."""
    prefixes = tuple(folder.rstrip("/") + "/" for folder in folders) or ("",)
    known = {_subject(alarm) for report in older for alarm in alarms_in(report)}
    found = {
        (alarm["path"], alarm["line"], alarm["column"], alarm["rule"], alarm["fingerprint"]): {
            **alarm,
            "report": report.name,
        }
        for report in sorted(reports)
        for alarm in alarms_in(report)
        if alarm["path"].startswith(prefixes) and part in (None, part_of(alarm["path"]))
        if _subject(alarm) not in known
    }
    return [found[place] for place in sorted(found)]


def by_rule(records: Iterable[Json]) -> dict[str, list[Json]]:
    groups = defaultdict(list)
    for record in records:
        groups[record["rule"]].append(record)
    return dict(sorted(groups.items()))


def draw(alarms: list[Json], size: int, seed: int) -> list[Json]:
    """Each record says how many alarms of its rule it was drawn from."""
    return [
        {**alarm, "drawn_from": len(group)}
        for rule, group in by_rule(alarms).items()
        for alarm in random.Random(f"{seed} {rule}").sample(group, min(size, len(group)))
    ]


def draw_evenly(alarms: list[Json], size: int, seed: int) -> list[Json]:
    """Every alarm is as likely to be drawn, whatever its rule. Each record says how many there were."""
    return [{**alarm, "out_of": len(alarms)} for alarm in random.Random(seed).sample(alarms, min(size, len(alarms)))]


def draw_edges(graphs: list[Path], root: str, size: int, seed: int) -> str:
    """Every edge is as likely to be drawn, whatever its graph."""
    pooled = (edge for graph in graphs for edge in json.loads(graph.read_text("utf-8"))["edges"])
    edges = sorted(pooled, key=lambda edge: json.dumps([edge["from"], edge["to"], edge["witness"]]))
    drawn = random.Random(seed).sample(edges, min(size, len(edges)))
    lines = [f"# {len(drawn)} of {len(edges):,} lock-order edges, seed {seed}"]
    for number, edge in enumerate(drawn, 1):
        lines += ["", f"## id: {number}", f"root: {root}", ""]
        lines += [f"`{edge['to']}` is waited for while `{edge['from']}` is held.", ""]
        lines += [f"- {s['path']}:{s['line']}, `{s['function']}`: {s['message']}" for s in edge["witness"]]
    return "\n".join(lines)


def count(verdicts: list[Json]) -> str:
    lines = ["| Rule | Alarms | Judged | True | Precision |", "|---|---:|---:|---:|---:|"]
    alarms, expected = 0, 0.0
    for rule, group in by_rule(verdicts).items():
        true, total = sum(v["verdict"] == "true" for v in group), group[0].get("drawn_from", len(group))
        alarms, expected = alarms + total, expected + total * true / len(group)
        shown = "" if "out_of" in group[0] else f"{total:,}"
        lines.append(f"| `{rule}` | {shown} | {len(group)} | {true} | {true / len(group):.0%} |")
    true = sum(v["verdict"] == "true" for v in verdicts)
    lines.append(f"| The sample | | {len(verdicts)} | {true} | {true / len(verdicts):.0%} |")
    if "out_of" in verdicts[0]:
        lines.append(f"| All alarms | {verdicts[0]['out_of']:,} | | | {true / len(verdicts):.0%} |")
    else:
        lines.append(f"| All alarms, each rule weighted by its number | {alarms:,} | | | {expected / alarms:.0%} |")
    return "\n".join(lines)


def fate(verdict: Json, findings: list[Json]) -> tuple[str, Json | None]:
    """With the finding that shows it. One that is blamed elsewhere has a step on the judged line, as in a cycle."""
    alarms = [finding for finding in findings if finding["severity"] != "note"]
    line, renamed = (verdict["path"], verdict["line"]), {**verdict, **verdict.get("same_bug", {})}

    def passes(finding: Json) -> bool:
        return finding["rule"] == verdict["rule"] and any((s["path"], s["line"]) == line for s in finding["trace"])

    candidates = (
        *((ALARM, alarm) for alarm in alarms if _subject(alarm) == _subject(verdict)),
        *((MOVED, alarm) for alarm in alarms if passes(alarm) or _subject(alarm) == _subject(renamed)),
        *((OPEN, finding) for finding in findings if _subject(finding) == _subject(verdict) or passes(finding)),
    )
    return candidates[0] if candidates else (GONE, None)


def kept(verdicts: list[Json], findings: list[Json]) -> str:
    """A table, and then the true alarms that are not as they were, and the false ones that are not gone."""
    table, misses = [f"| Judged | {' | '.join(FATES)} |", "|---|" + "---:|" * len(FATES)], []
    for judged, wanted in (("true", ALARM), ("false", GONE)):
        fates = [(verdict, *fate(verdict, findings)) for verdict in verdicts if verdict["verdict"] == judged]
        counts = Counter(name for _, name, _ in fates)
        table.append(f"| {judged.capitalize()} | {' | '.join(str(counts[name]) for name in FATES)} |")
        for verdict, name, now in sorted(fates, key=lambda item: FATES.index(item[1])):
            if name != wanted:
                detail = _place(now) if now and name == MOVED else "; ".join(now.get("open", ())) if now else ""
                misses.append(f"- {judged}, {name.lower()}: {_place(verdict)}" + (detail and f": {detail}"))
    return "\n".join([*table, "", *misses]).strip()


def _place(alarm: Json) -> str:
    return f"{alarm['path']}:{alarm['line']} `{alarm['function']}` [{alarm['rule']}]"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    commands = parser.add_subparsers(dest="what", required=True)
    drawing = commands.add_parser("draw")
    drawing.add_argument("names", nargs="+", metavar="REPORT.json|FOLDER")
    drawing.add_argument("--size", type=int, default=20, help="alarms per rule")
    drawing.add_argument("--evenly", action="store_true", help="draw that many in all, whatever their rule")
    drawing.add_argument("--seed", type=int, default=1)
    drawing.add_argument("--part", type=int, choices=range(PARTS), help="only the files of this part of Linux")
    drawing.add_argument(
        "--not-in",
        type=Path,
        action="append",
        default=[],
        metavar="OLD.json",
        help="leave out the alarms that this report has for the same rule, path and function; may be repeated",
    )
    commands.add_parser("count").add_argument("verdicts", type=Path, metavar="VERDICTS.jsonl")
    keeping = commands.add_parser("kept")
    keeping.add_argument("report", type=Path, metavar="REPORT.json")
    keeping.add_argument("verdicts", type=Path, metavar="VERDICTS.jsonl")
    edges = commands.add_parser("edges")
    edges.add_argument("graphs", nargs="+", type=Path, metavar="GRAPH.json")
    edges.add_argument("--root", required=True, metavar="TREE", help="the folder in which the graphs were made")
    edges.add_argument("--size", type=int, default=40)
    edges.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    if args.what == "edges":
        print(draw_edges(args.graphs, args.root, args.size, args.seed))
        return
    if args.what == "count":
        print(count(verdicts_in(args.verdicts)))
        return
    if args.what == "kept":
        print(kept(verdicts_in(args.verdicts), findings_in(args.report)))
        return
    reports = [Path(name) for name in args.names if name.endswith(".json")]
    if not reports:
        drawing.error("name at least one report, ending in .json")
    folders = [name for name in args.names if not name.endswith(".json")]
    method = draw_evenly if args.evenly else draw
    for record in method(eligible(reports, folders, args.part, args.not_in), args.size, args.seed):
        print(json.dumps(record))


if __name__ == "__main__":
    main()
