"""Monte Carlo tree search over prefixes, steered by double Q-learning.

A node is a prefix and an action its next token, so the Q-value of an action is kept at the child it leads to.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from autoaxiom.regress.rsrm.archive import Archive, Frame, score
from autoaxiom.regress.rsrm.hyperparameters import Hyperparameters
from autoaxiom.regress.rsrm.tokens import Grammar, Ints, Random, below, complete, legal, uniform
from autoaxiom.runtime.jit import kernel
from autoaxiom.runtime.machine import Floats

ROOT = 0
_CAPACITY = 100_000  # once the tree is full, simulations run on from its leaves


class Tree(NamedTuple):
    token: Ints
    first_child: Ints  # children lie side by side; 0 until the node is expanded
    children: Ints
    visits: Floats
    rewards: Floats  # their sum
    q: Floats  # [table, node]
    used: Ints
    uses_uct: bool
    uses_q: bool


def new_tree(*, uses_uct: bool, uses_q: bool) -> Tree:
    token, first_child, children = np.zeros((3, _CAPACITY), np.int64)
    visits, rewards = np.zeros((2, _CAPACITY))
    q, used = np.zeros((2, _CAPACITY)), np.ones(1, np.int64)
    return Tree(token, first_child, children, visits, rewards, q, used, uses_uct, uses_q)


@kernel
def choose(tree: Tree, settings: Hyperparameters, random: Random, node: int, odds: Floats) -> int:
    """A child seen too seldom, if there is one; otherwise one drawn by UCT times softmax(QA + QB)."""
    first, count = tree.first_child[node], tree.children[node]
    low, high, scarce = math.inf, -math.inf, 0
    for child in range(first, first + count):
        value = tree.q[0, child] + tree.q[1, child]
        low, high = min(low, value), max(high, value)
        scarce += tree.uses_uct and tree.visits[child] < settings.min_visits
    total = 0.0
    for child in range(first, first + count):
        weight, visits = 1.0, tree.visits[child]
        if scarce:
            weight = 1.0 if visits < settings.min_visits else 0.0
        else:
            if tree.uses_uct:
                bonus = settings.exploration * math.sqrt(math.log(tree.visits[node]) / visits)
                weight = tree.rewards[child] / visits + bonus
            if tree.uses_q and high > low:
                # A learning rate of 0.001 leaves the values tiny, so the temperature follows their spread.
                weight *= math.exp(3 * (tree.q[0, child] + tree.q[1, child] - high) / (high - low))
        total += weight
        odds[child - first] = total
    draw, index = uniform(random) * total, 0
    while index < count - 1 and odds[index] <= draw:
        index += 1
    return int(first + index)


@kernel
def learn(tree: Tree, rate: float, random: Random, path: Ints, depth: int, reward: float) -> None:
    """Back a reward up a path. A coin picks the table to update, and the other values its best action."""
    for level in range(depth, -1, -1):
        node = path[level]
        tree.visits[node] += 1
        tree.rewards[node] += reward
        if tree.uses_q:
            table, target = below(random, 2), reward
            if level < depth:
                best = first = tree.first_child[node]
                for child in range(first, first + tree.children[node]):
                    if tree.q[table, child] > tree.q[table, best]:
                        best = child
                target = tree.q[1 - table, best]
            tree.q[table, node] += rate * (target - tree.q[table, node])


@kernel
def advance(
    tree: Tree,
    settings: Hyperparameters,
    grammar: Grammar,
    frame: Frame,
    archive: Archive,
    random: Random,
    path: Ints,
    committed: int,
) -> int:
    """Simulate from `path[committed]`, then add its best child to the path. Returns that child, or ROOT."""
    tokens, choices = np.empty(grammar.max_length, np.int64), np.empty(len(grammar.alphabet), np.int64)
    odds = np.empty(len(choices))
    for level in range(committed):
        tokens[level] = tree.token[path[level + 1]]
    for _ in range(settings.simulations):
        depth = committed
        while depth == committed or tree.visits[path[depth]] >= settings.min_visits:
            node = path[depth]
            if not tree.first_child[node]:
                count, first = legal(grammar, tokens, depth, choices), tree.used[0]
                if count == 0 or first + count > len(tree.token):
                    break
                tree.first_child[node], tree.children[node], tree.used[0] = first, count, first + count
                for index in range(count):
                    tree.token[first + index] = choices[index]
            path[depth + 1] = choose(tree, settings, random, node, odds)
            tokens[depth] = tree.token[path[depth + 1]]
            depth += 1
        length = complete(grammar, random, tokens, depth, choices)
        error = archive.errors[score(frame, archive, random, tokens, length)]
        learn(
            tree, settings.learning_rate, random, path, depth, settings.length_discount**length / (1 + error)
        )
    best, best_mean, first = 0, -1.0, tree.first_child[path[committed]]
    for child in range(first, first + tree.children[path[committed]]):
        mean = tree.rewards[child] / max(tree.visits[child], 1.0)
        if mean > best_mean:
            best, best_mean = child, mean
    path[committed + 1] = best
    return best
