"""An FMU for co-simulation, of FMI 2 or 3, as a plant. Its variables meet the file's by name."""

from __future__ import annotations

import re
import zipfile
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from autoaxiom.errors import InputError, did_you_mean
from autoaxiom.language.domain import Domain
from autoaxiom.language.validate import BUILT_IN
from autoaxiom.plants.extras import imported
from autoaxiom.simulate.loop import Loop

_RESERVED = (*BUILT_IN, "and", "or", "not", "else", "piecewise")
_REALS, _NOT_NUMBERS = ("Real", "Float32", "Float64"), ("String", "Binary", "Clock")
# FMI 2's status that tells whether the model has asked to end.
_TERMINATED = 3


class Variable(NamedTuple):
    """`declared` is FMPy's record of it, and `accessor` ends the names of its getter and its setter."""

    declared: Any
    accessor: str
    size: int

    @property
    def is_whole(self) -> bool:
        return self.declared.type not in _REALS


def description(file: str) -> Any:
    fmpy = imported("fmpy")
    if not Path(file).is_file():
        raise InputError(f"the FMU {file} does not exist")
    if not zipfile.is_zipfile(file):
        raise InputError(f"{file} is not an FMU, which is a ZIP archive")
    try:
        model = fmpy.read_model_description(file, validate=False)
    except Exception as error:  # noqa: BLE001 (FMPy raises plain exceptions)
        raise InputError(f"cannot read the description in {file}: {error}") from None
    if model.coSimulation is None or model.fmiVersion[0] not in "23":
        raise InputError(f"{file} is not for co-simulation with FMI 2 or 3: export it again as one that is")
    if fmpy.platform not in (platforms := fmpy.supported_platforms(file)):
        raise InputError(
            f"{file} has no binary for {fmpy.platform} (it has: {', '.join(platforms) or 'none'})"
        )
    return model


def variables(model: Any) -> dict[str, Variable]:
    """Those that are numbers, by their names in AxiomDSL: `tank.level` is `tank_level`."""
    found: dict[str, Variable] = {}
    # Where two come to one name, the one that needs no change keeps it.
    for declared in sorted(model.modelVariables, key=lambda variable: not variable.name.isidentifier()):
        if declared.type in _NOT_NUMBERS or declared.causality == "independent":
            continue
        name = re.sub(r"\W+", "_", declared.name).strip("_")
        name = name if name[:1].isalpha() else f"v{name}"
        while name in found or name in _RESERVED:
            name += "_"
        enumeration = "Integer" if model.fmiVersion[0] == "2" else "Int64"
        accessor = enumeration if declared.type == "Enumeration" else declared.type
        found[name] = Variable(declared, accessor, int(np.prod(declared.shape or ())))
    return found


def open_plant(file: str, domain: Domain, scratch: Path) -> FmuPlant:
    model = description(file)
    return FmuPlant(model, imported("fmpy").extract(file, str(scratch)), domain)


class FmuPlant:
    """Each run has a new instance. Its inputs are held through a step."""

    # Some FMUs allow only one instance in a process.
    LANES = 1

    def __init__(self, model: Any, folder: str, domain: Domain) -> None:
        self._is_3, known = model.fmiVersion[0] == "3", variables(model)
        defined = {*domain.rules, *domain.series, *domain.updates}
        sensors = [s.name for s in domain.with_role("aux", "state", "hidden") if s.name not in defined]
        for name in (*sensors, *(name for name in domain.controls if name in known)):
            if name not in known:
                hint = did_you_mean(name, known) or f"it has {', '.join(list(known)[:20])}"
                raise InputError(f"the FMU {domain.plant} has no variable '{name}' ({hint})")
            if (size := known[name].size) != (domain.symbols[name].length or 1):
                raise InputError(f"'{name}' has {size} element{'s' * (size > 1)} in the FMU {domain.plant}")
        self._sensors = {name: known[name] for name in sensors}
        ours = {*domain.symbols, *defined} - {*sensors}
        self._inputs = {
            name: v for name, v in known.items() if name in ours and v.declared.causality == "input"
        }
        params = {symbol.name for symbol in domain.with_role("param")}
        self._params = {
            name: v for name, v in known.items() if name in params and v.declared.start is not None
        }
        if not self._inputs:
            inputs = ", ".join(name for name, v in known.items() if v.declared.causality == "input") or "none"
            raise InputError(f"the file sets no input of the FMU {domain.plant} (its inputs are: {inputs})")
        fmi = import_module("fmpy.fmi3").FMU3Slave if self._is_3 else import_module("fmpy.fmi2").FMU2Slave
        identifier = model.coSimulation.modelIdentifier
        self._fmu = fmi(guid=model.guid, unzipDirectory=folder, modelIdentifier=identifier)

    def simulate(self, loop: Loop) -> dict[str, Any]:
        fmu = self._fmu
        fmu.instantiate()
        self._set(self._params, loop)
        if not self._is_3:
            fmu.setupExperiment(startTime=0.0)
        fmu.enterInitializationMode()
        fmu.exitInitializationMode()
        for step in range(loop.steps):
            loop.tick({name: self._get(variable) for name, variable in self._sensors.items()})
            if not loop.live[0]:
                break
            self._set(self._inputs, loop)
            if self._ends_in_step(step * loop.dt, loop.dt):
                break
        fmu.terminate()
        # FMPy's own `freeInstance` also unloads the library.
        (fmu.fmi3FreeInstance if self._is_3 else fmu.fmi2FreeInstance)(fmu.component)
        return {}

    def _ends_in_step(self, time: float, dt: float) -> bool:
        if self._is_3:
            return bool(self._fmu.doStep(time, dt)[1])
        from fmpy.fmi1 import FMICallException
        from fmpy.fmi2 import fmi2Discard

        try:
            self._fmu.doStep(time, dt)
        except FMICallException as error:
            if error.status != fmi2Discard or not self._fmu.getBooleanStatus(_TERMINATED):
                raise
            return True
        return False

    def _get(self, variable: Variable) -> Any:
        getter, references = getattr(self._fmu, f"get{variable.accessor}"), [variable.declared.valueReference]
        return (
            np.array(getter(references, variable.size))[:, None] if variable.size > 1 else getter(references)
        )

    def _set(self, chosen: dict[str, Variable], loop: Loop) -> None:
        for name, variable in chosen.items():
            values = loop.machine.registers[loop.rows(name), 0]
            numbers = np.rint(values).astype(int) if variable.is_whole else values
            getattr(self._fmu, f"set{variable.accessor}")(
                [variable.declared.valueReference], numbers.tolist()
            )
