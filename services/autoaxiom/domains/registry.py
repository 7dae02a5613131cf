"""Finding domains by name or file, and plants by folder or entry point."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from autoaxiom.errors import InputError, did_you_mean
from autoaxiom.language.size import domain_cache
from autoaxiom.plants.grants import granted_beside

if TYPE_CHECKING:
    from autoaxiom.language.domain import Domain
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
    """A domain from text. It opens no file by itself, and may not run an outside plant."""
    from autoaxiom.language.load import parse_domain

    return parse_domain(text, file, resolve_use=_builtin, resolve_series=resolve_series, plant=plant)


def load_domain(
    name_or_path: str | Path, plant: str | None = None, read: Callable[[str], bytes] | None = None
) -> Domain:
    """A built-in domain, or else a file. The files that it names are found relative to it, or by `read`.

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
    return granted_beside(
        parse_source(text, str(path), read or files_beside(path.parent), plant), path.parent
    )


def files_beside(folder: Path) -> Callable[[str], bytes]:
    """A reader for the files that a domain names."""
    return lambda source: _read_file(folder / source)


@domain_cache
def simulator_for(domain: Domain, engine: str = "compiled", *, robust: bool = False) -> Simulator:
    """The domain's simulator. The last few are kept, so that asking again compiles nothing."""
    from autoaxiom.simulate.simulator import Simulator
    from autoaxiom.simulate.worldwise import as_plant

    if engine not in ENGINES:
        raise InputError(f"there is no engine '{engine}': choose from {', '.join(ENGINES)}")
    if domain.outside is not None:
        from autoaxiom.plants.hosted import HostedSimulator

        return HostedSimulator(domain, robust=robust)
    if domain.plant is not None:
        return Simulator(domain, as_plant(_plant(domain.plant, engine), domain), robust=robust)
    if engine != "compiled":
        raise InputError(f"'{domain.name}' has no SimPy model: use the engine 'compiled'")
    return Simulator(domain, robust=robust)


@cache
def _builtin(name: str) -> Domain:
    return parse_source(source_of(name), f"{name}.axiom")


def _suggest(name: str) -> str:
    return did_you_mean(name, _files()) or f"built in: {', '.join(builtin_names())}"


def _read_file(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None


def _plant(name: str, engine: str) -> object:
    """A name is only ever looked up among what is installed, never imported as given."""
    from importlib.metadata import entry_points

    builtin = {file.parent.name for file in _HERE.glob("*/plant.py")}
    if name in builtin:
        if not (_HERE / name / f"{ENGINES[engine]}.py").exists():
            raise InputError(f"the plant '{name}' has no SimPy model: use the engine 'compiled'")
        return import_module(f"{__package__}.{name}.{ENGINES[engine]}")
    installed = entry_points(group=ENTRY_POINTS)
    if name not in installed.names:
        hint = did_you_mean(name, builtin | installed.names)
        hint = hint or f"install a package that offers it under the entry point group '{ENTRY_POINTS}'"
        raise InputError(f"the plant '{name}' is not installed ({hint})")
    return installed[name].load()
