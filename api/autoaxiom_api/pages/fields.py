"""A form's fields, read from the spec that the route checks. A new option appears without an edit here."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from functools import cache
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel

Control = Literal["number", "text", "code", "check", "choice", "words", "pairs"]

_CONTROLS: dict[str, Control] = {
    "integer": "number",
    "number": "number",
    "boolean": "check",
    "array": "words",
    "object": "pairs",
}
# A text that may be longer than this is a domain, and gets an editor.
_LONGEST_LINE = 10_000
_LABELS = {
    "anchors": "Compare with the baselines",
    "decimal": "Decimal mark",
    "filename": "Name",
    "fix": "Fixed constants",
    "guess": "Guesses",
    "holdout": "Share held out",
    "max_size": "Largest size",
    "max_tokens": "Most tokens",
    "max_usd": "Most dollars",
    "model": "A model of your own",
    "set": "Change params",
    "sheet": "Worksheet",
    "sigma": "Known error",
    "time_limit": "Time limit (s)",
}
_EXAMPLES = {
    "set": "gain = 2, limit = 90",
    "guess": "b1 = 500, b2 = 0.1",
    "fix": "b1 = 500",
    "bounds": "b1 = 0..1000, b2 = 0..",
    "monotone": "x = increasing",
    "units": "length = m, period = s",
}


class Field(NamedTuple):
    """`value` and `default` are as they are typed. A field that is left at its default is not sent."""

    name: str
    label: str
    about: str
    control: Control
    value: str
    default: str
    choices: list[str]
    example: str


def fields_of(
    spec: type[BaseModel], values: Mapping[str, Any], *, without: Collection[str] = ()
) -> dict[str, Field]:
    return {
        name: _field(name, schema, values.get(name, schema.get("default")))
        for name, schema in _properties(spec).items()
        if name != "kind" and name not in without
    }


@cache
def _properties(spec: type[BaseModel]) -> dict[str, dict[str, Any]]:
    properties: dict[str, dict[str, Any]] = spec.model_json_schema()["properties"]
    return properties


def _field(name: str, schema: Mapping[str, Any], value: Any) -> Field:
    shape, default = schema.get("anyOf", [schema])[0], typed(schema.get("default"))
    control = _CONTROLS.get(
        shape.get("type"), "code" if shape.get("maxLength", 0) > _LONGEST_LINE else "text"
    )
    return Field(
        name=name,
        label=_LABELS.get(name, name.replace("_", " ").capitalize()),
        about=schema.get("description", ""),
        control="choice" if "enum" in shape else control,
        value=typed(value),
        default=default,
        choices=[""] * (not default) + shape.get("enum", []),
        example=_EXAMPLES.get(name, ""),
    )


def typed(value: Any) -> str:
    """An option's value as a person would type it, and as `forms.js` reads it back."""
    match value:
        case None:
            return ""
        case bool():
            return "yes" if value else "no"
        case float():
            return repr(value).removesuffix(".0")
        case list() | tuple():
            return ", ".join(map(typed, value))
        case dict():
            return ", ".join(f"{name} = {_entry(each)}" for name, each in value.items())
    return str(value)


def _entry(value: Any) -> str:
    return "..".join(map(typed, value)) if isinstance(value, list | tuple) else typed(value)
