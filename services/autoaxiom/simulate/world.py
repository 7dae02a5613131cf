"""The part of a plant that no law can change is run once for a seed, and replayed for every law."""

from __future__ import annotations

import hashlib
from collections.abc import Collection, Iterable
from dataclasses import replace

import numpy as np

from autoaxiom.language.ir import Expr, distinct, sym
from autoaxiom.runtime.machine import Floats
from autoaxiom.simulate import cache
from autoaxiom.simulate.equations import Equations
from autoaxiom.simulate.loop import Loop, Scenario
from autoaxiom.simulate.program import Compiled
from autoaxiom.simulate.stepping import Table, run_steps


class Worlds:
    """Splits a plant into its world and the `rest`, which takes the world's columns as inputs."""

    def __init__(self, scenario: Scenario, plant: Equations) -> None:
        self._scenario = scenario
        if scenario.flat.plant is None:
            world, rest, self.columns = _split(plant, scenario.flat.symbols, ())
        else:
            # Between steps a plant may look at any rule, and at states that have already moved on.
            world, rest, self.columns = _split(plant, plant.rules, plant.nexts)
        self.rest, self.width = Compiled(rest), len(self.columns)
        self._program = Compiled(world).link(Equations())
        # Keyed by content, so that a worker finds its worlds again for each unpickled copy of a domain.
        content = repr((world, scenario.horizon, scenario.windows.stretches)).encode()
        self._key = hashlib.blake2b(content + scenario.windows.values.tobytes()).digest()
        self._left_out = {*plant.rules, *plant.nexts} - {*rest.rules, *rest.nexts, *self.columns}

    def serve(self, law: Equations) -> bool:
        """A baseline may read a draw or a local that the world does not keep."""
        return self._left_out.isdisjoint(law.reads)

    def fit(self, seeds: int) -> bool:
        """Whether that many seeds' worlds can all be kept. If not, keeping some would save nothing."""
        return 0 < 8 * self._scenario.horizon.steps * self.width * seeds <= cache.BUDGET

    def of(self, seeds: Table) -> Floats | None:
        """[step, column, seed], or None if a check fails: only a whole run can then say what came first."""
        values = cache.remembered((self._key, seeds.tobytes()), lambda: self._run(seeds))
        return values if values.size else None

    def _run(self, seeds: Table) -> Floats:
        loop = Loop(self._scenario, self._program, seeds, recorded=self._program.outputs)
        run_steps(loop.machine, loop.steps)
        return loop.machine.record if (loop.machine.breaches[0] < 0).all() else np.empty(0)


def _split(
    plant: Equations, visible: Collection[str], stepped: Iterable[str]
) -> tuple[Equations, Equations, list[str]]:
    """The world, the rest, and the columns between them. The `stepped` states stay with the rest."""
    exprs = [*plant.rules.values(), *plant.nexts.values(), *plant.outputs, *plant.endings]
    exprs += [*(check.expr for check in plant.checks), *(expr for _, expr in plant.tallies)]
    nodes = distinct(*exprs, *map(sym, plant.nexts))
    driven = _downstream(plant, nodes, map(sym, (*plant.controls, *plant.inputs, *stepped)))
    noise = (node for node in nodes if node.op.startswith("~"))
    free = _downstream(plant, nodes, [*map(sym, ("t", *plant.nexts)), *noise]) - driven
    names = [name for name in (*plant.rules, *plant.nexts) if sym(name) in free]
    # A visible symbol may be read by a law or a plant. Of the others, only what the rest reads is kept.
    columns = {sym(name): name for name in names if name in visible}
    cuts: dict[Expr, Expr] = {}

    def cut(expr: Expr) -> Expr:
        if expr in free and expr.name != "t":
            return sym(columns.setdefault(expr, expr.name or f"@{len(columns)}"))
        if expr not in cuts:
            cuts[expr] = expr.with_args(tuple(cut(arg) for arg in expr.args))
        return cuts[expr]

    checks = [check for check in plant.checks if check.expr not in free]
    rest = replace(
        plant,
        rules={name: cut(rule) for name, rule in plant.rules.items() if sym(name) not in free},
        nexts={name: cut(expr) for name, expr in plant.nexts.items() if sym(name) not in free},
        checks=tuple(check._replace(expr=cut(check.expr)) for check in checks),
        tallies=tuple((kind, cut(expr)) for kind, expr in plant.tallies),
        outputs=tuple(map(cut, plant.outputs)),
        endings=tuple(map(cut, plant.endings)),
    )
    rest = replace(rest, inputs=(*plant.inputs, *columns.values()))
    world = Equations(
        initial=plant.initial,
        rules={name: rule for name, rule in plant.rules.items() if sym(name) not in driven},
        nexts={name: expr for name, expr in plant.nexts.items() if sym(name) in free},
        checks=tuple(check for check in plant.checks if check.expr in free),
        outputs=tuple(columns),
    )
    return world, rest, list(columns.values())


def _downstream(plant: Equations, nodes: Iterable[Expr], sources: Iterable[Expr]) -> set[Expr]:
    """The nodes that the sources affect, at this step or a later one."""
    users: dict[Expr, list[Expr]] = {}
    for node in nodes:
        for arg in node.args:
            users.setdefault(arg, []).append(node)
    for name, expr in (*plant.rules.items(), *plant.nexts.items()):
        users.setdefault(expr, []).append(sym(name))
    reached = set(sources)
    stack = list(reached)
    while stack:
        fresh = set(users.get(stack.pop(), ())) - reached
        reached |= fresh
        stack += fresh
    return reached
