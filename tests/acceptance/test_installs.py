"""A wheel and a git URL each give a command that works away from the repository."""

import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from tests.support.commands import ROOT, TANK, TINY, program

OFFLINE = ("--quiet", "--no-deps", "--no-index", "--no-build-isolation", "--disable-pip-version-check")


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    """An environment that borrows our dependencies. A .pth file's folder has its own .pth files
    ignored, so the editable install of the repository cannot be seen from it."""
    folder = tmp_path_factory.mktemp("venv")
    venv.create(folder, symlinks=True)
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": folder}))
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    return folder, packages


def wheel(folder):
    subprocess.run([sys.executable, "-m", "pip", "wheel", *OFFLINE, "-w", folder, ROOT], check=True)
    return next(folder.glob("autoaxiom-*.whl"))


def git_url(folder):
    return f"git+{ROOT.as_uri()}"


@pytest.mark.parametrize("origin", [wheel, git_url])
def test_an_installed_copy_evolves_a_law(scratch, tmp_path, monkeypatch, origin):
    folder, packages = scratch
    for name in ("PYTHONPATH", "PYTHONDONTWRITEBYTECODE", "PYTHONPYCACHEPREFIX"):
        monkeypatch.delenv(name, raising=False)
    python = folder / "bin" / "python"
    assert subprocess.run([python, "-c", "import autoaxiom"], cwd=tmp_path, capture_output=True).returncode
    install = [python, "-m", "pip", "install", *OFFLINE, "--ignore-installed", "--no-compile"]
    subprocess.run([*install, origin(tmp_path)], check=True)
    (tmp_path / "tank.axiom").write_text(TANK)
    # The two installs share their compiled kernels.
    environment = {
        "AUTOAXIOM_HOME": str(tmp_path / "home"),
        "AUTOAXIOM_WORKERS": "1",
        "NUMBA_CACHE_DIR": str(folder / "kernels"),
        "NUMBA_OPT": "0",  # compiling takes far longer than this small run
    }
    installed = {"executable": folder / "bin" / "autoaxiom", "cwd": tmp_path, "environment": environment}
    try:
        assert (
            program("run", "tank.axiom", *TINY, "--json", **installed).json()["result"]["verdict"] == "proved"
        )
        assert "queueing" in program("domains", **installed).text()
        # Python leaves bytecode beside what it imports.
        for package in ("autoaxiom", "autoaxiom_api", "autoaxiom_workers", "autoaxiom_migrations"):
            assert list((packages / package).glob("__pycache__/*.pyc"))
    finally:
        subprocess.run([python, "-m", "pip", "uninstall", "--quiet", "--yes", "autoaxiom"], check=True)
        # pip leaves what was cached beside the bytecode, and Python would take the folder for a package.
        shutil.rmtree(packages / "autoaxiom", ignore_errors=True)
