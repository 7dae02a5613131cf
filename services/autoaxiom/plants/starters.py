"""The domains that `autoaxiom new` writes. Each runs as it is."""

from __future__ import annotations

import math
import re
from collections.abc import Container, Iterator
from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from typing import Any

import numpy as np

from autoaxiom.errors import InputError
from autoaxiom.language.domain import UNBOUNDED, Symbol
from autoaxiom.language.ir import Expr, call, const
from autoaxiom.language.limits import MAX_LENGTH, MAX_NAME, MAX_STEPS
from autoaxiom.language.printer import quoted, show, show_number, show_symbol
from autoaxiom.language.units import parse_unit
from autoaxiom.plants import environments, fmus

_STEPS = 500  # where the plant suggests no horizon
_RANGE_DIGITS = 4
_MOST_LISTED = 24

STARTER = """\
# A room with a heater. Change it line by line into your own system, and check it with
#   autoaxiom verify FILE      autoaxiom simulate FILE      autoaxiom run FILE
domain {name}

# Constants. A range is what you do not know of the plant, and a proof covers all of it.
param target [degC] = 20
param loss [1/min] = 0.05 in 0.04..0.06   "share of the gap to the outside that leaks away"

# What changes from step to step. A law may read a `state`, but not a `hidden` one.
state temp [degC] = 17 in -20..60
hidden outside [degC] = uniform(0, 10) in 0..10

# What the law sets. Its range is a red line.
control power in 0..1

# Your rule as it is today. The search starts from it.
power = if(temp < target, 1, 0)

# One step of the world. `~` is drawn anew at each step. For a rate of change, write `der temp = ...`.
draught ~ uniform(-0.1, 0.1)
next temp = temp + dt * (1.5 * power - loss * (temp - outside)) + draught

# What no run may ever do. Every law is proved to keep it.
always(temp <= 25)

# How a law is scored: the mean over 100 seeds of what you minimize or maximize.
simulate 300 steps of 1 [min]
metric discomfort = average(abs(temp - target))
metric energy = average(power)
minimize discomfort + 0.1 * energy
"""


def from_nothing(name: str) -> str:
    return STARTER.format(name=_label(name))


def from_gymnasium(env_id: str) -> str:
    env = environments.make(env_id)
    observations, actions = env.observation_space, env.action_space
    if (size := max(map(environments.size_of, (observations, actions)))) > MAX_LENGTH:
        raise InputError(
            f"{env_id} has a space of {size:,} numbers, and a vector holds at most {MAX_LENGTH:,}"
        )
    lows, highs = np.ravel(observations.low).tolist(), np.ravel(observations.high).tolist()
    spans = [_outwards(low, high) for low, high in zip(lows, highs, strict=True)]
    sensor = Symbol(environments.SENSOR, "aux", bounds=_hull(spans), length=_length(len(spans)))
    listed = [
        f"# {sensor.name}[{at}] in {_range(span)}" for at, span in enumerate(spans) if span != sensor.bounds
    ]
    dt = getattr(env.unwrapped, "dt", None) or getattr(env.unwrapped, "tau", None)
    step = f"{show_number(dt)} [s]" if isinstance(dt, float) else "1"
    return _text(
        [f"domain {_label(env.spec.name)}", f"plant gymnasium {quoted(env.spec.id)}"],
        [
            "# The range is an assumption of every proof, and each run checks it.",
            show_symbol(sensor),
            *listed[:_MOST_LISTED],
        ],
        list(_action(actions)),
        [
            "# An episode also ends where the environment says so. The metric is the sum of its rewards.",
            f"simulate {min(env.spec.max_episode_steps or _STEPS, MAX_STEPS)} steps of {step}",
            f"metric {environments.METRIC}",
            f"maximize {environments.METRIC}",
        ],
    )


def _action(space: Any) -> Iterator[str]:
    if hasattr(space, "n"):
        spans = [_finite(float(space.start), float(space.start + space.n - 1))]
    else:
        # A float's own digits: 0.4, and not the 0.4000000059604645 that it is as a double.
        ends = zip(np.ravel(space.low), np.ravel(space.high), strict=True)
        spans = [_finite(float(str(low)), float(str(high))) for low, high in ends]
    name, is_whole = environments.CONTROL, bool(np.issubdtype(space.dtype, np.integer))
    control = Symbol(name, "control", bounds=_hull(spans), length=_length(len(spans)), integer=is_whole)
    yield show_symbol(control)
    for at, span in enumerate(spans):
        if span and span != control.bounds:
            yield f"always({show_number(span[0])} <= {name}[{at}] <= {show_number(span[1])})"
    idle = [show_number(min(max(0, span[0]), span[1]) if span else 0) for span in spans]
    yield "# The starting law does nothing. Write a better one here if you know one."
    yield f"{name} = {idle[0]}" if len(set(idle)) == 1 else f"{name} = [{', '.join(idle)}]"


def from_fmu(file: str, as_written: str) -> str:
    """`as_written` is the FMU's path from the new file."""
    model = fmus.description(file)
    known = fmus.variables(model)
    params, sensors, controls = (
        [_symbol(name, role, v) for name, v in known.items() if v.declared.causality == causality]
        for role, causality in (("param", "parameter"), ("aux", "output"), ("control", "input"))
    )
    if not controls or not sensors:
        raise InputError(f"{file} needs at least one input and one output that are numbers, to be controlled")
    experiment = model.defaultExperiment
    duration = float(getattr(experiment, "stopTime", None) or 0) - float(
        getattr(experiment, "startTime", None) or 0
    )
    dt = float(getattr(experiment, "stepSize", None) or 0) or max(duration, 0) / _STEPS or 1.0
    steps = min(max(round(duration / dt), 0) or _STEPS, MAX_STEPS)
    stated = [show_symbol(param) for param in params if param.value]
    first = sensors[0].name + "[0]" * bool(sensors[0].length)
    low, high = sensors[0].bounds or (0, 0)
    aim, metric = (_unused(name, known) for name in ("target", "miss"))
    return _text(
        [
            f"domain {_label(model.modelName)}"
            + (f" {quoted(model.description)}" if model.description else "")
        ],
        [f"plant fmu {quoted(as_written)}"],
        stated
        and [
            "# The FMU's parameters. Give one a range, and `--robust` draws it anew for each seed.",
            *stated,
        ],
        [
            "# Its outputs. Their ranges are assumptions of every proof, and each run checks them.",
            *map(show_symbol, sensors),
        ],
        [
            "# Its inputs. Give each control a range. To make one a disturbance, declare it as aux, with a "
            "rule.",
            *map(show_symbol, controls),
            *(f"{control.name} = {_start(control)}" for control in controls),
        ],
        [
            "# An FMU does not say what is wanted of it, so this objective is a guess. Replace it with "
            "yours.",
            f"param {aim} = {show_number((low + high) / 2)}",
            f"simulate {steps} steps of {show_number(dt)} [s]",
            f"metric {metric} = average(abs({first} - {aim}))",
            f"minimize {metric}",
        ],
    )


def _symbol(name: str, role: Any, variable: fmus.Variable) -> Symbol:
    def attribute(key: str) -> Any:
        return getattr(declared, key, None) or getattr(declared.declaredType, key, None)

    declared = variable.declared
    if variable.size > MAX_LENGTH:
        raise InputError(
            f"the FMU's {declared.name} has {variable.size:,} elements, and a vector holds at most "
            f"{MAX_LENGTH:,}"
        )
    low, high = (float(attribute(key) or default) for key, default in (("min", -math.inf), ("max", math.inf)))
    bounds = (0.0, 1.0) if declared.type == "Boolean" else _finite(low, high)
    words = str(declared.start).replace("true", "1").replace("false", "0").split()
    numbers: list[Expr] = (
        [] if declared.start is None or role == "aux" else [const(float(word)) for word in words]
    )
    return Symbol(
        name,
        role,
        value=call("vector", *numbers) if numbers[1:] else next(iter(numbers), None),
        # A param's range would mean that it is uncertain, and an FMU's only says what it accepts.
        bounds=None if role == "param" else bounds,
        unit=_unit(attribute("unit")),
        about=declared.description or "",
        length=_length(variable.size),
        integer=role == "control" and variable.is_whole,
    )


def _start(control: Symbol) -> str:
    low, high = control.bounds or (-math.inf, math.inf)
    return show(control.value) if control.value else show_number(min(max(0, low), high))


def _unit(modelica: str | None) -> str | None:
    """Modelica writes `kg.m/s2`. A unit that is not understood is left out."""
    unit = re.sub(r"(?<=[A-Za-z])(-?\d+)", r"^\1", modelica or "").replace(".", "*")
    try:
        return unit if unit and parse_unit(unit) else None
    except InputError:
        return None


def _finite(low: float, high: float) -> tuple[float, float] | None:
    """An end that is missing is as far as a proof goes without one."""
    bounds = max(low, -UNBOUNDED), min(high, UNBOUNDED)
    return None if bounds == (-UNBOUNDED, UNBOUNDED) else bounds


def _outwards(low: float, high: float) -> tuple[float, float] | None:
    """Short, and still around every value of the space."""
    ends = ((low, ROUND_FLOOR), (high, ROUND_CEILING))
    return _finite(
        *(float(Context(_RANGE_DIGITS, way).create_decimal_from_float(float(end))) for end, way in ends)
    )


def _hull(spans: list[tuple[float, float] | None]) -> tuple[float, float] | None:
    bounded = [span for span in spans if span]
    return (min(bounded)[0], max(high for _, high in bounded)) if len(bounded) == len(spans) else None


def _range(span: tuple[float, float] | None) -> str:
    return "..".join(map(show_number, span or ()))


def _length(size: int) -> int | None:
    return size if size > 1 else None


def _label(text: str) -> str:
    return "-".join(re.findall(r"\w+", text or ""))[:MAX_NAME] or "domain"


def _unused(name: str, taken: Container[str]) -> str:
    return _unused(f"{name}_", taken) if name in taken else name


def _text(*sections: list[str]) -> str:
    return "\n\n".join("\n".join(lines) for lines in sections if lines) + "\n"
