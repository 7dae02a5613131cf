"""Expressions as tokens in prefix order, and the constraints on them.

An operator's token is its opcode. Each CONSTANT is a number of its own, and VARIABLE + i reads column i.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from autoaxiom.runtime.jit import kernel
from autoaxiom.runtime.machine import ASIN, DIV, EXP, LOG, SIN, TAN, VARIABLE_POWER

Ints = NDArray[np.int64]
Random = NDArray[np.uint64]  # the one word of a SplitMix64 generator

CONSTANT = 64
VARIABLE = 65
# The chance of a leaf, a unary and a binary operator. Uniform tokens would nearly always run to the limit.
_ARITY_SHARES = (0.45, 0.15, 0.4)


class Grammar(NamedTuple):
    alphabet: Ints
    min_length: int
    max_length: int
    max_constants: int


@kernel
def uniform(random: Random) -> float:
    random[0] += np.uint64(0x9E3779B97F4A7C15)
    z = random[0]
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return float((z ^ (z >> np.uint64(31))) >> np.uint64(11)) / 2.0**53


@kernel
def below(random: Random, count: int) -> int:
    return int(uniform(random) * count)


@kernel
def arity(token: int) -> int:
    if token >= CONSTANT:
        return 0
    return 2 if token <= DIV or token == VARIABLE_POWER else 1


@kernel
def _is_trigonometric(token: int) -> bool:
    return SIN <= token <= TAN


@kernel
def _undoes(parent: int, child: int) -> bool:
    low, high = min(parent, child), max(parent, child)
    return (low == EXP and high == LOG) or (low == SIN and high == ASIN)


@kernel
def copy(source: Ints, start: int, stop: int, into: Ints, at: int) -> int:
    """Returns the position after the copy. A loop compiles far sooner than a slice assignment."""
    for index in range(start, stop):
        into[at + index - start] = source[index]
    return at + stop - start


@kernel
def subtree_end(tokens: Ints, start: int) -> int:
    missing = 1
    while missing:
        missing += arity(tokens[start]) - 1
        start += 1
    return start


@kernel
def legal(grammar: Grammar, tokens: Ints, length: int, into: Ints) -> int:
    """Put the tokens that may follow a prefix in `into`, and count them. None follows a whole expression."""
    missing, constants, finished, in_trigonometric = 1, 0, 0, False
    for index in range(length - 1, -1, -1):
        takes = arity(tokens[index])
        missing += takes - 1
        constants += tokens[index] == CONSTANT
        if takes <= finished:
            finished += 1 - takes
        else:  # it still lacks an argument, so the next token descends from it
            finished, in_trigonometric = 0, in_trigonometric or _is_trigonometric(tokens[index])
    if missing == 0:
        return 0
    count = 0
    for token in grammar.alphabet:
        takes = arity(token)
        if takes == 0:
            # Leaves come last in the alphabet, so an expression may end early if nothing else can follow.
            too_short = missing == 1 and length + 1 < grammar.min_length and count > 0 and into[0] < CONSTANT
            barred = too_short or (token == CONSTANT and constants >= grammar.max_constants)
        else:
            barred = (
                length + missing + takes > grammar.max_length
                or (in_trigonometric and _is_trigonometric(token))
                or (length > 0 and _undoes(tokens[length - 1], token))
            )
        if not barred:
            into[count] = token
            count += 1
    return count


@kernel
def is_allowed(grammar: Grammar, tokens: Ints, length: int) -> bool:
    """Whether a whole expression keeps every constraint but the least length."""
    constants, trigonometric_until = 0, 0
    for index in range(length):
        constants += tokens[index] == CONSTANT
        if index and _undoes(tokens[index - 1], tokens[index]):
            return False
        if _is_trigonometric(tokens[index]):
            if index < trigonometric_until:
                return False
            trigonometric_until = subtree_end(tokens, index)
    return length <= grammar.max_length and constants <= grammar.max_constants


@kernel
def complete(grammar: Grammar, random: Random, tokens: Ints, length: int, choices: Ints) -> int:
    """Finish a prefix at random, and return the whole length. `choices` is scratch space."""
    while True:
        count = legal(grammar, tokens, length, choices)
        if count == 0:
            return length
        draw = uniform(random)
        wanted = (draw >= _ARITY_SHARES[0]) + (draw >= _ARITY_SHARES[0] + _ARITY_SHARES[1])
        matching = 0
        for index in range(count):
            if arity(choices[index]) == wanted:
                choices[matching] = choices[index]
                matching += 1
        if matching:
            tokens[length] = choices[below(random, matching)]
            length += 1
