"""An upload as an experiment would read it, for its user to see before choosing the columns' roles."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from autoaxiom.errors import InputError
from autoaxiom_workers.inputs import TableInput

if TYPE_CHECKING:
    from autoaxiom.runtime.machine import Floats

FIRST_ROWS = 5
_LONGEST_TEXT = 40


def table(source: TableInput) -> dict[str, Any]:
    read = source.load()
    columns = [
        _numbers(name, read.columns[name])
        if name in read.columns
        else _texts(name, read.texts[name], read.faults.get(name))
        for name in read.names
    ]
    return {"rows": read.rows, "columns": columns, "notes": list(read.notes)}


def log(source: TableInput) -> dict[str, Any]:
    """A long table's signals count as its columns."""
    from autoaxiom.identification.logs.recording import read_recording
    from autoaxiom.identification.options import LogOptions

    options = LogOptions(decimal=source.decimal, sheet=source.sheet)
    recording = read_recording(source.file.read(), source.filename, options)
    sheet, notes, columns = recording.sheet, list(recording.notes), []
    for name in dict.fromkeys((*sheet.columns, *recording.sources)):
        if name not in recording.sources:
            columns.append(_texts(name, sheet.columns[name]) | {"holds": "index"})
            continue
        try:
            values, assumed = recording.values(name)
        except InputError as error:
            cells = sheet.columns[column := recording.sources[name].column]
            columns.append(_texts(name, cells, str(error) if sheet.is_numeric(column) else None))
        else:
            columns.append(_numbers(name, values))
            notes += assumed
    return {"rows": len(sheet.lines), "columns": columns, "notes": notes}


def _numbers(name: str, values: Floats) -> dict[str, Any]:
    import numpy as np

    known = values[np.isfinite(values)]
    return {
        "name": name,
        "holds": "numbers",
        "first": [value if math.isfinite(value) else None for value in values[:FIRST_ROWS].tolist()],
        "range": (float(known.min()), float(known.max())) if known.size else None,
        "gaps": values.size - known.size,
    }


def _texts(name: str, cells: Sequence[str], fault: str | None = None) -> dict[str, Any]:
    first = [cell[:_LONGEST_TEXT] or None for cell in cells[:FIRST_ROWS]]
    return {"name": name, "holds": "text", "first": first, "fault": fault}
