"""A domain with its plant, ready to verify, repair, simulate and export laws."""

from __future__ import annotations

import pickle
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from autoaxiom import display
from autoaxiom.caching import Cache
from autoaxiom.domains import load_domain, parse_source, simulator_for
from autoaxiom.domains.registry import files_beside
from autoaxiom.errors import InputError, did_you_mean
from autoaxiom.language.distance import law_distance
from autoaxiom.language.domain import Domain, Law
from autoaxiom.language.ir import substitute
from autoaxiom.language.operators import CONSTANTS
from autoaxiom.language.overrides import with_params
from autoaxiom.language.parser import parse_law
from autoaxiom.language.printer import show_domain, show_law
from autoaxiom.language.size import DOMAIN_CACHE_BYTES, footprint
from autoaxiom.plants.grants import granted_beside
from autoaxiom.simulate.worldwise import as_plant
from autoaxiom.system.reports import Repaired, Simulation

if TYPE_CHECKING:
    from autoaxiom.runtime.trace import Trace
    from autoaxiom.simulate.outcome import Outcome
    from autoaxiom.simulate.plant import Plant
    from autoaxiom.simulate.simulator import Simulator
    from autoaxiom.system.exporting import Exported
    from autoaxiom.verify import Verdict

# The prover, the simulators and the exports are imported by the methods that use them: each takes a while.


def load(
    name_or_path: str | Path, *, set: Mapping[str, float] | None = None, plant: Plant | None = None
) -> System:
    """A built-in domain by name, or an `.axiom` file.

    `set` changes params. `plant` is a simulator of your own, in place of any that the file names.
    """
    return System(with_params(load_domain(name_or_path, _name_of(plant)), set or {}), plant)


def parse(text: str, *, set: Mapping[str, float] | None = None, plant: Plant | None = None) -> System:
    """As `load`, from a domain's text. The files that it names are found from the working directory."""
    domain = granted_beside(parse_source(text, "<domain>", files_beside(Path()), _name_of(plant)), Path())
    return System(with_params(domain, set or {}), plant)


class System:
    """What `load` and `parse` give. A law is text, and is the domain's starting law where none is given."""

    def __init__(self, domain: Domain, plant: Plant | None = None) -> None:
        self.domain = domain
        self._plant = plant
        self._adapted = None if plant is None else as_plant(plant, domain)
        self._simulators: dict[bool, Simulator] = {}
        self._costs: dict[bool, float] = {}

    @property
    def name(self) -> str:
        return self.domain.name

    def verify(self, law: str | None = None, *, strict: bool = False, effort: int = 1) -> Verdict:
        """Prove that no run from the start crosses a red line, or find one that does.

        If `strict`, a proof that rests on a state's range is `unknown`. `effort` multiplies the work allowed.
        """
        from autoaxiom.verify import verify

        return verify(self.domain, self.law(law), strict=strict, effort=effort, monitors=True)

    def repair(self, law: str | None = None, *, fallback: str | None = None, effort: int = 1) -> Repaired:
        """Change the law until it is proved. `fallback` is a proved law, for where this one is not safe."""
        from autoaxiom.export import sympy_text
        from autoaxiom.verify.repair import repair

        if fallback is not None and not (proof := self.verify(fallback, effort=effort)).proved:
            raise InputError(
                f"the fallback takes a proved law, and this one is {proof.status}: {proof.message}"
            )
        given = self.law(law)
        spare = None if fallback is None else self.law(fallback)
        repaired = repair(self.domain, given, fallback=spare, effort=effort)
        # A law that Tier I rejects may call a function that SymPy has no text for.
        rules = {} if repaired.verdict.status == "rejected" else repaired.law.rules
        own = {*self.domain.symbols, *self.domain.rules, *rules, *repaired.law.states}
        numbers = {name: value for name, value in CONSTANTS.items() if name not in own}
        return Repaired(
            law=show_law(repaired.law),
            sympy={name: sympy_text(substitute(expr, numbers)) for name, expr in rules.items()},
            verdict=repaired.verdict.status,
            proof=repaired.verdict,
            steps=list(repaired.steps),
            distance=law_distance(given, repaired.law),
        )

    def simulate(
        self,
        law: str | None = None,
        *,
        baseline: str | None = None,
        seeds: int = 100,
        seed_set: str = "search",
        engine: str = "compiled",
        robust: bool = False,
        anchors: bool = False,
        trace: Trace | Mapping[str, Any] | None = None,
    ) -> Simulation:
        """Score the law, or a baseline, whatever its verdict.

        With `robust`, each seed draws its own value of every param that has a range. With `anchors`,
        the starting law and the baselines run too, for the SRA and the S-score.
        With a verdict's `trace`, or its JSON, that one run is replayed in place of the seeds.
        """
        from autoaxiom.simulate.replay import replay
        from autoaxiom.simulate.seeds import seed_set as seeds_of
        from autoaxiom.system.anchors import anchors_of
        from autoaxiom.system.estimates import estimate, metric_estimates
        from autoaxiom.system.saved import trace_in
        from autoaxiom.verify import verify

        domain, chosen = self.domain, self.law(law, baseline)
        verdict = verify(domain, chosen, baseline=baseline is not None)
        if verdict.status == "rejected":
            raise InputError(f"the law is rejected, so it cannot be simulated: {verdict.message}")
        notes = self.robust_notes() if robust else []
        if trace is None:
            run = partial(self._run, self.simulator(engine, robust=robust), seeds_of(seed_set, seeds))
            outcome, step = self.explained(chosen, run(chosen), engine=engine, robust=robust), None
            notes += self.cautions(chosen, seeds_of(seed_set, seeds), engine=engine, robust=robust)
            sra, s_score = anchors_of(domain, outcome, run) if anchors else (None, None)
        elif robust or anchors or engine != "compiled":
            raise InputError("a trace fixes the whole run, so it goes with no robust, anchors or engine")
        else:
            outcome, step = replay(domain, chosen, trace_in(trace))
            seeds, seed_set, sra, s_score = 1, "trace", None, None
        return Simulation(
            domain=domain.name,
            law=show_law(chosen),
            baseline=baseline,
            engine=engine,
            seeds=seeds,
            seed_set=seed_set,
            verdict=verdict.status,
            proof=verdict,
            sense=domain.objective.sense if domain.objective else None,
            objective=estimate(outcome.objective) if outcome.scored else None,
            metrics=metric_estimates(outcome),
            failure=outcome.failure,
            step=step,
            seconds=outcome.seconds,
            sra=sra,
            s_score=s_score,
            notes=notes,
        )

    def export(
        self,
        to: str,
        law: str | None = None,
        *,
        baseline: str | None = None,
        effort: int = 1,
        single: bool = False,
        queries: Mapping[str, str] | None = None,
    ) -> str:
        """The law or a baseline as source text. It is verified first, and the text says how far it is proved.

        With `single`, C is in floats. `queries` gives PromQL a query for each sensor.
        """
        return self.exported(to, law, baseline=baseline, effort=effort, single=single, queries=queries).source

    def exported(
        self,
        to: str,
        law: str | None,
        *,
        baseline: str | None = None,
        effort: int = 1,
        single: bool = False,
        queries: Mapping[str, str] | None = None,
    ) -> Exported:
        """Internal."""
        from autoaxiom.system.exporting import exported

        chosen, is_baseline = self.law(law, baseline), baseline is not None
        return exported(self.domain, chosen, to, is_baseline, effort, single, queries or {})

    def law(self, text: str | None = None, baseline: str | None = None) -> Law:
        """The law that the text or the baseline's name gives, or else the starting law. Internal."""
        baselines = self.domain.baselines
        if text is not None and baseline is not None:
            raise InputError("give a law or a baseline, not both")
        if baseline is None:
            if not isinstance(text, str | None):
                raise InputError(f"a law is text, such as 'u = 1 + x', not {type(text).__name__}")
            return self.domain.law if text is None else parse_law(text)
        if baseline not in baselines:
            hint = did_you_mean(baseline, baselines) or f"it has: {', '.join(baselines) or 'none'}"
            raise InputError(f"{self.name} has no baseline '{baseline}' ({hint})")
        return baselines[baseline]

    def simulator(self, engine: str = "compiled", *, robust: bool = False) -> Simulator:
        """Internal."""
        from autoaxiom.simulate.simulator import Simulator

        if self._plant is None:
            return simulator_for(self.domain, engine, robust=robust)
        if engine != "compiled":
            raise InputError(f"a plant that is passed in is its own engine, so '{engine}' cannot be chosen")
        if robust not in self._simulators:
            self._simulators[robust] = Simulator(self.domain, self._adapted, robust=robust)
        return self._simulators[robust]

    def cost(self, *, robust: bool) -> float:
        """About the seconds that one seed takes. Internal."""
        if robust not in self._costs:
            self._costs[robust] = self.simulator(robust=robust).cost
        return self._costs[robust]

    def priced(self, cost: float, *, robust: bool) -> System:
        """This system, told its `cost`, so that a study's loop need not compile it. Internal."""
        self._costs[robust] = cost
        return self

    def cautions(
        self, law: Law, seeds: Sequence[int], *, robust: bool, engine: str = "compiled"
    ) -> list[str]:
        """What to say beside this law's score. Internal."""
        from autoaxiom.system.cautions import cautions

        return cautions(partial(self._simulator_of, engine, robust), self.domain, law, seeds)

    def explained(self, law: Law, outcome: Outcome, *, robust: bool, engine: str = "compiled") -> Outcome:
        """With the expression at fault named in its failure. Internal."""
        from autoaxiom.system.faults import with_cause

        return with_cause(partial(self._simulator_of, engine, robust), self.domain, law, outcome)

    def _simulator_of(self, engine: str, robust: bool, domain: Domain) -> Simulator:
        return (self if domain is self.domain else System(domain, self._plant)).simulator(
            engine, robust=robust
        )

    def robust_notes(self) -> list[str]:
        """What to say when `robust` is asked for. Internal."""
        if any(param.bounds for param in self.domain.with_role("param")):
            return []
        return ["The option robust had no effect: no param has a range."]

    def _run(self, simulator: Simulator, seeds: Sequence[int], law: Law) -> Outcome:
        simulator.run(law, seeds[:1])  # loads the kernels, so that `seconds` is simulation alone
        return simulator.run(law, seeds)

    @cached_property
    def _packed(self) -> bytes:
        if self._plant is None:
            return pickle.dumps((self.domain, None))
        import cloudpickle  # a class that a notebook defines can travel only by value

        try:
            return bytes(cloudpickle.dumps((self.domain, self._plant)))
        except (pickle.PicklingError, TypeError) as error:
            raise InputError(f"the plant cannot be sent to another process: {error}") from None

    def __reduce__(self) -> tuple[Callable[[bytes], System], tuple[Any, ...]]:
        return _unpacked, (self._packed,)

    def __repr__(self) -> str:
        return f"<System {self.name}, with the controls {', '.join(self.domain.controls) or 'none'}>"

    def _repr_html_(self) -> str:
        return display.code(show_domain(self.domain))


_kept: Cache[System] = Cache(DOMAIN_CACHE_BYTES)


def _unpacked(packed: bytes) -> System:
    """Equal bytes give the same object, so a worker's tasks find their simulator and proofs warm."""
    return _kept.get(packed, lambda: System(*pickle.loads(packed)), lambda system: footprint(system.domain))


def _name_of(plant: Plant | None) -> str | None:
    return None if plant is None else getattr(plant, "__name__", type(plant).__name__)
