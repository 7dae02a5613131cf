"""One search inside one form: the tree search, then genetic programming on its best expressions."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from autoaxiom.language.ir import Expr, call, const, sym
from autoaxiom.language.template import parametrize, with_values
from autoaxiom.regress.problem import Meter, Task
from autoaxiom.regress.rsrm.archive import SPENT, STORED, Archive, Frame, new_archive
from autoaxiom.regress.rsrm.forms import Form, Scored
from autoaxiom.regress.rsrm.genetic import breed, populate
from autoaxiom.regress.rsrm.hyperparameters import CONSTANT_STARTS, Hyperparameters
from autoaxiom.regress.rsrm.parity import Parity, mirror
from autoaxiom.regress.rsrm.tokens import CONSTANT, VARIABLE, Grammar, Ints, Random, arity
from autoaxiom.regress.rsrm.tree import ROOT, Tree, advance
from autoaxiom.runtime.machine import OPCODES, Floats, execute
from autoaxiom.runtime.tape import Tape

_OPERATOR_OF = {code: op.removesuffix("variable") for op, code in OPCODES.items()}


def grammar_for(task: Task, settings: Hyperparameters, *, fitted_constants: bool) -> Grammar:
    # The paper has no token for a power, which it spells with exp and log.
    spelled = {"^"} if {"exp", "log", "*"} <= set(task.operators) else set()
    operators = [OPCODES["^variable" if op == "^" else op] for op in task.operators if op not in spelled]
    leaves = [CONSTANT] * fitted_constants + [VARIABLE + index for index in range(len(task.names))]
    longest = min(settings.max_length, task.max_size)
    return Grammar(
        np.array(operators + leaves, np.int64), settings.min_length, longest, settings.max_constants
    )


def error_weights(task: Task) -> Floats:
    """With these, the norm of the weighted residuals is RMSE / std(y)."""
    shares = np.ones(len(task.y)) if task.weights is None else task.weights
    size = np.abs(task.y).max() or 1.0
    y = task.y / size
    spread = np.sqrt(np.average((y - np.average(y, weights=shares)) ** 2, weights=shares)) or 1.0
    return np.asarray(np.sqrt(shares / shares.sum()) / (spread * size))


class Episode:
    def __init__(
        self,
        task: Task,
        settings: Hyperparameters,
        grammar: Grammar,
        form: Form | None,
        parity: Parity | None,
    ) -> None:
        self._task, self._settings, self._grammar = task, settings, grammar
        values = np.empty(0)
        if form and CONSTANT in grammar.alphabet:
            template, values = parametrize(form.kept)
            form = Form(form.op, template)
        self._form = form
        self._frame = self._compile(values, parity)

    def _compile(self, values: Floats, parity: Parity | None) -> Frame:
        task, form, tape = self._task, self._form, Tape()
        columns = [sym(name) for name in task.names]
        sides = [columns, [-column for column in columns]] if parity else [columns]
        variables = np.array([[tape.emit(column) for column in side] for side in sides], np.int64)
        results = [sym("#here"), sym("#mirrored")][: len(sides)]
        wrapped = results
        if form:
            kept = [form.kept, mirror(form.kept, task.names)][: len(sides)]
            wrapped = [call(form.op, part, result) for part, result in zip(kept, results, strict=True)]
            for part in kept if not len(values) else ():
                tape.emit(part)
        once = tape.cut()
        out = tape.emit(call(parity, *wrapped) / 2 if parity else wrapped[0])
        slots = [tape.emit(sym(f"#{index}")) for index in range(len(values) + self._grammar.max_constants)]
        zero, room, scratch = tape.emit(const(0)), len(sides) * self._grammar.max_length, tape.width
        for _ in range(room):
            tape.allocate()
        registers = tape.registers(len(task.y))
        registers[variables[0]] = task.x.T
        execute(once, registers, len(task.y))
        return Frame(
            registers=registers,
            code=np.concatenate([np.zeros((room, 5), np.int32), tape.cut()]),
            form_at=room,
            variables=variables,
            results=np.array([tape.emit(result) for result in results], np.int64),
            out=out,
            zero=zero,
            scratch=scratch,
            slots=np.array(slots, np.int64),
            form_values=values,
            y=np.array(task.y, np.float64),
            weights=error_weights(task),
            start=CONSTANT_STARTS[self._settings.constant_start],
            iterations=self._settings.fit_iterations,
        )

    def run(self, tree: Tree, random: Random, meter: Meter) -> tuple[list[Scored], list[Scored]]:
        """The survivors, best first, and the best of each length. Both are in the form, less parity."""
        settings, longest = self._settings, self._grammar.max_length
        capacity = settings.simulations * (longest + 1) + settings.population * (settings.generations + 1)
        archive, charged = new_archive(capacity, longest, len(self._frame.slots), meter.left), 0
        for _ in self._steps(tree, archive, random):
            meter.spend(archive.counts[SPENT] - charged)
            charged = archive.counts[SPENT]
            if meter.exhausted or archive.errors.min() < settings.exact_error:
                break
        rows = self._different(archive, np.flatnonzero(np.isfinite(archive.errors)))
        shortest = np.minimum.accumulate(archive.lengths[rows])
        front = rows[np.unique(shortest, return_index=True)[1]]
        return self._decode(archive, rows[: settings.survivors]), self._decode(archive, front)

    def _steps(self, tree: Tree, archive: Archive, random: Random) -> Iterator[None]:
        """Pauses after each commit and each generation, where the episode may be stopped."""
        settings, grammar, frame = self._settings, self._grammar, self._frame
        path = np.full(grammar.max_length + 2, ROOT, np.int64)
        for step in range(grammar.max_length):
            # Without the tree search nothing is committed, and every simulation starts from the root.
            child = advance(tree, settings, grammar, frame, archive, random, path, step * tree.uses_uct)
            yield
            if child == ROOT:
                break
        stored = slice(1, archive.counts[STORED])
        rewards = settings.length_discount ** archive.lengths[stored] / (1 + archive.errors[stored])
        seeds = 1 + np.argsort(-rewards, kind="stable")[: settings.population // 2]
        population = np.concatenate([seeds, np.zeros(settings.population - len(seeds), np.int64)])
        populate(grammar, frame, archive, random, population[len(seeds) :])
        yield
        for _ in range(settings.generations):
            ranked = self._different(archive, population)
            population = breed(settings, grammar, frame, archive, random, ranked)
            yield

    def _different(self, archive: Archive, rows: Ints) -> Ints:
        """Best first. Spellings of one function share an error, and the shortest stands for them all."""
        errors = np.clip(archive.errors[rows], self._settings.exact_error / 2, 1e30).astype(np.float32)
        order = np.lexsort((archive.lengths[rows], errors))
        return rows[order][np.unique(errors[order], return_index=True)[1]]

    def _decode(self, archive: Archive, rows: Ints) -> list[Scored]:
        decoded, fixed = [], len(self._frame.form_values)
        for row in rows:
            values = archive.values[row]
            expr = to_expr(iter(archive.tokens[row].tolist()), iter(values[fixed:]), self._task.names)
            if self._form:
                expr = (
                    with_values(self._form.around(expr), values[:fixed]) if fixed else self._form.around(expr)
                )
            decoded.append(Scored(float(archive.errors[row]), expr))
        return decoded


def to_expr(tokens: Iterator[int], values: Iterator[float], names: tuple[str, ...]) -> Expr:
    token = next(tokens)
    if token >= CONSTANT:
        return const(next(values)) if token == CONSTANT else sym(names[token - VARIABLE])
    return call(_OPERATOR_OF[token], *[to_expr(tokens, values, names) for _ in range(arity(token))])
