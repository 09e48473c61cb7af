"""The lock-order graph as a table, JSON or a diagram."""

from lockcheck.explain.lock_graph import Cycle, LockGraph, Order
from lockcheck.report import graphviz
from lockcheck.report.diagram import Arrow, Diagram, Node, Tone, dot_text, mermaid_text
from lockcheck.report.json_format import VERSION, to_json
from lockcheck.report.table import paragraphs, table, trace_lines
from lockcheck.report.tally import count
from lockcheck.report.terminal import BOLD, SEVERITY_STYLES, paint, printable

_FEW_ARROWS = 30
"""With more than these, only those of reported cycles are labelled, and locks share boxes."""
_MOST_CALLS_SHOWN = 6


def render_graph(graph: LockGraph, format_name: str, colour: bool, verbose: bool) -> str:
    if format_name == "table":
        return _text(graph, colour, verbose)
    if format_name == "json":
        edges = [order_object(order) for order in graph.orders]
        cycles = [_cycle_object(cycle) for cycle in graph.cycles]
        return to_json({"version": VERSION, "locks": graph.locks, "edges": edges, "cycles": cycles})
    diagrams = [_graph_diagram(graph)]
    if format_name == "svg":
        return graphviz.svg(diagrams, "--lock or --cycles")
    return dot_text(diagrams) if format_name == "dot" else mermaid_text(diagrams)


def order_object(order: Order) -> dict[str, object]:
    witness = [note._asdict() for note in order.witness]
    return {"from": order.outer, "to": order.inner, "in_cycle": order.in_cycle, "witness": witness}


def _cycle_object(cycle: Cycle) -> dict[str, object]:
    finding = cycle.finding
    return {
        "locks": cycle.locks,
        "severity": finding.severity if finding else None,
        "fingerprint": finding.fingerprint if finding else None,
    }


def _text(graph: LockGraph, colour: bool, verbose: bool) -> str:
    if not graph.orders:
        return "No lock order to show.\n"
    reported = _reported(graph)
    rows = [("HELD", "THEN TAKEN", "CYCLE", "PLACE", "WITNESS")]
    for order in graph.orders:
        mark = "reported" if order in reported else "yes" if order.in_cycle else "-"
        rows.append((order.outer, order.inner, mark, order.witness[0].where, " > ".join(_functions(order))))
    heading, *lines = table(rows)
    size = f"{count(len(graph.locks), 'lock')}, {count(len(graph.orders), 'edge')}"
    edges = [f"{paint('lock order', BOLD, colour)}: {size}", heading]
    for order, line in zip(graph.orders, lines, strict=True):
        edges += [line, *(trace_lines(order.witness, " " * 6) if verbose else ())]
    unreported = [f"cycle (not reported): {_ring(cycle)}" for cycle in graph.cycles if not cycle.finding]
    return paragraphs([edges, unreported, *(_cycle_lines(cycle, colour) for cycle in graph.cycles)])


def _cycle_lines(cycle: Cycle, colour: bool) -> list[str]:
    if cycle.finding is None:
        return []
    severity = cycle.finding.severity
    lines = [f"{paint(f'cycle ({severity})', SEVERITY_STYLES[severity], colour)}: {_ring(cycle)}"]
    for order in cycle.orders:
        lines += [printable(f"  {order.outer} -> {order.inner}"), *trace_lines(order.witness, " " * 4)]
    return lines


def _ring(cycle: Cycle) -> str:
    return printable(" -> ".join((*cycle.locks, cycle.locks[0])))


def _reported(graph: LockGraph) -> set[Order]:
    return {order for cycle in graph.cycles if cycle.finding for order in cycle.orders}


def _functions(order: Order) -> list[str]:
    return [note.function for note in order.witness[1:]]


def _graph_diagram(graph: LockGraph) -> Diagram:
    reported = _reported(graph)
    alarmed = {order.outer for order in reported}
    few = len(graph.orders) <= _FEW_ARROWS
    boxes = [(name,) for name in graph.locks] if few else _boxes(graph)
    nodes = [
        Node(box[0], box, Tone.FOCUS if box[0] in graph.focus else Tone.ALARM if box[0] in alarmed else Tone.PLAIN)
        for box in boxes
    ]
    sizes = {box[0]: len(box) for box in boxes}
    arrows = []
    for order in graph.orders:
        if order.outer in sizes and order.inner in sizes:
            tone = Tone.ALARM if order in reported else Tone.CAUTION if order.in_cycle else Tone.FAINT
            arrow = _arrow(order, tone, _functions(order)[:1] if few or order in reported else [])
            arrows.append(arrow if sizes[order.outer] == sizes[order.inner] == 1 else arrow._replace(tooltip=()))
    legend = (
        (True, "an arrow leads from a held lock to one taken inside it"),
        (reported, "red: reported cycle"),
        (any(arrow.tone is Tone.CAUTION for arrow in arrows), "amber: other cycle"),
    )
    focus = ", ".join(dict.fromkeys(name.partition("/")[0] for name in graph.focus))
    title = f"Lock order around {focus}" if focus else "Lock order"
    words = "  ·  ".join(text for shown, text in legend if shown)
    return Diagram(title, tuple(nodes), tuple(arrows), words, sideways=True)


def _boxes(graph: LockGraph) -> list[tuple[str, ...]]:
    """Locks with just the same neighbours share a box, unless they are in focus or in a cycle."""
    neighbours: dict[str, set[tuple[str, str]]] = {name: set() for name in graph.locks}
    for order in graph.orders:
        neighbours[order.outer].add(("inside", order.inner))
        neighbours[order.inner].add(("outside", order.outer))
    apart = {*graph.focus, *(name for order in graph.orders if order.in_cycle for name in order[:2])}
    boxes: dict[object, list[str]] = {}
    for name, own in neighbours.items():
        boxes.setdefault(name if name in apart else frozenset(own), []).append(name)
    return [tuple(box) for box in boxes.values()]


def cycle_diagram(cycle: Cycle) -> Diagram:
    """Each arrow carries its chain of calls."""
    arrows = []
    for order in cycle.orders:
        first, *calls = _functions(order)
        if len(calls) > _MOST_CALLS_SHOWN:
            calls[_MOST_CALLS_SHOWN - 2 : -1] = ["..."]
        arrows.append(_arrow(order, Tone.ALARM, [first, *(f"→ {name}" for name in calls)]))
    return Diagram("", tuple(Node(name, (name,), Tone.ALARM) for name in cycle.locks), tuple(arrows))


def _arrow(order: Order, tone: Tone, label: list[str]) -> Arrow:
    tooltip = tuple(f"{note.where}: {note.function}: {note.message}" for note in order.witness)
    return Arrow(order.outer, order.inner, tuple(label), tone, tooltip=tooltip)
