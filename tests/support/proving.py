"""Small domains and laws, written on one line."""

from functools import cache
from pathlib import Path

import cvc5

from autoaxiom.language.load import parse_domain
from autoaxiom.language.parser import parse_law
from autoaxiom.verify import verify

EXAMPLES = Path(__file__).parents[2] / "examples"
LOOPS = Path(__file__).parents[1] / "unit" / "verify" / "loops"


@cache
def domain_of(text):
    """An example's name, or statements separated by ';'."""
    if text.isidentifier():
        return parse_domain((EXAMPLES / f"{text}.axiom").read_text(encoding="utf-8"))
    return parse_domain("domain test\n" + text.replace(";", "\n"))


def verdict_of(domain, law, **options):
    return verify(domain_of(domain), parse_law(law), **options)


def cvc5_says(script):
    terms = cvc5.TermManager()
    checker = cvc5.Solver(terms)
    checker.setOption("tlimit-per", "60000")
    parser = cvc5.InputParser(checker)
    parser.setStringInput(cvc5.InputLanguage.SMT_LIB_2_6, script, "obligations")
    answers = []
    while not (command := parser.nextCommand()).isNull():
        answers += command.invoke(checker, parser.getSymbolManager()).split()
    return answers


@cache
def loop_of(name):
    """One of the loops beside the prover's tests."""
    return parse_domain((LOOPS / f"{name}.axiom").read_text(encoding="utf-8"))
