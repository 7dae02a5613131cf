import subprocess
import sys

import pytest

from autoaxiom.evolve.options import EvolutionOptions
from autoaxiom.papers.recovery import RecoveryOptions
from autoaxiom_api.cli.app import COMMANDS
from autoaxiom_api.cli.arguments import flag
from tests.support.commands import AUTOSCALER, command


def test_help_lists_every_command_and_imports_nothing_heavy():
    script = "import sys; from autoaxiom_api.cli import main; main(['--help']); print(*sys.modules)"
    printed = subprocess.check_output([sys.executable, "-c", script], text=True)
    *text, modules = printed.splitlines()
    assert set(COMMANDS) <= {line.split()[0] for line in text if line.strip()}
    assert not {"numpy", "ray", "sqlalchemy", "fastapi", "rich", "z3"} & set(modules.split())


def test_a_proof_that_needs_no_run_does_not_wait_for_numba():
    cart = str(AUTOSCALER.with_name("cart.axiom"))
    script = (
        f"import sys; from autoaxiom_api.cli import main; main(['verify', {cart!r}]); print(*sys.modules)"
    )
    printed = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert printed.startswith("proved") and "numba" not in printed.split()


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_has_help(name):
    assert f"Usage: autoaxiom {name}" in command(name, "--help").text()


@pytest.mark.parametrize(("name", "model"), [("run", EvolutionOptions), ("recover", RecoveryOptions)])
def test_every_field_of_a_spec_is_an_option(name, model):
    words = command(name, "--help").text().split()
    assert {flag(field) for field in model.model_fields} - set(words) <= {"--suite"}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["verfy"], "Did you mean 'verify'"),
        (["verify"], "name a DOMAIN"),
        (["verify", "queuing"], "did you mean 'queueing'"),
        (["verify", AUTOSCALER.parent], "cannot read"),
        (["verify", "x" * 5000], "too long"),
        (["verify", "queueing", "--law", "u = (1"], "law:1:"),
        (["verify", "queueing", "--law", "u = \udcff"], "law:1:"),
        (["verify", "queueing", "--set", "mu_p"], "NAME=NUMBER"),
        (["verify", "queueing", "--set", "mu_p=nan"], "mu_p"),
        (["verify", "queueing", "--set", "mu=1"], "'mu'"),
        (["repair", "queueing", "--fallback", "u = 9"], "fallback takes a proved law"),
        (["repair", "queueing", "--fallback", "u = nothing"], "nothing"),
        (["simulate", "queueing", "--seeds", "0"], "--seeds"),
        (["simulate", "queueing", "--engine", "steam"], "'--engine': 'steam' is not one of"),
        (["simulate", "queueing", "--baseline", "nobody"], "nobody"),
        (["simulate", "queueing", "--law", "u = 2", "--baseline", "paper"], "not both"),
        (["simulate", "queueing", "--law", "u = nothing"], "nothing"),
        (["export", "queueing"], "--to"),
        (["export", "queueing", "--to", "c", "--law", "u = nothing"], "nothing"),
        (["export", "abc123", "--to", "c"], "not a built-in domain, a file or an experiment"),
        (["run", "queueing", "--rounds", "0"], "--rounds"),
        (["run", "queueing", "--effort", "nan"], "--effort"),
        (["run", "queueing", "--round", "3"], "--rounds"),
        (["run", "--from", "nothing"], "nothing"),
        (["recover", "nguyn"], "nguyen"),
        (["recover", "nguyen-1", "--ablation", "A"], "rsrm"),
        (["domains", "../../pyproject.toml"], "no built-in domain"),
        (["show", "\x1b[2J"], r"\x1b[2J"),
        (["show", "\udcff"], "experiment"),
        (["cancel", "nothing"], "nothing"),
        (["resume", "nothing"], "nothing"),
        (["report", "nothing"], "nothing"),
        (["list", "--status", "done"], "--status"),
        (["list", "--after", "?"], "after"),
        (["serve", "--host", "0.0.0.0"], "AUTOAXIOM_API_TOKEN"),
        (["serve", "--port", "70000"], "--port"),
    ],
)
def test_bad_input_is_one_message_and_status_2(arguments, cause):
    assert cause in command(*arguments).refusal()


def test_with_json_an_error_is_the_one_document():
    answer = command("verify", "queuing", "--json")
    assert answer.err == f"error: {answer.json(status=2)['error']['message']}\n"


@pytest.mark.parametrize(
    ("name", "value"), [("WORKERS", "many"), ("URL", "127.0.0.1:8000"), ("DATABASE_URL", "nonsense")]
)
def test_a_bad_setting_is_named(monkeypatch, name, value):
    monkeypatch.setenv(f"AUTOAXIOM_{name}", value)
    assert f"AUTOAXIOM_{name}" in command("list").refusal()
