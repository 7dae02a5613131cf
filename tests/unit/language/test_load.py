import pickle
import random
import re

import pytest

from autoaxiom.errors import InputError, SourceError
from autoaxiom.language import limits
from autoaxiom.language.check import check_law
from autoaxiom.language.flatten import flatten
from autoaxiom.language.ir import const
from autoaxiom.language.jsonform.write import domain_json
from autoaxiom.language.normal import fingerprint
from autoaxiom.language.overrides import with_params
from autoaxiom.language.parser import parse_expr
from autoaxiom.language.printer import show_domain
from tests.support.sources import EVERYTHING, contents, example, load

BASE = "param a = 1\nstate x = 0 in 0..9\ncontrol u in 0..1\nu = 1\n"


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("parm b = 1", "did you mean 'param'?"),
        ("param b = 1 in 0...", "write: param"),
        ("state y = 0 in 0...10", "write: state"),
        ("param b", "has no value"),
        ("param b = 5 in 0..1", "outside its range"),
        ("param b = 1 / 0", "undefined"),
        ("param b = 2 * a", "cannot read 'a'"),
        ("param b = 1 in 2..0", "smaller end first"),
        ("param b = 1 in 0..a", "cannot read 'a'"),
        ("param b [metr] = 1", "did you mean"),
        ("param b [9^9^9] = 1", "cannot read the unit"),
        ("param t = 1", "built in"),
        ("state x = 1", "declared twice"),
        ("state y = x", "only params"),
        ("state y integer = 0", "only a control"),
        ("aux y = 2 * x", "own line"),
        ("control n integer in 0.2..0.8", "no whole number"),
        ("x = 1", "next x"),
        ("a = 2", "is a param"),
        ("next xx = 1", "did you mean 'x'?"),
        ("next x = x + uu", "did you mean 'u'?"),
        ("next x = x + normal(0, 1)", "random draw"),
        ("next x = next(x)", "only in 'always'"),
        ("y = z; z = y", "cycle"),
        ("y = previous(z); z = 1", "initial value"),
        ("y = ewma(x, 2)", "at most 1"),
        ("w ~ normal(0)", "takes 2 arguments"),
        ("always(x)", "must be a condition"),
        ("always(next(u) < 1)", "previous"),
        ("metric m = mean(x)", "average"),
        ("metric m", "no plant"),
        ("metric a = average(x)", "name of a param"),
        ("metric m = quantile(x, 95)", "from 0 to 1"),
        ("minimize x", "average(x)"),
        ("minimize a; maximize a", "twice"),
        ("limit a", "must be a condition"),
        ("simulate 0 steps of 1", "whole number"),
        ("simulate 10 steps of 0", "longer than 0"),
        ("simulate 2000 steps of 1e9 [ns]", "as far as proofs go"),
        ("simulate 10 steps of 1 [sekunde]", "unknown unit"),
        ("boundary dirichlet: x = 0", "declared vector"),
        ("baseline b { param k = 1; u = k }", "only rules"),
        ("use kiln", "not available"),
    ],
)
def test_a_mistake_in_a_domain_names_its_line(line, words):
    with pytest.raises(SourceError) as caught:
        load(BASE + line)
    assert (caught.value.file, caught.value.line) == ("test.axiom", 5)
    assert words in str(caught.value)


def test_a_fault_in_the_starting_law_is_left_to_tier_one():
    domain = load("control u in 0..1\nu = nothing\nbaseline b { u = 1 + (1 < 2) }")
    assert check_law(domain, domain.law)[0].kind == "unknown_symbol"
    assert check_law(domain, domain.baselines["b"], baseline=True)[0].kind == "type"


def test_use_takes_over_a_domain():
    kiln = example("kiln")
    domain = load(
        "use kiln\nparam target [K] = 900\nwhen temp > 1000: power = 0\n"
        "always(power <= 0.9)\nmaximize energy",
        resolve_use={"kiln": kiln}.get,
    )
    assert domain.symbols["target"].value == const(900)
    assert domain.law.rules["power"] == parse_expr("if(temp > 1000, 0, if(temp < 1100, 1, 0))")
    assert domain.always == (*kiln.always, parse_expr("power <= 0.9"))
    assert (domain.name, domain.objective.sense, domain.nexts) == ("kiln", "maximize", kiln.nexts)
    assert kiln.symbols["target"].value == const(1170)


def test_set_changes_a_param_and_widens_its_range():
    changed = with_params(example("kiln"), {"gain": 20, "room": 300})
    assert (changed.symbols["gain"].value, changed.symbols["gain"].bounds) == (const(20), (11, 20))
    assert changed.symbols["room"].bounds is None
    with pytest.raises(InputError, match="did you mean 'gain'"):
        with_params(changed, {"gian": 1})
    with pytest.raises(InputError, match="finite"):
        with_params(changed, {"gain": float("nan")})


SERIES = 'series demand = "traffic.csv" column "requests" in 0..100\ncontrol u\nu = demand'


@pytest.mark.parametrize(
    "data",
    [
        b"minute,requests\n0,1.5\n1,30\n",
        "\ufeffTraffic, März\r\n\r\nminute;Requests\r\n0;1,5\r\n1;30\r\n\r\n".encode(),
        b"requests\n1.5\n30",
    ],
)
def test_a_series_reads_as_people_save_it(data):
    assert load(SERIES, resolve_series=lambda name: data).series["demand"].values == (1.5, 30)


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (b"minute,requests\n0,1\n1,\n2,3\n", "line 3, column 'requests' has no value"),
        (b"minute,requests\n0,1\n1,300\n", "line 3, column 'requests': 300 is outside"),
        (b"minute,request\n0,1\n1,3\n", "did you mean 'request'?"),
        (b"", "no table"),
    ],
)
def test_a_faulty_series_names_its_row(data, words):
    with pytest.raises(SourceError, match=re.escape(words)):
        load(SERIES, resolve_series=lambda name: data)


def test_a_file_is_read_once_for_all_its_series(monkeypatch):
    asked = []
    text = SERIES + "".join(f'\nseries s{i} = "{"ab"[i % 2]}.csv" column "minute"' for i in range(20))

    def resolve(name):
        asked.append(name)
        return b"minute,requests\n0,1.5\n1,30\n"

    assert list(load(text, resolve_series=resolve).series) == ["demand", *(f"s{i}" for i in range(20))]
    assert asked == ["traffic.csv", "a.csv", "b.csv"]
    monkeypatch.setattr("autoaxiom.language.series.MAX_SERIES_VALUES", 41)
    with pytest.raises(SourceError, match="more than 41 values"):
        load(text, resolve_series=resolve)


def test_a_missing_series_is_a_message(tmp_path):
    with pytest.raises(SourceError, match=r"cannot read 'traffic\.csv'"):
        load(SERIES, resolve_series=lambda name: (tmp_path / name).read_bytes())


TOO_LARGE = {
    "longer than": "#" * (limits.MAX_CHARACTERS + 1),
    "nested more": "y = " + "(" * 50_000 + "1" + ")" * 50_000,
    "more than 150 deep": "y = " + "-" * 5000 + "x",
    "is nested": "y = " + "+".join("x" * 5000),
    "words and signs": "y = " + "+".join("x" * 200_000),
    "nodes": "y = " + "+".join(["(" + "+".join("x" * 60) + ")"] * 89),
    "length": "state v[1001] = 0",
    "steps": "simulate 1e9 steps of 1",
    "operations": "state v[1000] = 0\n" + "\n".join(f"y{i} = v + v * v" for i in range(200)),
    "200,000 numbers": "".join(f"state a{i}[1000] = 0\n" for i in range(9000)),
    "name is longer": "y" * 200 + " = 1",
    "not text": "y\0 = 1",
    "written out": "state v[3] = 0\nnext v = " + "laplacian(" * 40 + "v" + ")" * 40,
}


@pytest.mark.parametrize("words", TOO_LARGE)
def test_past_a_limit_the_text_is_refused(words):
    with pytest.raises(SourceError, match=words):
        domain = load(BASE + TOO_LARGE[words])
        flatten(domain, domain.law)


def test_the_json_form_has_the_same_limit_on_numbers(monkeypatch):
    written = domain_json(load(BASE + "state v[1000] = 0"))
    monkeypatch.setattr("autoaxiom.language.assemble.MAX_ELEMENTS", 1000)
    with pytest.raises(SourceError, match="declares more than"):
        load(written)


def test_at_the_limits_every_pass_works():
    chain = "\n".join(f"y{i + 1} = y{i} + 1" for i in range(2000))
    deep = "abs(" * (limits.MAX_DEPTH - 1) + "x" + ")" * (limits.MAX_DEPTH - 1)
    domain = load(f"state x [m] = 0\nstate v[1000] = 0\ncontrol u\nu = {deep}\ny0 = sd(v)\n{chain}")
    assert check_law(domain, domain.law) == []
    assert len(flatten(domain, domain.law).rules) == 2002
    for copy in (pickle.loads(pickle.dumps(domain)), load(show_domain(domain)), load(domain_json(domain))):
        assert contents(copy) == contents(domain)
        assert fingerprint(copy.law) == fingerprint(domain.law)


@pytest.mark.parametrize(
    "form", [lambda: EVERYTHING, lambda: domain_json(load(EVERYTHING))], ids=["dsl", "json"]
)
def test_no_damaged_text_gives_a_traceback(form):
    rng, loaded, source = random.Random(0), 0, form()
    words = list(re.finditer(r'"[^"\n]*"|[\w.]+|[^\s{}:,]', source))
    spare = [word[0] for word in words] + [
        "",
        "null",
        "true",
        "[]",
        "{}",
        '""',
        "-1",
        "1e400",
        "()",
        "\n",
    ] * 10
    for _ in range(400):
        start, end = rng.choice(words).span()
        text = source[:start] + rng.choice(spare) + source[end:]
        try:
            domain = load(text)
        except SourceError:
            continue
        loaded += 1
        for law in (domain.law, *domain.baselines.values()):
            if not check_law(domain, law, baseline=True):
                flatten(domain, law)
    assert loaded > 5
