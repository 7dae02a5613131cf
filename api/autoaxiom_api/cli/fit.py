"""`fit` and `predict`: the formula behind a table, and that formula on new rows. Both run in-process."""

from __future__ import annotations

import csv
import math
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from autoaxiom.errors import InputError
from autoaxiom.regress.fit import Fit, FitOptions, fit_table
from autoaxiom.regress.fit.result import ExportTarget
from autoaxiom.regress.problem import DEFAULT_OPERATORS, SEARCH_OPERATORS
from autoaxiom.regress.tables import Decimal, read_table
from autoaxiom.tables.cells import MAX_BYTES
from autoaxiom_api.cli.arguments import checked, options_of
from autoaxiom_api.cli.output import JsonFlag, note, number, print_json, say, table
from autoaxiom_api.text import inert, r_squared

_EXPORTS: dict[str, ExportTarget] = {".py": "python", ".c": "c", ".tex": "latex", ".sympy": "sympy"}
_PLOTS = (".png", ".svg", ".pdf")

FileArgument = Annotated[
    Path, typer.Argument(metavar="FILE", help="A CSV, TSV or xlsx file; - is standard input.")
]
DecimalOption = Annotated[
    Decimal | None, typer.Option(help="The decimal mark, if a number such as 1,234 leaves doubt.")
]
SheetOption = Annotated[str | None, typer.Option(help="A workbook's sheet. Default: the first with numbers.")]


@options_of(FitOptions, without={"inputs", "ignore", "units", "operators"})
def fit(
    file: FileArgument,
    inputs: Annotated[
        list[str] | None, typer.Option("--input", metavar="COLUMN", help="Read only these. Repeat it.")
    ] = None,
    ignore: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="Leave these out. Repeat it.")
    ] = None,
    unit: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN=UNIT", help="Such as v=m/s. Repeat it.")
    ] = None,
    operators: Annotated[str, typer.Option(help=f"Any of: {' '.join(SEARCH_OPERATORS)}")] = " ".join(
        DEFAULT_OPERATORS
    ),
    decimal: DecimalOption = None,
    sheet: SheetOption = None,
    save: Annotated[Path | None, typer.Option(help="Write the fit to this JSON file, for `predict`.")] = None,
    plot: Annotated[Path | None, typer.Option(help="Draw the fit in a .png, .svg or .pdf file.")] = None,
    export: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="Write the formula to a .py, .c, .tex or .sympy file. Repeat it."),
    ] = None,
    as_json: JsonFlag = False,
    **given: Any,
) -> None:
    """Find the formula behind a table."""
    with checked():
        options = FitOptions(
            inputs=inputs or (), ignore=ignore or (), units=_units(unit or []), operators=operators, **given
        )
    _check_output(save, file, "--save")
    _check_output(plot, file, "--plot", _PLOTS)
    for path in export or ():
        _check_output(path, file, "--export", tuple(_EXPORTS))
    data = read_table(_read(file), str(file), decimal=decimal, sheet=sheet)
    result = fit_table(data, options)
    for text in result.notes:
        note(f"note: {text}")
    if as_json:
        print_json(result.model_dump())
    else:
        show_fit(result)
    if save:
        save.write_text(result.model_dump_json(indent=2) + "\n", encoding="utf-8")
    for path in export or ():
        path.write_text(result.export(_EXPORTS[path.suffix.lower()]).rstrip() + "\n", encoding="utf-8")
    if plot:
        from autoaxiom.regress.fit.plot import plot as draw

        plot.write_bytes(draw(result, plot.suffix[1:].lower()))


def predict(
    saved: Annotated[Path, typer.Argument(metavar="FIT", help="What `fit --save` wrote.")],
    file: FileArgument,
    size: Annotated[int | None, typer.Option(help="Use the front's formula of this size instead.")] = None,
    decimal: DecimalOption = None,
    sheet: SheetOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Compute a saved fit on new rows, and print them as CSV."""
    result = Fit.load(_read(saved), str(saved))
    data = read_table(_read(file), str(file), decimal=decimal, sheet=sheet)
    columns = {name: data.column(name) for name in result.columns(size)}
    # A constant formula reads no column, and takes the number of rows from any.
    values, outside, warnings = result.predict(columns or {"line": data.lines}, size)
    for text in data.notes:
        note(f"note: {text}")
    for text in warnings:
        note(f"warning: {text}", style="yellow")
    if as_json:
        rows = {"lines": data.lines, "predictions": values.tolist(), "outside": outside.tolist()}
        print_json({"target": result.target, **rows, "warnings": warnings})
        return
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow([*map(inert, columns), f"predicted {result.target}", "outside"])
    for *numbers, beyond in zip(*(c.tolist() for c in (*columns.values(), values, outside)), strict=True):
        writer.writerow([*("" if math.isnan(value) else value for value in numbers), int(beyond)])


def show_fit(result: Fit) -> None:
    say(f"{result.target} = {result.formula}", style="bold")
    used = result.columns()
    for symbol, column in result.variables.items():
        if symbol != column and column in used:
            say(f"  {symbol} is the column '{column}'")
    say()
    say(f"R² {r_squared(result.r2)}, RMSE {number(result.rmse)} on {result.rows:,} rows")
    if held := result.held_out:
        scores = f"R² {r_squared(held.r2)}, RMSE {number(held.rmse)}"
        say(f"{scores} on the {held.rows:,} that the search never saw")
    say(f"{result.evaluations:,} evaluations in {result.seconds:.1f} s")
    if result.constants:
        table(
            ["constant", "95% interval", ""],
            [
                (
                    f"{c.value:.8g}",
                    "not fixed by the data" if c.low is None else f"{c.low:.8g} to {c.high:.8g}",
                    "snapped" * c.snapped,
                )
                for c in result.constants
            ],
            right=["constant"],
        )
    table(
        ["", "size", "R²", "held-out R²", "RMSE", "formula"],
        [
            (
                ">" * (e.size == result.size),
                e.size,
                r_squared(e.r2),
                r_squared(e.held_out_r2),
                number(e.rmse),
                e.formula,
            )
            for e in result.front
        ],
        title="Accuracy against size",
        right=["size", "R²", "held-out R²", "RMSE"],
    )


def _units(pairs: list[str]) -> dict[str, str]:
    if wrong := [pair for pair in pairs if "=" not in pair]:
        raise InputError(f"--unit takes COLUMN=UNIT, such as v=m/s, not '{wrong[0]}'")
    return {column.strip(): unit.strip() for column, unit in (pair.rsplit("=", 1) for pair in pairs)}


def _read(file: Path) -> bytes:
    """One byte past the limit is enough for the reader to refuse the file."""
    if str(file) == "-":
        return sys.stdin.buffer.read(MAX_BYTES + 1)
    with file.open("rb") as stream:
        return stream.read(MAX_BYTES + 1)


def _check_output(path: Path | None, source: Path, option: str, suffixes: tuple[str, ...] = ()) -> None:
    """Before the search, so that a slip of the pen does not cost its result."""
    if path is None:
        return
    if suffixes and path.suffix.lower() not in suffixes:
        raise InputError(f"{option} takes a file name that ends in one of {', '.join(suffixes)}")
    if path.is_dir() or not path.parent.is_dir():
        raise InputError(f"{option}: '{path}' is not a file in a folder that exists")
    if path.resolve() == source.resolve():
        raise InputError(f"{option} would overwrite the data; choose another name")
