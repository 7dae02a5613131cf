"""Tree edit distance, by Zhang and Shasha's dynamic programme."""

from __future__ import annotations

from autoaxiom.language.domain import Law
from autoaxiom.language.ir import Expr

_Label = tuple[str, str, float]
_MOST_NODES = 200  # the work can grow with the fourth power of the size


def _postorder(root: Expr) -> tuple[list[_Label], list[int], list[int]]:
    """Each node's label and leftmost leaf, and the highest node above each such leaf."""
    nodes, stack = [], [root]
    while stack:
        nodes.append(stack.pop())
        stack.extend(nodes[-1].args)
    nodes.reverse()
    leftmost = [index - node.size + 1 for index, node in enumerate(nodes)]
    keyroots = sorted({leaf: index for index, leaf in enumerate(leftmost)}.values())
    return [(node.op, node.name, node.value) for node in nodes], leftmost, keyroots


def law_distance(a: Law, b: Law) -> int | None:
    """Over all the rules and updates. None if a law is too large to compare."""
    if max(a.size, b.size) > _MOST_NODES:
        return None
    distance = 0
    for left, right in ((a.rules, b.rules), (a.nexts, b.nexts)):
        distance += sum({**left, **right}[name].size for name in left.keys() ^ right.keys())
        distance += sum(tree_distance(left[name], right[name]) for name in left.keys() & right.keys())
    return distance


def tree_distance(a: Expr, b: Expr) -> int:
    """The fewest insertions, deletions and relabellings of nodes that turn `a` into `b`."""
    if a == b:
        return 0
    (labels_a, left_a, roots_a), (labels_b, left_b, roots_b) = _postorder(a), _postorder(b)
    trees = [[0] * b.size for _ in range(a.size)]
    for root_a in roots_a:
        for root_b in roots_b:
            first_a, first_b = left_a[root_a], left_b[root_b]
            forests = [list(range(root_b - first_b + 2))]
            for i in range(first_a, root_a + 1):
                above, row = forests[-1], [i - first_a + 1]
                for column, j in enumerate(range(first_b, root_b + 1)):
                    cost = min(above[column + 1], row[column]) + 1
                    if left_a[i] == first_a and left_b[j] == first_b:
                        cost = trees[i][j] = min(cost, above[column] + (labels_a[i] != labels_b[j]))
                    else:
                        cost = min(cost, forests[left_a[i] - first_a][left_b[j] - first_b] + trees[i][j])
                    row.append(cost)
                forests.append(row)
    return trees[-1][-1]
