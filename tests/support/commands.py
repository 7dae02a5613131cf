"""Running `autoaxiom`: in this process, which is quick, or as a user does."""

import io
import json
import os
import shutil
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from pathlib import Path

import pytest

from autoaxiom_api.cli import main

ROOT = Path(__file__).parents[2]
PROGRAM = Path(sys.executable).parent / "autoaxiom"
AUTOSCALER = ROOT / "examples" / "autoscaler.axiom"
TINY = ("--rounds", 2, "--seeds", 8, "--effort", 0.05)

TANK = """domain tank "a tank [bold]with a valve[/bold]"
param target = 5
state level = 5 in 0..10
control valve in 0..1
valve = 0.3
inflow ~ uniform(0, 1)
next level = clamp(level + inflow - valve, 0, 10)
baseline half { valve = 0.5 }
simulate 50 steps of 1
metric miss = average(abs(level - target))
minimize miss
"""


def _refuse(constant):
    raise AssertionError(f"{constant} is not JSON")


@dataclass
class Answer:
    status: int
    out: str
    err: str

    def json(self, status=0):
        """The one document on standard output."""
        assert self.status == status, self.err or self.out
        return json.loads(self.out, parse_constant=_refuse)

    def text(self, status=0):
        assert self.status == status, self.err or self.out
        return self.out

    def refusal(self):
        """The one message about bad input."""
        assert (self.status, self.out) == (2, ""), self.err
        assert self.err.startswith("error: ") and self.err.count("\n") == 1, self.err
        return self.err


def command(*arguments):
    """In this process. Not for a command that starts Ray."""
    with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()) as err:
        status = main([str(argument) for argument in arguments])
    return Answer(status, out.getvalue(), err.getvalue())


def program(*arguments, environment=None, cwd=None, executable=PROGRAM):
    done = subprocess.run(
        [executable, *map(str, arguments)],
        env=os.environ | (environment or {}),
        cwd=cwd,
        capture_output=True,
        text=True,
        timeout=500,
    )
    assert "Traceback" not in done.stderr, done.stderr
    return Answer(done.returncode, done.stdout, done.stderr)


def installed(name, *folders):
    """The path of a program that a test drives. Without it the test is skipped, which in CI is a failure."""
    return shutil.which(name, path=os.pathsep.join([os.environ["PATH"], *folders])) or pytest.skip(
        f"{name} is not installed"
    )
