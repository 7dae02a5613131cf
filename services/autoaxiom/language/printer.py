"""Writing the IR as AxiomDSL. Whatever is printed parses back to the same IR."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from autoaxiom.language.domain import DISTRIBUTIONS, Domain, Law, Metric, Series, Symbol
from autoaxiom.language.ir import Expr

_OR, _AND, _NOT, _COMPARISON, _SUM, _PRODUCT, _SIGN, _POWER, _ATOM = range(9)
_INFIX = {
    "or": _OR,
    "and": _AND,
    **dict.fromkeys(("<", "<=", ">", ">=", "==", "!="), _COMPARISON),
    **dict.fromkeys("+-", _SUM),
    **dict.fromkeys("*/@", _PRODUCT),
}


def show_number(value: float) -> str:
    """The shortest text that reads back as the same double."""
    return repr(float(value)).removesuffix(".0")


def show(expr: Expr) -> str:
    return _show(expr, _OR)


def _show(expr: Expr, needed: int) -> str:
    op, args, level = expr.op, expr.args, _ATOM
    if op == "const":
        text, level = show_number(expr.value), _SIGN if expr.value < 0 else _ATOM
    elif op == "sym":
        text = expr.name
    elif op in _INFIX and len(args) == 2:
        level = _INFIX[op]
        text = f"{_show(args[0], level + (level == _COMPARISON))} {op} {_show(args[1], level + 1)}"
    elif op == "^" and len(args) == 2:
        text, level = f"{_show(args[0], _ATOM)}^{_show(args[1], _SIGN)}", _POWER
    elif op == "not" and len(args) == 1:
        text, level = f"not {_show(args[0], _NOT)}", _NOT
    elif op == "neg" and len(args) == 1 and args[0].op != "const":  # "-2" would read as a number
        text, level = f"-{_show(args[0], _POWER)}", _SIGN
    elif op == "at" and len(args) == 2:
        text = f"{_show(args[0], _ATOM)}[{_show(args[1], _OR)}]"
    else:
        inside = ", ".join([_show(arg, _OR) for arg in args])
        text = f"[{inside}]" if op == "vector" and args else f"{'pow' if op == '^' else op}({inside})"
    return f"({text})" if level < needed else text


def show_law(law: Law) -> str:
    return "\n".join([*map(show_symbol, law.states.values()), *_rules(law.rules), *_nexts(law.nexts)])


def show_resting(names: Sequence[str]) -> str:
    """The clause that goes with a proof that rests on these states, wherever it is shown."""
    subject = (
        f"{names[0]} stays in its range" if len(names) == 1 else f"{', '.join(names)} stay in their ranges"
    )
    return f"only while {subject}, which could not be proved"


def show_symbol(symbol: Symbol, series: Series | None = None) -> str:
    words = [
        f"{'series' if series else symbol.role} {symbol.name}"
        + (f"[{symbol.length}]" if symbol.length else ""),
        symbol.unit and f"[{symbol.unit}]",
        "integer" * symbol.integer,
        series and f"= {quoted(series.source)} column {quoted(series.column)}",
        symbol.value and f"= {show(symbol.value)}",
        symbol.bounds and f"in {'..'.join(map(show_number, symbol.bounds))}",
        symbol.about and quoted(symbol.about),
    ]
    return " ".join(word for word in words if isinstance(word, str) and word)


def show_plant(domain: Domain) -> str:
    return f"{domain.outside.kind} {quoted(domain.outside.target)}" if domain.outside else domain.plant or ""


def show_domain(domain: Domain) -> str:
    """The domain in full: what it took over with `use` is written out."""
    horizon, objective = domain.horizon, domain.objective
    sections = [
        [f"domain {domain.name}" + (f" {quoted(domain.about)}" if domain.about else "")],
        [f"plant {show_plant(domain)}"] if domain.plant else [],
        [
            show_symbol(s, domain.series.get(name))
            for name, s in {**domain.matrices, **domain.symbols}.items()
        ],
        _rules(domain.law.rules) if domain.is_plain(domain.law) else [_block("law", domain.law)],
        [
            *_rules(domain.rules),
            *_nexts(domain.nexts),
            *(f"der {name} = {show(expr)}" for name, expr in domain.rates.items()),
            f"substeps {domain.substeps}" if domain.substeps else "",
            *(f"until ({show(condition)})" for condition in domain.until),
            *(
                f"boundary {end.kind}({side}): {name} = {show(end.value)}"
                for (name, side), end in domain.boundaries.items()
            ),
        ],
        [
            *(f"always({show(condition)})" for condition in domain.always),
            *(f"monitor({show(condition)})" for condition in domain.monitors),
            *(f"eventually({show(condition)})" for condition in domain.eventually),
        ],
        [_block(f"baseline {name}", law) for name, law in domain.baselines.items()],
        [
            f"simulate {horizon.steps} steps of {show_number(horizon.dt)}"
            + (f" [{horizon.unit}]" if horizon.unit else "")
            if horizon
            else "",
            *(_metric(name, metric) for name, metric in domain.metrics.items()),
            *(f"limit ({show(condition)})" for condition in domain.limits),
            f"{objective.sense} {show(objective.expr)}" if objective else "",
        ],
    ]
    return "\n\n".join("\n".join(filter(None, lines)) for lines in sections if any(lines)) + "\n"


def _rules(rules: Mapping[str, Expr]) -> list[str]:
    return [f"{name} {'~' if expr.op in DISTRIBUTIONS else '='} {show(expr)}" for name, expr in rules.items()]


def _nexts(nexts: Mapping[str, Expr]) -> list[str]:
    return [f"next {name} = {show(expr)}" for name, expr in nexts.items()]


def _block(heading: str, law: Law) -> str:
    lines = show_law(law).split("\n")
    if len(lines) == 1:
        return f"{heading} {{ {lines[0]} }}"
    return "\n".join([f"{heading} {{", *(f"    {line}" for line in lines), "}"])


def _metric(name: str, metric: Metric | None) -> str:
    if metric is None:
        return f"metric {name}"
    level = "" if metric.level is None else f", {show_number(metric.level)}"
    return f"metric {name} = {metric.aggregate}({show(metric.expr)}{level})"


def quoted(text: str) -> str:
    return '"' + text.translate({ord("\\"): "\\\\", ord('"'): '\\"', 10: "\\u000a", 13: "\\u000d"}) + '"'
