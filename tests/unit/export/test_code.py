"""Exported Python and C, run beside the evaluator."""

import ctypes
import inspect
import math
import random
import re
import runpy
import shutil
import subprocess

import numpy as np
import pytest

import autoaxiom
from autoaxiom.errors import InputError
from autoaxiom.export import c, export_formula, export_law, python
from autoaxiom.export.program import program_of
from autoaxiom.language.domain import Law
from autoaxiom.language.ir import distinct
from autoaxiom.language.lower import element_names
from autoaxiom.language.operators import OPERATORS
from autoaxiom.language.parser import parse_expr, parse_law
from autoaxiom.runtime.tape import evaluate
from tests.support.expressions import BRANCHING, random_expr
from tests.support.sources import EVERYTHING, example, load, run_law


def python_function(source, folder):
    (folder / "law.py").write_text(source, encoding="utf-8")
    names = runpy.run_path(str(folder / "law.py"))
    (function,) = [value for name, value in names.items() if inspect.isfunction(value) and name[0] != "_"]
    return function


def c_library(source, folder, *more_flags):
    if not shutil.which("cc"):
        pytest.skip("needs a C compiler: apt install gcc")
    file = folder / f"law{len(list(folder.iterdir()))}.c"
    file.write_text(source, encoding="utf-8")
    flags = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror", "-ffp-contract=off", "-shared", "-fPIC"]
    built = subprocess.run(
        ["cc", *flags, *more_flags, file, "-o", file.with_suffix(".so"), "-lm"],
        capture_output=True,
        text=True,
    )
    assert built.returncode == 0, built.stderr
    return ctypes.CDLL(str(file.with_suffix(".so")))


@pytest.fixture(params=["python", "c"])
def deploy(request, tmp_path):
    """Exports a law, and gives a function from flat inputs to flat controls, or None where it refuses."""

    def make(domain, law, proved=False):
        program = program_of(domain, law, proved=proved)
        source = export_law(domain, law, request.param, proved=proved)
        controls = [name for symbol in program.outputs for name in element_names(symbol.name, symbol.length)]
        call = (through_python if request.param == "python" else through_c)(program, source, tmp_path)

        def step(given):
            inputs = [[given[name] for name in element_names(s.name, s.length)] for s in program.inputs]
            outputs = call(inputs)
            return outputs and dict(zip(controls, outputs, strict=True))

        return step

    return make


def through_python(program, source, folder):
    function, memory = python_function(source, folder), [{}] * bool(program.memory)

    def call(inputs):
        try:
            result = function(*(values if values[1:] else values[0] for values in inputs), *memory)
        except ValueError:
            return None
        return np.hstack(list(result.values()) if isinstance(result, dict) else [result]).tolist()

    return call


def doubles(values):
    return (ctypes.c_double * len(values))(*values)


def through_c(program, source, folder):
    library, name = c_library(source, folder), program.name.replace("-", "_")
    memory = []
    if program.memory:
        memory = [doubles((ctypes.c_double * len(program.memory)).in_dll(library, f"{name}_start"))]

    def call(inputs):
        outputs = [doubles([-99] * (symbol.length or 1)) for symbol in program.outputs]
        arguments = [doubles(values) if values[1:] else ctypes.c_double(values[0]) for values in inputs]
        status = getattr(library, name)(*arguments, *memory, *outputs)
        values = [value for output in outputs for value in output]
        assert status >= 0 or set(values) == {-99}
        return values if status >= 0 else None

    return call


def test_no_writer_misses_an_operator():
    assert python.FORMS.keys() == c.FORMS.keys() == OPERATORS.keys()


def test_random_laws_agree_with_the_evaluator(deploy):
    rng = random.Random(6)
    points = {name: np.array([1, 2.5, 0.5, *(rng.uniform(-3, 3) for _ in range(12))]) for name in "xy"}
    exprs = [random_expr(rng, ("x", "y"), rng.randint(3, 30), operators=BRANCHING) for _ in range(900)]
    exprs = [expr for expr in exprs if np.isfinite(evaluate([expr], points)).all()][:300]
    assert {node.op for node in distinct(*exprs)} >= OPERATORS.keys()
    names = [f"u{index}" for index in range(len(exprs))]
    domain = load("aux x\naux y\n" + "\n".join(f"control {name}" for name in names))
    step = deploy(domain, Law(dict(zip(names, exprs, strict=True))))
    for x, y, expected in zip(*points.values(), evaluate(exprs, points).T, strict=True):
        assert list(step({"x": x, "y": y}).values()) == pytest.approx(expected, rel=1e-9, abs=1e-12)


@pytest.mark.parametrize("baseline", [None, "pid"])
def test_vectors_integers_and_memory_agree_with_the_evaluator(deploy, baseline):
    domain, rng = load(EVERYTHING), random.Random(7)
    law = domain.baselines.get(baseline, domain.law)
    steps = [
        {"demand": rng.uniform(0, 300)} | {f"x[{i}]": rng.uniform(310, 400) for i in range(3)}
        for _ in range(30)
    ]
    step = deploy(domain, law)
    for given, expected in zip(steps, run_law(domain, law, steps), strict=True):
        assert step(given) == pytest.approx(expected)


def test_nan_is_refused_and_forgotten_and_a_wild_input_is_clamped(deploy):
    domain = load("aux x in 1..9\ncontrol u = 0 in 0..99")
    step = deploy(domain, parse_law("u = min(previous(u) + 1 / x, 99)"), proved=True)
    answers = [step({"x": x}) for x in (2, math.nan, math.inf, 0, -1e300)]
    assert answers == [{"u": 0.5}, None, None, {"u": 1.5}, {"u": 2.5}]


def test_c_says_when_it_clamped(tmp_path):
    kiln = example("kiln")
    law = c_library(export_law(kiln, kiln.law, "c", proved=False), tmp_path).kiln_law
    assert [law(ctypes.c_double(temp), doubles([0])) for temp in (300, 5000, math.nan)] == [0, 1, -1]


@pytest.mark.parametrize(
    "text", ["1 / (x - 1)", "log(-x)", "exp(1000 * x)", "min(sqrt(-x), 1)", "clamp(1, x, 0)", "(-x)^0.5"]
)
def test_an_undefined_result_is_refused(deploy, text):
    assert deploy(load("aux x\ncontrol u"), parse_law(f"u = {text}"))({"x": 1}) is None


def test_a_repeated_part_waits_for_its_branch(deploy):
    part = "log(x * x * x + x * x * x)"
    step = deploy(load("aux x\ncontrol u"), parse_law(f"u = if(x > 0, {part} * {part}, 7)"))
    assert (step({"x": -1}), step({"x": 1})) == ({"u": 7}, {"u": pytest.approx(math.log(2) ** 2)})


def test_the_deepest_law_and_a_wide_one_export(deploy):
    assert deploy(load("aux x\ncontrol u"), parse_law("u = " + "floor(" * 149 + "x" + ")" * 149))(
        {"x": 1.5}
    ) == {"u": 1}
    step = deploy(load("aux x[20]\ncontrol u[20]"), parse_law("u = if(sd(x) > 0, x / sd(x), 0)"))
    assert step({f"x[{i}]": i for i in range(20)})["u[19]"] == pytest.approx(19 / np.arange(20).std())


def test_a_sensor_is_computed_only_from_what_the_caller_can_know():
    text = """
        param k = 2; param unsure = 2 in 1..3; state x = 0; hidden h = 0; control u
        aux exact; aux noisy; aux scaled; aux smooth; aux late = 0
        exact = k * x; w ~ normal(0, 1); noisy = x + w; scaled = unsure * x
        smooth = ewma(h, 0.5); late = u + h
    """
    program = program_of(
        load(text), parse_law("u = exact + noisy + scaled + smooth + previous(late)"), proved=False
    )
    assert [symbol.name for symbol in program.inputs] == ["x", "noisy", "scaled", "smooth", "previous(late)"]


def test_any_name_and_any_description_stay_harmless(deploy):
    names = [
        "lambda",
        "lambda_",
        "λ",
        "int",
        "double",
        "exp",
        "math",
        "NAN",
        "M_PI",
        "status",
        "memory",
        "_clamp",
    ]
    names += ["min", "isnan", "温度", "µ", "μ", "y1", "part1", "aa_clamp", "fault", "None", "__x"]
    about = r'"*/ #error /* \"\"\" \u000a raise ??/ \\"'
    domain = load("\n".join(f"aux {name} in 0..99 {about}" for name in names) + "\ncontrol return = 1")
    terms = " + ".join(f"{index} * {name}" for index, name in enumerate(names))
    step = deploy(domain, parse_law(f"return = clamp({terms}, exp(0), 1e6) + min(previous(return), 5)"))
    assert step({name: index for index, name in enumerate(names)}) == {
        "return": sum(i * i for i in range(len(names))) + 1
    }


def test_an_unproved_law_says_so_and_a_rejected_one_is_refused():
    kiln = example("kiln")
    for to in ("python", "c", "latex", "sympy"):
        assert "NOT PROVED" in export_law(kiln, kiln.law, to, proved=False)
        assert "NOT PROVED" not in export_law(kiln, kiln.law, to, proved=True)
    for text, words in (("power = tmep", "did you mean"), ("w ~ uniform(0, 1); power = w", "random draws")):
        with pytest.raises(InputError, match=words):
            export_law(kiln, parse_law(text), "c", proved=False)


def test_a_formula_exports(tmp_path):
    expr, variables = parse_expr("result / 2 + lambda^2"), {"lambda": "λ */ (nm)", "result": "result"}
    assert python_function(export_formula(expr, variables, "python"), tmp_path)(3, 1) == 9.5
    out = doubles([0])
    library = c_library(export_formula(expr, variables, "c"), tmp_path)
    assert (library.formula(ctypes.c_double(3), ctypes.c_double(1), out), out[0]) == (0, 9.5)


def test_floats_differ_from_doubles_by_about_what_the_export_reports(tmp_path):
    law = "u = clamp(0.1 * tanh(mod(x, 7) - 3.3) * atan2(x, 2) + 1e-5 * round(x), -0.1, 0.1)"
    system = autoaxiom.parse("domain d; state x = 0 in -50..50; control u in -0.1..0.1")
    source = system.export("c", law, single=True)
    assert "double" not in source.partition("#include")[2]
    function, output = c_library(source, tmp_path, "-Wdouble-promotion").d_law, ctypes.c_float()
    points, answers = np.linspace(-50, 50, 20_001, dtype=np.float32).tolist(), []
    for x in points:
        assert function(ctypes.c_float(x), ctypes.byref(output)) == 0
        answers.append(output.value)
    worst = np.abs(evaluate([parse_law(law).rules["u"]], {"x": points})[0] - answers).max()
    assert 0.3 < worst / float(re.search(r"ranges is (\S+) in u", source)[1]) < 2
    assert max(map(abs, answers)) <= 0.1


def test_a_law_in_floats_remembers_and_a_vast_number_is_refused(tmp_path):
    system = autoaxiom.parse(
        "state x = 0 in 0..1; control u; baseline sum { state i = 0.1; next i = i + x; u = i }"
    )
    source = system.export("c", baseline="sum", single=True)
    c_library(source, tmp_path, "-Wdouble-promotion")
    assert 1e-6 < float(re.search(r"ranges is (\S+) in u", source)[1]) < 1e-3
    with pytest.raises(autoaxiom.InputError, match="a float cannot hold"):
        system.export("c", "u = 1e60 * x", single=True)
