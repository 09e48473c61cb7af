"""Whether one build has all the code that a claim goes through."""

from collections.abc import Iterable, Iterator
from os.path import dirname

from lockcheck.ir.facts import Function, Site
from lockcheck.ir.graph import Span
from lockcheck.ir.trees import architecture
from lockcheck.link.chains import Chain
from lockcheck.link.places import Place
from lockcheck.link.program import Program
from lockcheck.verify.memos import per_program


def unshown_builds(program: Program, places: Iterable[Place]) -> Iterator[str]:
    distinct: dict[Function, set[Span]] = {}
    for function, span in places:
        distinct.setdefault(function, set()).add(span)
    built_for = sorted({name for function in distinct if (name := architecture(function.realm, function.path))})
    if len(built_for) > 1:
        yield f"that one kernel has the code of {' and of '.join(built_for)}"
    if apart := program.programs.apart_among(list(distinct)):
        yield f"that one program has both `{apart[0].name}` and `{apart[1].name}`, whose files each have an entry point"
    choices = dict.fromkeys(choice for function in distinct for choice in function.choices)
    for function in distinct if choices else ():
        if len(forms := program.symbols.variants(function.symbol)) == 1:
            continue
        needed = distinct[function] & _operations(program, function)
        unfit = (form for form in forms if not (needed and needed <= _operations(program, form)))
        others = {choice for form in unfit for choice in form.choices}
        for choice in (choice for choice in choices if choice in others and choice not in function.choices):
            yield f"that `{function.name}` has this form though {choice}"


def unshown_interposers(program: Program, chain: Chain) -> Iterator[str]:
    """A library that is made to be preloaded defines the C library's functions, but not for its own project."""
    for edge in chain.edges():
        if edge.site.callee in program.knowledge.names.interposed and edge.callee.path != edge.caller.path:
            yield f"that `{edge.caller.name}` is linked with this `{edge.callee.name}`, and not with the C library's"


@per_program
def _operations(program: Program, function: Function) -> set[Span]:
    """A form that has all of those which a claim goes through does as well."""
    return {site.span for site in function.sites} | {taking.hold.span for taking in function.acquisitions}


def other_forms(program: Program, function: Function, site: Site) -> Iterator[Function]:
    """The callee's forms, other than the one that calls are linked to, that the caller's own choices of `#if` pick."""
    callee = program.symbols.resolve(site.callee, function) if function.choices else None
    for form in program.symbols.variants(callee.symbol)[1:] if callee else ():
        if not set(form.choices).isdisjoint(function.choices):
            yield form


def is_of_another_program(program: Program, function: Function, name: str) -> bool:
    """Whether a callee has several definitions, and the one in use lies beside the `main` of another folder."""
    callee = program.symbols.resolve(name, function)
    if callee is None or len(program.symbols.definitions(name)) < 2 or dirname(callee.path) == dirname(function.path):
        return False
    entries = (entry for main in program.knowledge.names.entry_points for entry in program.symbols.definitions(main))
    return any(entry.path == callee.path for entry in entries)
