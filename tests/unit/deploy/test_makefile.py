"""`make install` with interpreters that pretend, in a folder of its own. Nothing is installed."""

import subprocess
import sys

import pytest

from tests.support.commands import ROOT, installed

# Answers `-c` as the Python that it pretends to be, and makes an environment whose tools do nothing.
PRETENDER = """#!{python} -I
import os, pathlib, platform, shutil, sys
if sys.argv[1] == "-c":
    sys.version_info, sys.version = {version!r}, str({version!r})
    platform.system, platform.machine = lambda: {system!r}, lambda: {machine!r}
    exec(sys.argv[2])
elif sys.argv[2] == "venv":
    shutil.rmtree(".venv", ignore_errors=True)
    os.makedirs(".venv/bin")
    shutil.copy(sys.argv[0], ".venv/bin/python")
    for tool in ("pip", "uv"):
        pathlib.Path(".venv/bin", tool).write_text("#!/bin/sh\\n")
        os.chmod(".venv/bin/" + tool, 0o755)
"""


@pytest.fixture
def make(tmp_path):
    for name in ("requirements.lock", "pyproject.toml"):
        (tmp_path / name).touch()

    def run(version=None, system="Linux", machine="x86_64"):
        python = tmp_path / "python"
        python.write_text(
            PRETENDER.format(python=sys.executable, version=version, system=system, machine=machine)
        )
        python.chmod(0o755)
        command = [
            installed("make"),
            "-f",
            ROOT / "Makefile",
            "install",
            *[f"PYTHON={python}"] * bool(version),
        ]
        return subprocess.run(
            command, cwd=tmp_path, env={"PATH": "/usr/bin:/bin"}, capture_output=True, text=True
        )

    return run


@pytest.mark.parametrize(
    ("python", "words"),
    [(((3, 15),), "3.11 to 3.14"), (((3, 10),), "this is 3.10"), (((3, 12), "Darwin"), "Intel Macs")],
)
def test_a_python_without_ray_is_refused_before_anything_is_made(make, tmp_path, python, words):
    done = make(*python)
    assert done.returncode and words in done.stderr
    assert not (tmp_path / ".venv").exists()


def test_another_python_rebuilds_the_environment_and_nothing_else_does(make):
    def built(*python):
        printed = make(*python).stdout
        assert ("-m venv" in printed) == ("requirements.lock" in printed)
        return "-m venv" in printed

    steps = [
        built((3, 12)),
        built((3, 12)),
        built((3, 14), "Darwin", "arm64"),
        built(),
        built((3, 15)),
        built(),
    ]
    assert steps == [True, False, True, False, False, False]
