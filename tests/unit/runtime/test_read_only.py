"""Kernels run where nothing can be written. A file in a folder's place stops even root from making it."""

import os
import subprocess
import sys

import pytest

PROGRAM = """
from autoaxiom.runtime.jit import kernel

@kernel
def double(x):
    return 2 * x

print(double(21), sum(double.dispatcher.stats.cache_hits.values()))
"""


@pytest.fixture
def run(tmp_path):
    for blocked in ("__pycache__", "home"):
        (tmp_path / blocked).touch()
    (tmp_path / "program.py").write_text(PROGRAM)
    environment = {"HOME": str(tmp_path / "home"), "TMPDIR": str(tmp_path)}
    return lambda: subprocess.check_output([sys.executable, tmp_path / "program.py"], env=environment).split()


def test_kernels_are_kept_in_a_temporary_folder(run):
    assert [run(), run()] == [[b"42", b"0"], [b"42", b"1"]]


def test_a_folder_that_others_can_write_is_not_used(run, tmp_path):
    (folder := tmp_path / f"autoaxiom-kernels-{os.getuid()}").mkdir()
    folder.chmod(0o777)
    assert run() == [b"42", b"0"]
    assert not list(folder.iterdir())
