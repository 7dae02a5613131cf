"""Genetic programming. An individual is a row of the archive."""

from __future__ import annotations

import numpy as np

from autoaxiom.regress.rsrm.archive import Archive, Frame, score
from autoaxiom.regress.rsrm.settings import Settings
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

_GRAFT_LENGTH = 7
_REPLACE, _SWAP, _INSERT, _SHRINK = range(4)


@kernel
def populate(grammar: Grammar, frame: Frame, archive: Archive, random: Random, population: Ints) -> None:
    """Fill `population` with random expressions."""
    tokens, choices = np.empty(grammar.max_length, np.int64), np.empty(len(grammar.alphabet), np.int64)
    for index in range(len(population)):
        length = complete(grammar, random, tokens, np.int64(0), choices)
        population[index] = score(frame, archive, random, tokens, length)


@kernel
def splice(host: Ints, length: int, at: int, graft: Ints, start: int, into: Ints) -> int:
    """`host`, with its sub-tree at `at` replaced by that of `graft` at `start`. Returns the new length."""
    zero = np.int64(0)
    end = copy(graft, start, subtree_end(graft, start), into, copy(host, zero, at, into, zero))
    return copy(host, subtree_end(host, at), length, into, end)


@kernel
def mutate(grammar: Grammar, random: Random, tokens: Ints, length: int, work: Ints, into: Ints) -> int:
    """Replace a sub-tree, swap a node, insert a node above one, or shrink one to an argument."""
    graft, choices, zero = work[0], work[1], np.int64(0)
    kind, at = below(random, 4), below(random, length)
    alphabet, takes = grammar.alphabet, arity(tokens[at])
    if kind == _SHRINK and takes:
        argument = subtree_end(tokens, at + 1) if below(random, takes) else at + 1
        return splice(tokens, length, at, tokens, argument, into)
    if kind == _SWAP:
        copy(tokens, zero, length, into, zero)
        into[at] = alphabet[below(random, len(alphabet))]
        while arity(into[at]) != takes:
            into[at] = alphabet[below(random, len(alphabet))]
        return length
    if kind == _INSERT:
        leaves = 0
        for token in alphabet:
            leaves += arity(token) == 0
        graft[0] = alphabet[below(random, len(alphabet) - leaves)]
        # The other argument of a binary operator is a leaf, before the old sub-tree or after it.
        graft[1] = leaf = alphabet[len(alphabet) - 1 - below(random, leaves)]
        end = copy(tokens, at, subtree_end(tokens, at), graft, 1 + below(random, arity(graft[0])))
        graft[end] = leaf
    else:
        complete(Grammar(alphabet, 1, _GRAFT_LENGTH, grammar.max_constants), random, graft, zero, choices)
    return splice(tokens, length, at, graft, zero, into)


@kernel
def breed(
    settings: Settings, grammar: Grammar, frame: Frame, archive: Archive, random: Random, population: Ints
) -> Ints:
    """The next generation. A child that breaks a constraint gives way to its parent."""
    size, zero = len(population), np.int64(0)
    children = np.empty(size, np.int64)
    for index in range(size):
        winner = population[below(random, size)]
        for _ in range(settings.tournament - 1):
            rival = population[below(random, size)]
            if archive.errors[rival] < archive.errors[winner]:
                winner = rival
        children[index] = winner
    work = np.empty((4, 2 * grammar.max_length + _GRAFT_LENGTH + len(grammar.alphabet)), np.int64)
    child, trial = work[2], work[3]
    for index in range(size):
        parent, mate = children[index], children[(index + 1) % size]
        length = copy(archive.tokens[parent], zero, archive.lengths[parent], child, zero)
        if uniform(random) < settings.mate_rate:
            at, start = below(random, length), below(random, archive.lengths[mate])
            changed = splice(child, length, at, archive.tokens[mate], start, trial)
            if is_allowed(grammar, trial, changed):
                length = copy(trial, zero, changed, child, zero)
        if uniform(random) < settings.mutate_rate:
            changed = mutate(grammar, random, child, length, work, trial)
            if is_allowed(grammar, trial, changed):
                length = copy(trial, zero, changed, child, zero)
        children[index] = score(frame, archive, random, child, length) or parent
    return children
