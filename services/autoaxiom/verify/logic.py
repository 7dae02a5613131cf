"""Small facts about conditions and nodes, shared by the prover's stages and by repair."""

from __future__ import annotations

from collections.abc import Container, Iterable, Iterator

from autoaxiom.language.ir import Expr, call, const

TRUE, FALSE = const(1), const(0)
OPPOSITE = {"<": ">=", "<=": ">", ">": "<=", ">=": "<", "==": "!=", "!=": "=="}
# These evaluate their first argument, and then one of two branches.
BRANCHING = ("if", "and", "or")
INEQUALITIES = ("<", "<=", ">", ">=")
STEPS = ("floor", "ceil", "round")
_KEEP_WHOLE = ("+", "-", "*", "neg", "abs", "min", "max", "clamp", "if", "mod")


def branches(node: Expr) -> tuple[Expr, Expr]:
    """The node's value where its first argument is true, and where it is false."""
    if node.op == "if":
        return node.args[1], node.args[2]
    return (node.args[1], FALSE) if node.op == "and" else (TRUE, node.args[1])


def whole_exponent(node: Expr) -> float | None:
    """The exponent of a power that allows a negative base. ClosedLoop folds these to numbers."""
    if node.op == "^" and node.args[1].op == "const" and node.args[1].value.is_integer():
        return node.args[1].value
    return None


def is_whole(node: Expr, whole: Container[Expr]) -> bool:
    """Whether a number or an operation is sure to be a whole number, given some nodes that are."""
    if node.op == "const":
        return node.value.is_integer()
    numbers = node.args[node.op == "if" :]
    return node.op in STEPS or (node.op in _KEEP_WHOLE and all(arg in whole for arg in numbers))


def divisor(node: Expr) -> Expr | None:
    """What is zero at the node's poles."""
    if node.op in ("/", "mod"):
        return node.args[1]
    if node.op == "tan":
        return call("cos", node.args[0])
    return node.args[0] if node.op == "log" or (whole_exponent(node) or 0) < 0 else None


def negation(condition: Expr) -> Expr:
    if condition.op in OPPOSITE:
        return Expr(OPPOSITE[condition.op], condition.args)
    if condition.op in ("and", "or"):
        return call("or" if condition.op == "and" else "and", *map(negation, condition.args))
    return condition.args[0] if condition.op == "not" else call("not", condition)


def ascending(comparison: Expr) -> tuple[Expr, Expr]:
    """The side that an inequality says is smaller, then the other."""
    left, right = comparison.args
    return (right, left) if comparison.op in (">", ">=") else (left, right)


def joined(op: str, conditions: Iterable[Expr]) -> Expr:
    """A balanced `and` or `or`, so that a long list makes no deep tree."""
    parts = list(conditions)
    if len(parts) <= 1:
        return parts[0] if parts else TRUE if op == "and" else FALSE
    return call(op, joined(op, parts[: len(parts) // 2]), joined(op, parts[len(parts) // 2 :]))


def conjuncts(condition: Expr) -> Iterator[Expr]:
    """The parts that must all hold. A bound on a maximum is a bound on each of its arguments."""
    pending = [condition]
    while pending:
        part = pending.pop()
        if part.op == "not" and (pushed := negation(part.args[0])).op != "not":
            pending.append(pushed)
        elif part.op == "and":
            pending.extend(reversed(part.args))
        elif part.op in INEQUALITIES:
            (small, large), op = ascending(part), part.op.replace(">", "<")
            if small.op == "max":
                pending.extend(call(op, arg, large) for arg in reversed(small.args))
            elif large.op == "min":
                pending.extend(call(op, small, arg) for arg in reversed(large.args))
            else:
                yield part
        else:
            yield part


def excesses(condition: Expr) -> list[Expr] | None:
    """Terms that are all at most zero just where the condition holds, but for ties. None if none are."""
    terms = []
    for part in conjuncts(condition):
        if part.op not in INEQUALITIES:
            return None
        small, large = ascending(part)
        terms += [small.args[0] - large, -small.args[0] - large] if small.op == "abs" else [small - large]
    return terms
