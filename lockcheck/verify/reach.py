"""The need that a chain of calls is run to its end, with a lock held all the way."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass

from lockcheck.ir.facts import Function, Guards, Hold, Holding, Site
from lockcheck.ir.graph import Span
from lockcheck.ir.terms import plain
from lockcheck.link.chains import Chain, describe
from lockcheck.link.places import Step
from lockcheck.link.primitive_effects import ACQUIRE, FREE, SLEEP, UNMASK, Effect
from lockcheck.link.program import Program
from lockcheck.verify.builds import unshown_builds, unshown_interposers
from lockcheck.verify.claims import Need, Verdict, combined
from lockcheck.verify.conditions import unshown_tests
from lockcheck.verify.failures import unshown_failures
from lockcheck.verify.fatal_failures import unshown_survival
from lockcheck.verify.feasibility import feasibility
from lockcheck.verify.memos import per_program
from lockcheck.verify.premises import callees_premises, last_of_its_own, unshown_context, unshown_premises
from lockcheck.verify.references import last_reference, unshown_counts, unshown_frees
from lockcheck.verify.routes import Graphs, Path, Route, Stop
from lockcheck.verify.sizes import unshown_sizes
from lockcheck.verify.targets import unshown_tables, unshown_targets
from lockcheck.verify.wording import listed, taken

_MOST_ALTERNATIVES = 12


@dataclass(frozen=True)
class Reaches(Need):
    chain: Chain
    last: str
    """The message of the step at the chain's end. `{}` stands for the primitive or the lock there."""
    hold: Hold | None = None
    effect: Effect | None = None
    holding: Holding | None = None
    """The locks at the chain's first call."""
    prefix: str = ""
    """For the message of the first step."""
    from_entry: bool = False
    """The claim is about how the first function is entered, so it may be that which its own tests ask."""

    def screen(self, program: Program) -> Verdict:
        return self._screened(program, self.chain)

    def check(self, program: Program, graphs: Graphs, screened: Verdict) -> Verdict:
        """A chain that cannot be run refutes nothing while there is another with the same effect."""
        found = [self._searched(program, graphs, self.chain, screened)]
        if not found[0].is_shown and self.effect is not None:
            others, are_all = program.effects.alternatives(self.chain, _MOST_ALTERNATIVES)
            for chain in others:
                verdict = self._screened(program, chain)
                found.append(self._searched(program, graphs, chain, verdict) if verdict.is_shown else verdict)
                if found[-1].is_shown:
                    break
            if not are_all:
                found.append(screened._replace(unknown=("that one of too many chains of calls is possible",)))
        return min(found, key=lambda verdict: verdict.weakness)

    def may_be_shown(self, program: Program) -> bool:
        """Whether `screen` would let it through. This stops at the first doubt."""
        return not any(self._doubts(program, self.chain)) and last_reference(program, self.chain, self.hold).is_shown

    def _screened(self, program: Program, chain: Chain) -> Verdict:
        choices = tuple(choice for link in chain.links() for choice in link.function.choices)
        verdict = Verdict(unknown=tuple(self._doubts(program, chain)), remarks=choices, steps=self._steps(chain, ()))
        return combined([verdict, last_reference(program, chain, self.hold)])

    def _doubts(self, program: Program, chain: Chain) -> Iterator[str]:
        hold = self.hold
        yield from unshown_premises(program, chain, self.from_entry, self._last_insider(program, chain), None)
        is_in_a_process = self.effect and self.effect.what == ACQUIRE and program.kind(self.effect.lock).sleeps
        yield from unshown_context(program, chain, bool(is_in_a_process))
        yield from unshown_builds(program, (link.place for link in chain.links()))
        yield from unshown_interposers(program, chain)
        yield from unshown_targets(program, chain, hold)
        yield from self._arguments(program, chain)
        if self.effect is not None and self.effect.what == SLEEP and not chain.is_unconditional:
            if (sleeper := chain.end.label.strip("`")) in program.knowledge.names.sleeps_at_times:
                yield f"that `{sleeper}` is then given something for which it sleeps"
        if self.effect is not None and self.effect.what in (SLEEP, UNMASK):
            for edge in (edge for edge in chain.edges() if edge.callee.summary.never_returns):
                yield f"that it matters, as `{edge.callee.name}` does not return"
            # Such a variable tells the callees, and the platform's own checks, that the usual rules are off.
            for name in sorted(chain.function.sets.intersection(program.knowledge.names.context_tests)):
                yield f"that it matters while `{chain.function.name}` has set `{name}`"
        if hold is not None and self.holding is not None:
            if hold.lock.family not in self.holding.must and self._is_tested_later(chain, hold):
                yield f"that a later test goes this way on the paths that hold `{hold.name}`"
            if not _is_surely_taken(program, chain.function, hold):
                yield f"that `{plain(hold.through)}` returns with `{hold.name}` held"
            for site, other in _hidden_releases(program, chain.function, hold.span, hold.lock.family):
                if site.span != chain.span:
                    yield f"that `{plain(site.callee)}` does not release `{hold.name}` first, as `{other.name}` would"
        if self.effect is not None and (implied := program.knowledge.implied_locks.get(self.effect.lock.cls)):
            yield from _in_sections(program, chain, implied.unless)

    def _last_insider(self, program: Program, chain: Chain) -> int:
        """The last link that only ever runs under the lock. Its tests cannot be meant for callers without it."""
        if self.hold is None:
            return last_of_its_own(program, chain, self.from_entry)
        family = self.hold.lock.family
        links = enumerate(chain.links())
        return max((at for at, link in links if family and program.only_runs_under(link.function, family)), default=0)

    def _is_tested_later(self, chain: Chain, hold: Hold) -> bool:
        function = chain.function
        takings = [a.premises for a in function.acquisitions if a.hold.span == hold.span]
        takings += [site.premises for site in function.sites if site.span == hold.span]
        later = set(chain.premises).difference(*takings)
        return bool(later or callees_premises(chain) or self._callees_guards(chain))

    def _callees_guards(self, chain: Chain) -> Guards:
        """What the callees ask of the first function's own parameters."""
        own = chain.edge.site.guards if chain.edge else next((site.guards for site in chain.sites), None)
        guards = self.effect.guards if self.effect and own is not None else ()
        return tuple(guard for guard in guards if guard not in (own or ()))

    def _arguments(self, program: Program, chain: Chain) -> Iterator[str]:
        """Flags that a function only passes on are its callers' to choose."""
        if self.effect is not None and (guards := self._callees_guards(chain)):
            if not program.effects.is_enabled_by_a_caller(chain.function, guards):
                yield f"that a caller of `{chain.function.name}` passes the arguments that lead there"

    def _searched(self, program: Program, graphs: Graphs, chain: Chain, screened: Verdict) -> Verdict:
        # One edge of the order is part of many cycles and waits.
        known = _searches(program)
        key = (self.hold, self.from_entry, *((link.function, link.span) for link in chain.links()))
        if key not in known:
            known[key] = self._search(program, graphs, chain)
        verdict, branches = known[key]
        if self.hold and self.effect and self.effect.what == FREE:
            verdict = combined([verdict, Verdict(unknown=tuple(unshown_frees(graphs, chain)))])
        return combined([screened._replace(steps=self._steps(chain, branches)), verdict])

    def _search(self, program: Program, graphs: Graphs, chain: Chain) -> tuple[Verdict, tuple[Step, ...]]:
        stops = tuple(Stop(link.function, link.span, link.edge) for link in chain.links())
        verdict, path = feasibility(program, graphs, Route(stops, self.hold))
        if path is None:
            return verdict, ()
        if verdict.is_shown and not path.finds_set.isdisjoint(clear := _not_opted_into(program, chain, path)):
            verdict, other = feasibility(program, graphs, Route(stops, self.hold, clear=clear))
            if other is None or not verdict.is_shown:
                flags = listed([plain(flag) for flag in sorted(clear) if flag in path.finds_set])
                return Verdict(unknown=(f"that the object's driver has set {flags}",)), path.branches
            path = other
        insider = self._last_insider(program, chain)
        premises = unshown_premises(program, chain, self.from_entry, insider, path)
        unknown = (
            *premises,
            *unshown_tests(program, chain, insider, path),
            *unshown_tables(program, chain, path),
            *unshown_counts(program, graphs, chain, path),
            *unshown_sizes(program, graphs, chain),
            *unshown_failures(program, graphs, chain),
            *(unshown_survival(program, graphs, chain) if self.hold else ()),
        )
        return combined([Verdict(unknown=unknown), verdict]), path.branches

    def _steps(self, chain: Chain, branches: tuple[Step, ...]) -> tuple[Step, ...]:
        steps = [taken(chain.function, self.hold)] if self.hold else []
        for at, link in enumerate(chain.links()):
            if branches and at:
                spans = {premise.span for premise in link.premises}
                steps += [s for s in branches if s.at.function is link.function and s.at.span in spans]
            steps.append(Step(link.place, describe(link.edge) if link.edge else self.last.replace("{}", link.label)))
        return (Step(steps[0].at, self.prefix + steps[0].message), *steps[1:])


@per_program
def _searches(program: Program) -> dict[Hashable, tuple[Verdict, tuple[Step, ...]]]:
    return {}


def _not_opted_into(program: Program, chain: Chain, path: Path) -> frozenset[str]:
    """If the path asks for any: the flags that only a driver sets, and that no module on the chain does."""
    flags = program.knowledge.names.opt_ins
    if path.finds_set.isdisjoint(flags):
        return frozenset()
    own = {name for link in chain.links() for name in program.private_types(link.function)}
    return frozenset(flag for flag in flags if own.isdisjoint(program.configurers(flag)))


def _is_surely_taken(program: Program, function: Function, hold: Hold) -> bool:
    """Whether the callee that takes it, if one does, tells its caller on which paths."""
    callee = program.symbols.resolve(hold.through, function) if hold.through else None
    return callee is None or all(
        not kept.ambiguous and program.contracts.is_exact(callee, kept)
        for kept in callee.imbalances
        if kept.acquired and kept.hold.lock.family == hold.lock.family
    )


@per_program
def _hidden_releases(program: Program, function: Function, taken: Span, family: str) -> list[tuple[Site, Function]]:
    sites = function.sites if program.contracts.uneven_in(family, False) else ()
    under_it = (site for site in sites if any(hold.span == taken for hold in site.holding.may))
    return [(site, other) for site in under_it if (other := program.hidden_effects.at(function, site, family, False))]


def _in_sections(program: Program, chain: Chain, sections: tuple[str, ...]) -> Iterator[str]:
    """Those in which the call at the chain's end would leave its implied lock alone."""
    holds = (hold for link in chain.links() for site in link.sites for hold in site.holding.may)
    if any(hold.lock.family in sections for hold in holds) or chain.function in program.may_run_inside(sections):
        yield f"that `{chain.function.name}` gets there outside {listed(sections)}"
