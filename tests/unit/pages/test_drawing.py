"""Formulas, charts and traces."""

import re
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st

from autoaxiom.domains import parse_source
from autoaxiom.language.ir import call, sym
from autoaxiom.language.operators import OPERATORS
from autoaxiom.language.parser import parse_expr, parse_law
from autoaxiom.system.traces import compare
from autoaxiom_api.pages.charts import Axis, Series, chart
from autoaxiom_api.pages.mathml import expression, typeset, typeset_formula
from autoaxiom_api.text import estimate, nodes, number
from tests.support.commands import TANK


def tree(markup):
    """Parsing it as XML shows that every piece is whole. MathML ignores spaces between elements."""
    markup = re.sub("> +<", "><", str(markup))
    return ElementTree.fromstring(f"<p>{markup}</p>".replace("<wbr>", "").replace("&nbsp;", " "))


def read(markup):
    return "".join(tree(markup).itertext())


@pytest.mark.parametrize("op", OPERATORS)
def test_every_operator_shows_all_its_arguments(op):
    names = "XYZ"[: len(OPERATORS[op].takes)]
    assert sorted(re.findall("[XYZ]", read(expression(call(op, *map(sym, names)))))) == list(names)


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("a - (b + c)", "a−(b+c)"),
        ("(a + b) * -c", "(a+b)⋅(−c)"),
        ("(-2)^x", "(−2)x"),
        ("-0.0012345678901234 * 1234567.891234 + 2.9999999999e-20", "−0.00123456…⋅1234567.8…+2.99999…×10−20"),
        ("1234567890 + 1.2345678", "1234567890+1.2345678"),
        ("(a / b)^2", "(ab)2"),
        ("-1.5e-07 * mu_p + queue_length", "−1.5×10−7⋅μp+queue_length"),
        ("1e+100 * log(x1)", "1×10100⋅ln(x1)"),
        ("1 + if(a < b or not c >= 0, 1, 2)", "1+{1if a<bornot (c≥0)2otherwise}"),
        ("if(a < 0, 1, if(a > 1, 2, 3))", "{1if a<02if a>13otherwise}"),
        ("clamp(v[0], [1, 2], sqrt(a, b))", "clamp(v[0],[1,2],sqrt(a,b))"),
    ],
)
def test_brackets_signs_and_names(text, shown):
    assert read(expression(parse_expr(text))) == shown


def test_a_long_law_can_wrap_but_never_inside_a_fraction():
    pieces = tree(typeset("u = clamp((a + b) / (c + d) + e, 0, 1)")).iter("math")
    assert ["".join(piece.itertext()) for piece in pieces] == ["u=", "clamp(a+bc+d+", "e,", "0,", "1)"]


def test_figures_read_as_a_person_writes_them():
    assert estimate({"mean": 31.24, "ci95": 99.7}) == "31.24 ± 100"
    assert (number(9999.7), nodes(1), nodes(1200)) == ("10,000", "1 node", "1,200 nodes")


def test_text_that_is_no_formula_stays_text():
    assert read(typeset("u = <b>{0}")) == "u = <b>{0}"
    assert read(typeset_formula("x_<b>{0}", "2")) == "x<b>{0}=2"


@pytest.mark.parametrize(
    ("values", "log", "labels"),
    [
        ([1, 2], False, "1 2"),
        ([-0.1, 0.31], False, "−0.1 0 0.1 0.2 0.3"),
        ([0, 20_000], False, "0 5,000 10,000 15,000 20,000"),
        ([1.6859, 1.6891], False, "1.686 1.687 1.688 1.689"),
        ([0, 3e9], False, "0 1e9 2e9 3e9"),
        ([1e-16, 10], True, "1e−15 1e−10 1e−5 1"),
    ],
)
def test_ticks_are_round(values, log, labels):
    assert " ".join(label for _, label in Axis(values, log=log).ticks()) == labels


FIGURES = st.none() | st.floats()


@given(st.lists(st.tuples(FIGURES, FIGURES, FIGURES), min_size=1, max_size=5), st.booleans())
def test_any_numbers_are_drawn_inside_the_frame(rows, log_y):
    x, y, spread = zip(*rows, strict=True)
    drawn = chart([Series("a", x, y, "steps", spread)], title="y", x_label="x", log_y=log_y)
    places = re.findall(r'"([^"]*)%"', drawn) + re.findall(
        r"[^M, ]+", " ".join(re.findall(r' d="(.*?)"', drawn))
    )
    assert all(0 <= float(place) <= 100 for place in places)


def test_a_gap_breaks_the_line():
    drawn = chart([Series("a", range(5), [0, 1, None, 1, 0])], title="y", x_label="x")
    assert re.search(r' d="M0,94\S+ 25,5\S+M75,5\S+ 100,94\S+"', drawn)


def test_traces_put_controls_first_and_leave_out_what_cannot_run():
    domain = parse_source(TANK + "state v[2] = [1, 3] in 0..999\nnext v = v + 1\nstate still = 1\n", "tank")
    laws = {
        "shut": parse_law("valve = 0"),
        "open": parse_law("valve = 1"),
        "bad": parse_law("valve = nothing"),
    }
    valve, level, vector = compare(domain, laws, seed=1).signals
    assert valve.values == {"shut": [0] * 50, "open": [1] * 50}
    assert level.values["shut"][-1] == 10 and level.values["open"][-1] < 1
    assert vector.values["open"][:3] == [2, 3, 4]
