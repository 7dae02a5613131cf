import random

import pytest

from autoaxiom.errors import SourceError
from autoaxiom.language.ir import call, const, sym
from autoaxiom.language.operators import constant_value
from autoaxiom.language.parser import parse_expr, parse_law
from autoaxiom.language.printer import show, show_domain, show_law
from tests.support.expressions import random_expr
from tests.support.sources import EVERYTHING, EXAMPLES, contents, example, load


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("-2^2", -4),
        ("2^3^2", 512),
        ("2 ** -1", 0.5),
        ("8 / 4 / 2", 1),
        ("8 - 4 - 2", 2),
        ("0^0", 1),
        ("1_000 + .5 + 1. + 1e-1", 1001.6),
        ("if(not 1 > 2 and 1 < 2, 1, 0)", 1),
        ("if(1 < 2 or 1 < 2 and 2 < 1, 1, 0)", 1),
        ("if(1 < 3 < 2, 1, 0)", 0),
        ("if(1 < 2 or 1 / 0 > 0, 1, 0)", 1),
        ("piecewise { 1 > 2: 1, 2 > 1: 2, 3 > 1: 3, else: 4, }", 2),
        ("max(1, 5, 3) + min(4, 2, 3)", 7),
        ("ln(1) + (1 +\n 2)  # three", 3),
    ],
)
def test_expressions_mean_what_they_do_in_python(text, value):
    assert constant_value(parse_expr(text)) == value


def test_printing_then_parsing_gives_the_same_expression():
    rng = random.Random(0)
    for _ in range(800):
        expr = random_expr(
            rng, ("x", "limit", "λ", "order"), rng.randint(3, 30), gives=rng.choice(("real", "bool"))
        )
        assert parse_expr(show(expr)) == expr


@pytest.mark.parametrize(
    "expr",
    [call("neg", 2), const(-2) ** 2, call("neg", -sym("x")), const(1e-300), const(0.1 + 0.2), call("^", 1)],
)
def test_awkward_nodes_print_exactly(expr):
    assert parse_expr(show(expr)) == expr


@pytest.mark.parametrize(
    "make", [lambda: example("kiln"), lambda: example("autoscaler"), lambda: load(EVERYTHING)]
)
def test_printing_then_parsing_gives_the_same_domain(make):
    domain = make()
    assert contents(load(show_domain(domain))) == contents(domain)
    assert all(parse_law(show_law(law)) == law for law in (domain.law, *domain.baselines.values()))


def test_files_as_editors_save_them():
    text = (EXAMPLES / "kiln.axiom").read_text(encoding="utf-8")
    for variant in (
        "\ufeff" + text.replace("\n", "\r\n"),
        text.replace("\n", "\r"),
        text.replace(" = ", "\t=\xa0").rstrip(),
    ):
        assert contents(load(variant)) == contents(load(text))


def test_statements_come_in_any_order():
    lines = (EXAMPLES / "kiln.axiom").read_text(encoding="utf-8").splitlines()
    assert contents(load("\n".join(reversed(lines)))) == contents(example("kiln"))


@pytest.mark.parametrize(
    "name", ["limit", "state", "next", "when", "domain", "steps", "index", "integer", "notch", "inflow"]
)
def test_keywords_are_names_too(name):
    domain = load(f"control {name} in 0..1\n{name} = 1\nalways({name} <= 1)")
    assert domain.law.rules == {name: const(1)}


def test_the_first_when_that_holds_overrides_the_plain_rule():
    law = parse_law("when x > 2: u = 3; u = 1\nwhen x > 1: when y > 0: u = 2")
    assert law == parse_law("u = if(x > 2, 3, if(x > 1 and y > 0, 2, 1))")


def test_when_changes_a_draws_arguments():
    assert parse_law("w ~ poisson(1); when x > 0: w ~ poisson(2)") == parse_law(
        "w ~ poisson(if(x > 0, 2, 1))"
    )


def test_elements_gather_into_a_vector():
    assert parse_law("u[1] = b; u[0] = a") == parse_law("u = [a, b]")


@pytest.mark.parametrize(
    ("text", "place", "words"),
    [
        ("", "1:1", "empty"),
        ("u = 1 +", "1:7", "ends too soon"),
        ("u = 2 x", "1:7", "operator is missing"),
        ("u = (1 + 2", "1:5", "never closed"),
        ("u = (1 + 2\nv = 3", "2:1", "still open"),
        ("u = if(x = 1, 2, 3)", "1:10", "'=='"),
        ("u = if(x > 1 && x < 2, 2, 3)", "1:14", "'and'"),
        ("u = 1 if x > 1 else 2", "1:7", "if(condition, a, b)"),
        ("u = 1 − x", "1:7", "write '-'"),
        ("x + 1", "1:3", "NAME = EXPR"),
        ("1 + x", "1:1", "NAME = EXPR"),
        ("u = 1e999", "1:5", "too large"),
        ("u = piecewise { x > 1: 2 }", "1:5", "else"),
        ("u = 1\nu = 2", "2:1", "line 1"),
        ("when x > 1: u = 2", "1:13", "plain rule"),
        ("u[1] = 2", "1:1", "u[0] has no rule"),
        ("u = const(2)", "1:5", "unknown function"),
        ("always(u > 1)", "1:1", "only rules"),
        ("w ~ gaussian(0, 1)", "1:5", "distribution"),
    ],
)
def test_a_mistake_has_a_place_and_a_hint(text, place, words):
    with pytest.raises(SourceError) as caught:
        parse_law(text)
    assert str(caught.value).startswith(f"law:{place}: ")
    assert words in str(caught.value)
