"""Third-party tables, which we do not ship: read from AUTOAXIOM_DATA, or downloaded once and checked."""

from __future__ import annotations

import hashlib
import io
import os
import tempfile
from importlib.resources import files
from pathlib import Path
from urllib.parse import quote

import numpy as np

from autoaxiom.errors import InputError
from autoaxiom.regress.problem import Floats

_GITHUB = "https://raw.githubusercontent.com"
SOURCES = {
    "falling-balls": f"{_GITHUB}/isds-neu/SymbolicPhysicsLearner/"
    "c0c18c90d61510a78ff2d24ac5299ad92c8acc59/physics_task/data",
    "feynman": f"{_GITHUB}/WassimTenachi/PhySO/"
    "bfbfa88d5def09d3d0cd47f3e2252b5a25836721/physo/benchmark/FeynmanDataset",
}
_SUMS = (files("autoaxiom.papers") / "data" / "SHA256SUMS").read_text(encoding="utf-8")
CHECKSUMS = {name: digest for digest, name in (line.split("  ") for line in _SUMS.splitlines())}
BALLS = tuple(Path(name).stem.removesuffix("_train") for name in CHECKSUMS if name.endswith("_train.csv"))


class DataUnavailable(InputError):
    """A third-party table could be neither found nor downloaded."""


def fetch(name: str) -> bytes:
    """The file `name`, such as "feynman/units.csv". Files in AUTOAXIOM_DATA are taken as they are."""
    if folder := os.environ.get("AUTOAXIOM_DATA"):
        path = Path(folder, name)
        if not path.is_file():
            raise DataUnavailable(f"AUTOAXIOM_DATA has no {name}: put it there, or unset it to download")
        return path.read_bytes()
    path = _cache() / name
    if path.is_file() and _is_intact(name, content := path.read_bytes()):
        return content
    content = _download(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as partial:
        partial.write(content)
    Path(partial.name).replace(path)
    return content


def falling_ball(ball: str) -> tuple[Floats, Floats]:
    """The training rows (up to 2 s) and the test rows of one of BALLS: time in s, height in m."""
    train, test = (_two_columns(f"falling-balls/{ball}_{part}.csv") for part in ("train", "test"))
    return train, test


def _two_columns(name: str) -> Floats:
    content = fetch(name)
    try:
        return np.loadtxt(io.StringIO(content.decode("utf-8-sig")), delimiter=",", usecols=(0, 1), ndmin=2)
    except ValueError as error:
        raise InputError(f"{name} should hold a time and a height on each line, in UTF-8: {error}") from error


def _cache() -> Path:
    from platformdirs import user_data_path

    return Path(os.environ.get("AUTOAXIOM_HOME") or user_data_path("autoaxiom")) / "data"


def _is_intact(name: str, content: bytes) -> bool:
    return hashlib.sha256(content).hexdigest() == CHECKSUMS[name]


def _download(name: str) -> bytes:
    import httpx2

    folder, file = name.split("/")
    url = f"{SOURCES[folder]}/{quote(file)}"
    advice = f"or put it at {name} in the folder that AUTOAXIOM_DATA names"
    try:
        content = httpx2.get(url, timeout=30, follow_redirects=True).raise_for_status().content
    except httpx2.HTTPError as error:
        raise DataUnavailable(f"could not download {url} ({error}): go online, {advice}") from error
    if not _is_intact(name, content):
        raise DataUnavailable(f"{url} does not match its checksum: try again, {advice}")
    return content
