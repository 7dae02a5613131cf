import pytest

from autoaxiom.errors import InputError, SourceError
from autoaxiom.language import lower, measure, shapes
from autoaxiom.language.check import check_law, readable
from autoaxiom.language.domain import DISTRIBUTIONS, Law
from autoaxiom.language.forms import FORMS
from autoaxiom.language.ir import call, node_at, sym
from autoaxiom.language.load import parse_domain
from autoaxiom.language.operators import OPERATORS
from autoaxiom.language.parser import parse_law
from autoaxiom.language.units import dimensions
from tests.support.sources import example, load

PLANT = """
param a = 1
state speed = 0 in 0..9
state v[3] = 0
state pair[2] = 0
hidden secret = 0
aux effect
control u = 0 in 0..1
effect = 2 * u
noise ~ normal(0, 1)
twice = 2 * speed
boundary dirichlet: v = secret
"""
UNITS = """
param near [m] = 1
param far [km] = 1
param time [s] = 1
param pace [m/s] = 1
param share [1] = 1
param percent [%] = 1
param warm [degC] = 1
param hot [K] = 1
param bare = 1
param rate [1/s] = 1
param pitch [Hz] = 1
param load [requests/s] = 1
control u [m]
simulate 10 steps of 1 [s]
"""


def test_no_pass_misses_an_operator():
    assert measure.RULES.keys() == {*OPERATORS, *FORMS, *DISTRIBUTIONS, "const"}
    assert lower.LOWERINGS.keys() == FORMS.keys() == {*shapes._LENGTHS, "index", "@"}


@pytest.mark.parametrize(
    ("law", "kind", "path"),
    [
        ("u = 1 + sped", "unknown_symbol", (1,)),
        ("u = 1 + tanj(a)", "unknown_function", (1,)),
        ("u = clamp(a, 1)", "arity", ()),
        ("u = max(a)", "arity", ()),
        ("u = min()", "arity", ()),
        ("u = a > 1", "type", ()),
        ("u = if(a, 1, 2)", "type", (0,)),
        ("u = 2 * (a > 1)", "type", (1,)),
        ("u = v", "type", ()),
        ("u = sum(v + pair)", "type", (0,)),
        ("u = v[3]", "type", (1,)),
        ("u = v[0.5]", "type", (1,)),
        ("u = normal(0, 1)", "type", ()),
        ("u = previous(speed + 1)", "type", ()),
        ("u = ewma(speed, speed)", "type", (1,)),
        ("u = 1 + u", "cycle", (1,)),
        ("u = 1 + effect", "cycle", (1,)),
        ("u = ewma(u, 0.5)", "cycle", (0,)),
        ("u = secret", "forbidden_read", ()),
        ("u = 0 * noise", "forbidden_read", (1,)),
        ("u = twice", "forbidden_read", ()),
        ("u = previous(secret)", "forbidden_read", (0,)),
        ("u = sum(grad(v))", "forbidden_read", (0,)),
        ("u = next(speed)", "forbidden_read", ()),
        ("u = 1; a = 2", "forbidden_write", ()),
        ("u = 1; k = 2", "forbidden_write", ()),
        ("u = 1; next speed = 0", "forbidden_write", ()),
    ],
)
def test_tier_one_finds_the_node_at_fault(law, kind, path):
    assert [(fault.kind, fault.path) for fault in check_law(load(PLANT), parse_law(law))] == [(kind, path)]


def test_every_misspelling_comes_with_its_correction():
    law = parse_law("u = sped + tanhh(a)")
    faults = check_law(load(PLANT), law)
    assert [fault.suggestion for fault in faults] == ["speed", "tanh"]
    assert node_at(law.rules["u"], faults[0].path) == sym("sped")
    assert faults[0].position == ("law", 1, 5)


def test_a_law_sets_every_control():
    faults = check_law(example("kiln"), parse_law("powr = 1"))
    assert [(fault.kind, fault.suggestion) for fault in faults] == [
        ("forbidden_write", "power"),
        ("missing_control", ""),
    ]


@pytest.mark.parametrize(
    "text", ["u = previous(u) + t * dt", "u = v[-1] + sd(v) + max(pair)", "u = ewma(speed, a)"]
)
def test_what_a_law_may_read(text):
    assert check_law(load(PLANT), parse_law(text)) == []


def test_readable_leaves_out_what_would_make_a_cycle():
    assert [symbol.name for symbol in readable(load(PLANT))] == ["a", "speed", "v", "pair", "t"]


def test_a_built_law_meets_the_same_limits():
    expr = sym("#0")
    assert check_law(load(PLANT), Law({"u": expr})) == []
    for _ in range(2000):
        expr = call("abs", expr)
    assert [fault.kind for fault in check_law(load(PLANT), Law({"u": expr}))] == ["too_large"]


@pytest.mark.parametrize(
    ("text", "kinds"),
    [
        ("state i = 0; e = v - 1; w ~ normal(0, 1); next i = i + sum(e) + w; u = i", []),
        ("u = secret", ["forbidden_read"]),
        ("twice = 1; u = 1", ["forbidden_write"]),
        ("state speed = 0; u = 1", ["forbidden_write"]),
        ("e = f; f = e; u = 1", ["cycle"]),
        ("state i [blorp] = 0; u = 1", ["unit"]),
    ],
)
def test_a_baseline_has_names_of_its_own(text, kinds):
    assert [fault.kind for fault in check_law(load(PLANT), parse_law(text), baseline=True)] == kinds


@pytest.mark.parametrize(
    "text",
    [
        "near + 1",
        "pace * time + pace * t + pace * dt",
        "2 * time",
        "time / 2 + near",
        "1 * far",
        "bare * time + bare",
        "tanh(time) * hot + exp(near)",
        "sqrt(near^2) * share",
        "near^bare",
        "if(rate < pitch, near, 0)",
        "near * far / far",
    ],
)
def test_units_that_fit(text):
    assert check_law(load(UNITS), parse_law(f"u = {text}")) == []


@pytest.mark.parametrize(
    ("text", "differ"),
    [
        ("time", "dimensions"),
        ("far", "scales"),
        ("2 * (near + far)", "scales"),
        ("time + 1", "dimensions"),
        ("near^2", "dimensions"),
        ("near * percent", "scales"),
        ("share", "dimensions"),
        ("t", "dimensions"),
        ("if(near < time, 1, 2)", "dimensions"),
        ("if(warm < hot, 1, 2)", "scales"),
        ("if(load < rate, 1, 2)", "dimensions"),
        ("if(bare < 1, near, time)", "dimensions"),
        ("clamp(near, 0, far)", "scales"),
        ("tanh(max(near, time))", "dimensions"),
    ],
)
def test_units_that_do_not(text, differ):
    (fault,) = check_law(load(UNITS), parse_law(f"u = {text}"))
    assert fault.kind == "unit"
    assert differ in fault.hint


@pytest.mark.parametrize(
    "line", ["next x = x + pace", "always(x < far)", "aux y [s]; y = x", "state y [s] = near"]
)
def test_the_plant_keeps_units_too(line):
    with pytest.raises(SourceError, match="unit"):
        load(f"{UNITS}state x [m] = 0\n{line}")


def test_dimensions_of_units_as_people_write_them():
    assert dimensions("km/h") == {"[length]": 1, "[time]": -1}
    assert dimensions("N m") == dimensions("kg·m²/s**2") == dimensions("J")
    assert dimensions("°C") == dimensions("K")
    assert dimensions("%") == dimensions("1") == dimensions("-") == {}
    with pytest.raises(InputError, match="unknown unit"):
        dimensions("blorp")


def test_a_law_reads_another_control_only_as_it_was():
    domain = parse_domain("domain two\ncontrol a = 0 in 0..1\ncontrol b in 0..1\na = 0\nb = 0", "two.axiom")
    (fault,) = check_law(domain, parse_law("a = 1; b = 1 - a"))
    assert (fault.kind, fault.control, fault.path) == ("forbidden_read", "b", (1,))
    assert check_law(domain, parse_law("a = 1; b = 1 - previous(a)")) == []
