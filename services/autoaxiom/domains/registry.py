"""Finding domains by name or file, and plants by folder or entry point."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, cast

from autoaxiom.errors import InputError, did_you_mean
from autoaxiom.language.size import domain_cache

if TYPE_CHECKING:
    from autoaxiom.language.domain import Domain
    from autoaxiom.simulate.plant import Plant
    from autoaxiom.simulate.simulator import Simulator

ENTRY_POINTS = "autoaxiom.plants"
# The module of a built-in domain's folder that each engine runs.
ENGINES = {"compiled": "plant", "simpy": "reference"}

_HERE = Path(__file__).parent


@cache
def _files() -> dict[str, Path]:
    return {file.stem: file for file in _HERE.glob("*/*.axiom")}


def builtin_names() -> list[str]:
    return sorted(_files())


def source_of(name: str) -> str:
    """The text of a built-in domain."""
    if name not in _files():
        raise InputError(f"there is no built-in domain '{name}' ({_suggest(name)})")
    return _files()[name].read_text(encoding="utf-8")


def parse_source(
    text: str, file: str, resolve_series: Callable[[str], bytes] | None = None, plant: str | None = None
) -> Domain:
    """A domain from text. It can `use` built-in domains only, and opens no file by itself."""
    from autoaxiom.language.load import parse_domain

    return parse_domain(text, file, resolve_use=_builtin, resolve_series=resolve_series, plant=plant)


def load_domain(name_or_path: str | Path, plant: str | None = None) -> Domain:
    """A built-in domain, or else a file. A file's series are found relative to it.

    `plant` names a plant that the caller will supply.
    """
    if isinstance(name_or_path, str) and name_or_path in _files():
        return (
            parse_source(source_of(name_or_path), name_or_path, None, plant)
            if plant
            else _builtin(name_or_path)
        )
    path = Path(name_or_path)
    try:
        text = path.read_text(encoding="utf-8-sig")
    except FileNotFoundError:
        raise InputError(
            f"'{name_or_path}' is neither a file nor a built-in domain ({_suggest(str(name_or_path))})"
        ) from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text: save it as UTF-8") from None
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    return parse_source(text, str(path), files_beside(path.parent), plant)


def files_beside(folder: Path) -> Callable[[str], bytes]:
    """A reader for the files that a domain names."""
    return lambda source: _read_series(folder / source)


@domain_cache
def simulator_for(domain: Domain, engine: str = "compiled", *, robust: bool = False) -> Simulator:
    """The domain's simulator. The last few are kept, so that asking again compiles nothing."""
    from autoaxiom.simulate.simulator import Simulator

    if engine not in ENGINES:
        raise InputError(f"there is no engine '{engine}': choose from {', '.join(ENGINES)}")
    if domain.plant is not None:
        return Simulator(domain, _plant(domain.plant, engine), robust=robust)
    if engine != "compiled":
        raise InputError(f"'{domain.name}' has no SimPy model: use the engine 'compiled'")
    return Simulator(domain, robust=robust)


@cache
def _builtin(name: str) -> Domain:
    return parse_source(source_of(name), f"{name}.axiom")


def _suggest(name: str) -> str:
    return did_you_mean(name, _files()) or f"built in: {', '.join(builtin_names())}"


def _read_series(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"cannot read the series {path}: {error.strerror}") from None


def _plant(name: str, engine: str) -> Plant:
    """A name is only ever looked up among what is installed, never imported as given."""
    from importlib.metadata import entry_points

    builtin = {file.parent.name for file in _HERE.glob("*/plant.py")}
    if name in builtin:
        if not (_HERE / name / f"{ENGINES[engine]}.py").exists():
            raise InputError(f"the plant '{name}' has no SimPy model: use the engine 'compiled'")
        return cast("Plant", import_module(f"{__package__}.{name}.{ENGINES[engine]}"))
    installed = entry_points(group=ENTRY_POINTS)
    if name not in installed.names:
        hint = did_you_mean(name, builtin | installed.names)
        hint = hint or f"install a package that offers it under the entry point group '{ENTRY_POINTS}'"
        raise InputError(f"the plant '{name}' is not installed ({hint})")
    return checked_plant(installed[name].load(), f"'{name}' ({installed[name].value})")


def checked_plant(plant: object, label: str) -> Plant:
    if missing := [part for part in ("simulate", "STEP_SECONDS") if not hasattr(plant, part)]:
        raise InputError(f"the plant {label} must define {' and '.join(missing)}")
    return cast("Plant", plant)
