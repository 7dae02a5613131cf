"""Genetic programming. An individual is a row of the archive."""

from __future__ import annotations

from typing import cast

import numpy as np

from autoaxiom.regress.rsrm.archive import Archive, Frame, score
from autoaxiom.regress.rsrm.hyperparameters import Hyperparameters
from autoaxiom.regress.rsrm.tokens import (
    Grammar,
    Ints,
    Random,
    arity,
    below,
    complete,
    copy,
    is_allowed,
    subtree_end,
    uniform,
)
from autoaxiom.runtime.jit import kernel

_ZERO = cast(int, np.int64(0))  # for a literal 0, Numba would compile each callee a second time
_GRAFT_LENGTH = 7
_ATTEMPTS = 4
_REPLACE, _SWAP, _INSERT, _SHRINK = range(4)


@kernel
def populate(grammar: Grammar, frame: Frame, archive: Archive, random: Random, population: Ints) -> None:
    """Fill `population` with random expressions."""
    tokens, choices = np.empty(grammar.max_length, np.int64), np.empty(len(grammar.alphabet), np.int64)
    for index in range(len(population)):
        length = complete(grammar, random, tokens, _ZERO, choices)
        population[index] = score(frame, archive, random, tokens, length)


@kernel
def splice(host: Ints, length: int, at: int, graft: Ints, start: int, into: Ints) -> int:
    """`host`, with its sub-tree at `at` replaced by that of `graft` at `start`. Returns the new length."""
    end = copy(graft, start, subtree_end(graft, start), into, copy(host, _ZERO, at, into, _ZERO))
    return copy(host, subtree_end(host, at), length, into, end)


@kernel
def mutate(grammar: Grammar, random: Random, tokens: Ints, length: int, work: Ints, into: Ints) -> int:
    """Replace a sub-tree, swap a node, insert a node above one, or shrink one to an argument."""
    graft, choices = work[0], work[1]
    kind, at = below(random, 4), below(random, length)
    alphabet, takes = grammar.alphabet, arity(tokens[at])
    if kind == _SHRINK and takes:
        argument = subtree_end(tokens, at + 1) if below(random, takes) else at + 1
        return splice(tokens, length, at, tokens, argument, into)
    if kind == _SWAP:
        copy(tokens, _ZERO, length, into, _ZERO)
        into[at] = alphabet[below(random, len(alphabet))]
        while arity(into[at]) != takes:
            into[at] = alphabet[below(random, len(alphabet))]
        return length
    if kind == _INSERT:
        # The new node and its other argument are those of a random expression of two or three tokens.
        complete(Grammar(alphabet, 2, 3, grammar.max_constants), random, graft, _ZERO, choices)
        leaf = graft[subtree_end(graft, _ZERO) - 1]
        graft[copy(tokens, at, subtree_end(tokens, at), graft, 1 + below(random, arity(graft[0])))] = leaf
    else:
        complete(Grammar(alphabet, 1, _GRAFT_LENGTH, grammar.max_constants), random, graft, _ZERO, choices)
    return splice(tokens, length, at, graft, _ZERO, into)


@kernel
def breed(
    settings: Hyperparameters, grammar: Grammar, frame: Frame, archive: Archive, random: Random, ranked: Ints
) -> Ints:
    """The next generation of a population, given best first. A change that breaks a constraint is redrawn."""
    size = settings.population
    children = np.empty(size, np.int64)
    for index in range(size):
        rank = len(ranked)
        for _ in range(settings.tournament):
            rank = min(rank, below(random, len(ranked)))
        children[index] = ranked[rank]
    work = np.empty((4, 2 * grammar.max_length + _GRAFT_LENGTH + len(grammar.alphabet)), np.int64)
    child, trial = work[2], work[3]
    for index in range(size):
        parent, mate = children[index], children[(index + 1) % size]
        length = copy(archive.tokens[parent], _ZERO, archive.lengths[parent], child, _ZERO)
        for step in range(2):
            wanted = uniform(random) < (settings.mutate_rate if step else settings.mate_rate)
            for _ in range(_ATTEMPTS * wanted):
                if step:
                    changed = mutate(grammar, random, child, length, work, trial)
                else:
                    at, start = below(random, length), below(random, archive.lengths[mate])
                    changed = splice(child, length, at, archive.tokens[mate], start, trial)
                if is_allowed(grammar, trial, changed):
                    length = copy(trial, _ZERO, changed, child, _ZERO)
                    break
        children[index] = score(frame, archive, random, child, length) or parent
    return children
