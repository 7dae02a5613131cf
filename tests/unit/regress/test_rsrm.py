import numpy as np
import pytest

from autoaxiom.errors import InputError
from autoaxiom.language.algebra import multiplied_out
from autoaxiom.language.ir import distinct, walk
from autoaxiom.language.parser import parse_expr
from autoaxiom.language.printer import show
from autoaxiom.papers.judge import is_recovered
from autoaxiom.regress.problem import SEARCH_OPERATORS, Budget, Meter, Task
from autoaxiom.regress.rsrm import Hyperparameters, search
from autoaxiom.regress.rsrm.archive import draw_start
from autoaxiom.regress.rsrm.episode import Episode, grammar_for, to_expr
from autoaxiom.regress.rsrm.forms import Form, Scored, discover
from autoaxiom.regress.rsrm.genetic import mutate
from autoaxiom.regress.rsrm.hyperparameters import CONSTANT_STARTS
from autoaxiom.regress.rsrm.parity import find_parity, mirror
from autoaxiom.regress.rsrm.tokens import complete, is_allowed, subtree_end
from autoaxiom.regress.rsrm.tree import learn, new_tree
from autoaxiom.runtime.tape import evaluate

TRIGONOMETRIC = {"sin", "cos", "tan"}


def task_for(formula, low=-1.0, high=1.0, names=("x",), **options):
    x = np.random.default_rng(0).uniform(low, high, (30, len(names)))
    return Task(x, evaluate([parse_expr(formula)], dict(zip(names, x.T, strict=True)))[0], names, **options)


def generator():
    return np.array([7], np.uint64)


def random_tokens(grammar, count):
    random, choices = generator(), np.empty(len(grammar.alphabet), np.int64)
    for _ in range(count):
        tokens = np.empty(grammar.max_length, np.int64)
        yield tokens[: complete(grammar, random, tokens, 0, choices)]


def as_expr(tokens):
    return to_expr(iter(tokens.tolist()), iter(np.linspace(0.5, 2.5, 40)), ("x",))


def test_sampled_expressions_keep_every_constraint():
    task = task_for("x", operators=SEARCH_OPERATORS)
    grammar, sizes = grammar_for(task, Hyperparameters(max_constants=3), fitted_constants=True), set()
    for tokens in random_tokens(grammar, 1000):
        nodes = [node for _, node in walk(as_expr(tokens))]
        sizes.add(len(nodes))
        assert is_allowed(grammar, tokens, len(tokens))
        assert sum(node.op == "const" for node in nodes) <= 3
        for node in nodes:
            if node.op in TRIGONOMETRIC:
                assert not TRIGONOMETRIC & {below.op for below in distinct(node.args[0])}
            if len(node.args) == 1:
                assert {node.op, node.args[0].op} not in ({"exp", "log"}, {"sin", "asin"})
    assert (min(sizes), max(sizes)) == (4, 35)


def test_a_mutant_is_a_whole_expression():
    grammar, random = grammar_for(task_for("x"), Hyperparameters(), fitted_constants=True), generator()
    work, child, growth = np.zeros((2, 100), np.int64), np.zeros(100, np.int64), set()
    for tokens in random_tokens(grammar, 1000):
        length = mutate(grammar, random, tokens, len(tokens), work, child)
        assert subtree_end(child, 0) == length
        growth.add(np.sign(length - len(tokens)))
    assert growth == {-1, 0, 1}


def test_multiplying_out_keeps_the_value():
    task = task_for("x", 0.5, 2)
    grammar = grammar_for(task, Hyperparameters(max_length=13), fitted_constants=True)
    for expr in map(as_expr, random_tokens(grammar, 300)):
        before, after = evaluate([expr, multiplied_out(expr)], task.columns)
        tame = np.abs(before) < 1e6
        np.testing.assert_allclose(after[tame], before[tame], rtol=1e-6, atol=1e-6, err_msg=show(expr))


@pytest.mark.parametrize("parity", [None, "+", "-"])
@pytest.mark.parametrize(
    "form", [None, Form("+", parse_expr("2*x^2 + x")), Form("^", parse_expr("x^2 + 1.5"))]
)
@pytest.mark.parametrize("fitted", [False, True])
def test_the_kernels_error_is_that_of_the_formula_returned(parity, form, fitted):
    task, settings = task_for("tanh(3*x) + 0.2"), Hyperparameters(population=30, generations=2, simulations=5)
    episode = Episode(task, settings, grammar_for(task, settings, fitted_constants=fitted), form, parity)
    survivors, _ = episode.run(new_tree(uses_uct=True, uses_q=True), generator(), Meter(Budget(), 10**6))
    assert survivors
    for error, expr in survivors[:5]:
        here, there = evaluate([expr, mirror(expr, task.names)], task.columns)
        values = {None: here, "+": (here + there) / 2, "-": (here - there) / 2}[parity]
        assert error == pytest.approx(np.sqrt(np.mean((values - task.y) ** 2)) / task.y.std())


def test_each_q_table_is_updated_from_the_others_value_of_its_best_action():
    tree = new_tree(uses_uct=True, uses_q=True)
    tree.first_child[0], tree.children[0] = 1, 3
    tree.q[:, 1:3] = [[0.9, 0.2], [0.4, 0.8]]
    random, seen = generator(), set()
    for _ in range(20):
        tree.q[:, 0] = 0
        learn(tree, 0.5, random, np.array([0, 3]), 1, 0.0)
        seen.add(tuple(tree.q[:, 0]))
    assert seen == {(0.2, 0.0), (0.0, 0.1)}


@pytest.mark.parametrize(
    ("case", "mean", "deviation"),
    [(1, 1, 0), (2, 0.5, 12**-0.5), (3, 1, 12**-0.5), (4, 0, 1), (5, 1, 1), (6, 1, 0.5), (7, 0, 1 / 3)],
)
def test_the_seven_starts(case, mean, deviation):
    random = generator()
    draws = [draw_start(CONSTANT_STARTS[case], random) for _ in range(4000)]
    assert (np.mean(draws), np.std(draws)) == pytest.approx((mean, deviation), abs=0.04)


@pytest.mark.parametrize(
    ("formula", "low", "parity"),
    [("sinh(x)", -1, "-"), ("1e-20*cosh(x)", -1, "+"), ("1e-20*exp(x)", -1, None), ("x^2", 0, None)],
)
def test_parity(formula, low, parity):
    assert find_parity(task_for(formula, low), 1e-5) == parity


def forms_of(*scored):
    winners = [Scored(error, parse_expr(text)) for error, text in scored]
    return {
        (form.op, show(form.kept)) for form in discover(winners, Hyperparameters(), fitted_constants=False)
    }


def test_the_sum_form_holds_the_terms_that_recur_among_close_winners():
    assert forms_of((1, "x*x*x - x + sin(x)"), (2, "x*(x*x - x/x) + cos(x)"), (99, "sin(x)")) == {
        ("+", "x^3 - x")
    }


def test_products_and_powers_give_forms():
    assert {("*", "sin(x)"), ("*", "y")} <= forms_of((1, "sin(x) * y"))
    assert ("^", "x") in forms_of((1, "exp(y * log(x))"))


@pytest.mark.parametrize("ablation", [None, "A", "B", "C", "D"])
def test_recovers_a_polynomial_without_any_one_part(ablation):
    task = task_for("x^3 + x^2 + x")
    found = search(task, Budget(), 0, ablation=ablation)
    assert show(found.best) == "x^3 + x^2 + x" or is_recovered(
        found.best, parse_expr("x^3+x^2+x"), task.columns, 0
    )
    assert found.best in found.front


def test_each_ablation_changes_the_search():
    task, settings = task_for("tanh(2*x)"), Hyperparameters(rounds=3, generations=3)
    spent = {search(task, Budget(), 0, ablation=a, settings=settings).evaluations for a in (None, *"ABCD")}
    assert len(spent) == 5


def test_parity_turns_exp_into_sinh():
    task = task_for("sinh(x)")
    assert is_recovered(search(task, Budget(5000), 0).best, parse_expr("sinh(x)"), task.columns, 0)


def test_fits_constants():
    task = task_for("2.5*sin(1.3*x) + y", 0, 2, ("x", "y"))
    found = search(task, Budget(), 0, fitted_constants=True)
    assert is_recovered(found.best, parse_expr("2.5*sin(1.3*x) + y"), task.columns, 0)


@pytest.mark.parametrize("fitted", [False, True])
def test_keeps_its_budget_size_limit_and_operators_and_repeats(fitted):
    task = task_for("tanh(5*x) + x^2", operators=("+", "*", "sin"), max_size=9)
    found, again = (search(task, Budget(3000), 4, fitted_constants=fitted) for _ in range(2))
    assert found == again and 0 < found.evaluations <= 3000 and not found.timed_out
    assert all(expr.size <= 9 for expr in found.front)
    assert {node.op for node in distinct(*found.front)} <= {"+", "*", "sin", "sym", "const", "neg"}


@pytest.mark.parametrize("operators", [("sin",), ("exp", "log"), ("^",), ("/",)])
@pytest.mark.parametrize("max_size", [1, 2, 50])
def test_any_operators_and_size_limit_give_a_formula(operators, max_size):
    task = task_for("x + 3", operators=operators, max_size=max_size)
    assert search(task, Budget(500), 0, settings=Hyperparameters(rounds=2)).best.size <= max_size


def test_a_starting_formula_is_fitted_first():
    found = search(
        task_for("3*tanh(2*x)", operators=SEARCH_OPERATORS, start=parse_expr("2*tanh(1.5*x)")),
        Budget(),
        0,
        fitted_constants=True,
    )
    assert (show(found.best), found.evaluations) == ("3 * tanh(2 * x)", 0)


def test_unknown_ablation():
    with pytest.raises(InputError, match="A to D"):
        search(task_for("x"), Budget(), 0, ablation="E")
