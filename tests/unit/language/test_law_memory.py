"""Laws with states and locals of their own, in every form that holds a law."""

import numpy as np
import pytest
import sympy

from autoaxiom.domains import simulator_for
from autoaxiom.errors import InputError
from autoaxiom.export import export_law
from autoaxiom.language.check import check_law
from autoaxiom.language.jsonform.write import domain_json
from autoaxiom.language.load import parse_domain
from autoaxiom.language.parser import parse_law
from autoaxiom.language.printer import show_domain, show_law

PLANT = """
param target = 2
state y = 0 in -10..10
control u in -3..3
next y = 0.5 * y + 0.25 * u
simulate 30 steps of 1
metric miss = average(abs(target - y))
minimize miss
"""
PI = "state i = 0.5\ne = target - y\nu = clamp(e + i, -3, 3)\nnext i = clamp(i + 0.25 * e, -3, 3)"


def faults(law):
    return [fault.message for fault in check_law(parse_domain(PLANT), parse_law(law))]


def test_a_block_holds_the_starting_law_and_both_forms_write_it_back():
    domain = parse_domain(f"{PLANT}law {{\n{PI}\n}}")
    assert show_law(domain.law) == PI
    assert "e" not in domain.rules
    for text in (show_domain(domain), domain_json(domain)):
        assert parse_domain(text).law == domain.law
    assert parse_law(f"law {{ {PI} }}") == domain.law


def test_states_and_locals_count_towards_the_size():
    assert parse_law(PI).size == 1 + 3 + 6 + 8


def test_law_is_still_a_name():
    domain = parse_domain(f"{PLANT}aux law in 0..5\nlaw = 2\nu = law")
    assert show_law(domain.law) == "u = law"


def test_a_file_that_takes_over_another_keeps_only_the_memory_that_it_still_reads():
    base = parse_domain(f"{PLANT}law {{\n{PI}\n}}")

    def law(text):
        return parse_domain(f"use base\n{text}", resolve_use=lambda _: base).law

    assert law("") == base.law
    assert law("u = 1") == parse_law("u = 1")
    assert law("u = e") == parse_law("e = target - y; u = e")
    assert law("law { state k = 1; next k = y; u = k }") == parse_law("state k = 1; next k = y; u = k")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("u = 1\nlaw { u = 2 }", "both here and in the law's block"),
        ("law { u = 1 }\nlaw { u = 2 }", "the law is given twice"),
        ("law { param k = 1; u = k }", "a law holds only rules"),
    ],
)
def test_a_block_that_is_ambiguous_is_refused(text, message):
    with pytest.raises(InputError, match=message):
        parse_domain(PLANT + text)


def test_an_update_may_read_the_controls_but_a_control_may_not():
    assert not faults("state z = 0; push = 0.25 * u; next z = 0.5 * z + push; u = 1 - z")
    assert "cycle" in faults("state z = 0; push = 0.25 * u; next z = z; u = push - z")[0]


@pytest.mark.parametrize(
    ("law", "message"),
    [
        ("u = 1; uu = 2", "cannot set 'uu'"),
        ("state y = 0; u = y", "already has 'y'"),
        ("u = 1; next y = 0", "not a state of its own"),
        ("w ~ normal(0, 1); u = w", "draw"),
        ("state i = uniform(0, 1); u = i", "draw"),
    ],
)
def test_what_a_law_may_not_hold(law, message):
    assert message in faults(law)[0]


def test_the_simulation_and_the_exports_remember_alike():
    domain, law = parse_domain(PLANT), parse_law(PI)
    trace = simulator_for(domain).trace(law, [42])
    scope = {}
    exec(export_law(domain, law, "python", proved=True), scope)
    memory = {}
    exported = [scope["domain_law"](y, memory) for y in trace["y"][:, 0]]
    assert exported == pytest.approx(trace["u"][:, 0])

    formulas = sympy.sympify(export_law(domain, law, "sympy", proved=True))
    u, i, y = sympy.symbols("u i y")
    state, symbolic = formulas[sympy.Function("initial")(i)], []
    for value in trace["y"][:5, 0]:
        symbolic.append(float(formulas[u].subs({i: state, y: value})))
        state = formulas[sympy.Function("next")(i)].subs({i: state, y: value})
    np.testing.assert_allclose(symbolic, exported[:5])
    assert r"\operatorname{initial}\left(i\right) &= 0.5" in export_law(domain, law, "latex", proved=True)
    assert parse_domain(export_law(domain, law, "axiom", proved=True)).law == law


def test_locals_that_double_in_length_are_refused_by_sympy_at_once():
    chain = "; ".join(f"a{n + 1} = a{n} * a{n}" for n in range(60))
    with pytest.raises(InputError, match="too long for SymPy"):
        export_law(parse_domain(PLANT), parse_law(f"a0 = y; {chain}; u = a60"), "sympy", proved=False)
