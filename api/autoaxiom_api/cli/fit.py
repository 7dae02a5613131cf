"""`fit` and `predict`: the formula behind a table, and that formula on new rows. Both run in-process."""

from __future__ import annotations

import csv
import math
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from autoaxiom.domains import builtin_names
from autoaxiom.errors import InputError
from autoaxiom.export.targets import FORMULA_TARGETS
from autoaxiom.identification.options import WARMUP, LogOptions
from autoaxiom.language.printer import show
from autoaxiom.regress.fit import Fit, FitOptions, fit_table
from autoaxiom.regress.fit.options import FIT_OPERATORS
from autoaxiom.regress.fit.run import processes_for, stopped_by_signal
from autoaxiom.regress.problem import ALL_OPERATORS, Watch
from autoaxiom.regress.tables import Decimal, read_table
from autoaxiom.tables.sheets import find_column
from autoaxiom_api.cli.arguments import checked, options_of
from autoaxiom_api.cli.files import PLOTS, Texts, WorkersOption, check_output, read_file, repeated
from autoaxiom_api.cli.identify import predict_log
from autoaxiom_api.cli.output import JsonFlag, note, print_json, progress
from autoaxiom_api.cli.render.fits import show_fit
from autoaxiom_api.text import inert

_EXPORTS = {target.suffix: name for name, target in FORMULA_TARGETS.items()}
# These have options of their own, or none: the others are made from the fields.
_SPELLED_OUT = {
    "target", "inputs", "ignore", "units", "guess", "bounds", "fix", "monotone", "sigma", "operators",
    "earlier",
}  # fmt: skip

FileArgument = Annotated[
    Path, typer.Argument(metavar="FILE", help="A CSV, TSV or xlsx file; - is standard input.")
]
DecimalOption = Annotated[
    Decimal | None, typer.Option(help="The decimal mark, if a number such as 1,234 leaves doubt.")
]
SheetOption = Annotated[str | None, typer.Option(help="A workbook's sheet. Default: the first with numbers.")]


@options_of(FitOptions, without=_SPELLED_OUT)
def fit(
    file: FileArgument,
    target: Annotated[
        Texts, repeated("--target", "COLUMN", "The column to explain. Default: the last.")
    ] = None,
    inputs: Annotated[Texts, repeated("--input", "COLUMN", "Read only these.")] = None,
    ignore: Annotated[Texts, repeated("--ignore", "COLUMN", "Leave these out.")] = None,
    unit: Annotated[Texts, repeated("--unit", "COLUMN=UNIT", "Such as v=m/s.")] = None,
    guess: Annotated[Texts, repeated("--guess", "NAME=NUMBER", "A first value for a constant.")] = None,
    bound: Annotated[Texts, repeated("--bound", "NAME=LOW..HIGH", "Either end may be left out.")] = None,
    fix: Annotated[Texts, repeated("--fix", "NAME=NUMBER", "Hold a constant at this value.")] = None,
    monotone: Annotated[
        Texts, repeated("--monotone", "COLUMN[=WAY]", "Prove it increasing, decreasing or either in this.")
    ] = None,
    sigma: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="The known standard errors: a column, or one number.")
    ] = None,
    operators: Annotated[str, typer.Option(help=f"Any of: {' '.join(ALL_OPERATORS)}")] = " ".join(
        FIT_OPERATORS
    ),
    decimal: DecimalOption = None,
    sheet: SheetOption = None,
    resume: Annotated[Path | None, typer.Option(help="Go on from this saved fit, with its options.")] = None,
    save: Annotated[Path | None, typer.Option(help="Write the fit to this JSON file, for `predict`.")] = None,
    plot: Annotated[Path | None, typer.Option(help="Draw the fit in a .png, .svg or .pdf file.")] = None,
    export: Annotated[
        list[Path] | None,
        repeated("--export", "FILE", "Write the formula to a .py, .c, .tex or .sympy file."),
    ] = None,
    workers: WorkersOption = None,
    as_json: JsonFlag = False,
    **given: Any,
) -> None:
    """Find the formula behind a table, or fit a model of your own."""
    given |= {
        "target": target[0] if target and len(target) == 1 else target or None,
        "inputs": tuple(inputs or ()),
        "ignore": tuple(ignore or ()),
        "units": _pairs(unit, "--unit takes COLUMN=UNIT, such as v=m/s"),
        "guess": _pairs(guess, "--guess takes NAME=NUMBER, such as b1=500"),
        "bounds": _bounds(bound),
        "fix": _pairs(fix, "--fix takes NAME=NUMBER, such as b1=500"),
        "monotone": _pairs([way if "=" in way else f"{way}=either" for way in monotone or ()], ""),
        "sigma": sigma,
        "operators": tuple(operators.replace(",", " ").split()),
    }
    if resume:
        defaults = FitOptions()
        changed = {name: value for name, value in given.items() if value != getattr(defaults, name)}
        given = Fit.load(read_file(resume), str(resume)).continuation() | changed
    with checked():
        options = FitOptions(**given)
    check_output(save, file, "--save")
    check_output(plot, file, "--plot", PLOTS)
    for path in export or ():
        check_output(path, file, "--export", tuple(_EXPORTS))
    data = read_table(read_file(file), str(file), decimal=decimal, sheet=sheet)
    with processes_for(options, workers) as runner, progress("fit") as advance:
        watch = Watch(lambda share, leader: advance(round(100 * share), 100, show(leader)))
        with stopped_by_signal(watch):
            result = fit_table(data, options, watch, runner)
    # Files come first, so that a closed pipe cannot cost them.
    _write(result, save, export or [], plot)
    for each in (result, *result.others):
        for text in each.notes:
            note(f"note: {f'{each.target}: ' * bool(result.others)}{text}")
    if as_json:
        print_json(result.model_dump())
    else:
        show_fit(result)
    if watch.stopped:
        raise KeyboardInterrupt
    if not result.meets_requirements:
        raise typer.Exit(1)


def _write(result: Fit, save: Path | None, exports: list[Path], plot: Path | None) -> None:
    """The second target's picture and source go to NAME-2.png and the like."""
    if save:
        save.write_text(result.model_dump_json(indent=2) + "\n", encoding="utf-8")
    for count, each in enumerate((result, *result.others), 1):
        ending = f"-{count}" * (count > 1)
        for path in exports:
            source = each.export(_EXPORTS[path.suffix.lower()]).rstrip() + "\n"
            path.with_stem(path.stem + ending).write_text(source, encoding="utf-8")
        if plot:
            from autoaxiom.regress.fit.plot import plot as draw

            plot.with_stem(plot.stem + ending).write_bytes(draw(each, plot.suffix[1:].lower()))


def predict(
    saved: Annotated[
        Path, typer.Argument(metavar="FIT|DOMAIN", help="What `fit --save` wrote, or a domain.")
    ],
    file: FileArgument,
    target: Annotated[str | None, typer.Option(help="Of a fit with several. Default: the first.")] = None,
    size: Annotated[int | None, typer.Option(help="Use the front's formula of this size instead.")] = None,
    band: Annotated[
        bool, typer.Option("--band", help="Add where 95% of new measurements should lie.")
    ] = False,
    warmup: Annotated[
        int | None,
        typer.Option(min=0, help=f"The rows of a log that set the domain's state. Default: {WARMUP}."),
    ] = None,
    time: Annotated[str | None, typer.Option(metavar="COLUMN", help="A log's times. Default: found.")] = None,
    run: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Says which run a log's row is of.")
    ] = None,
    plot: Annotated[
        Path | None, typer.Option(help="Draw the domain's run beside the log, in this file.")
    ] = None,
    decimal: DecimalOption = None,
    sheet: SheetOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Compute a saved fit on new rows, or run a domain freely against a log. Prints CSV."""
    content = b"" if str(saved) in builtin_names() else read_file(saved)
    if not _is_a_fit(content, saved):
        if target or band or size is not None:
            raise InputError(
                f"--target, --size and --band are for a saved fit, and {saved} is taken as a domain"
            )
        with checked():
            reading = LogOptions(time=time, run=run, decimal=decimal, sheet=sheet)
        predict_log(str(saved), file, WARMUP if warmup is None else warmup, reading, plot, as_json)
        return
    if time or run or plot or warmup is not None:
        raise InputError(
            f"--warmup, --time, --run and --plot are for a domain, and {saved} is taken as a saved fit"
        )
    result = Fit.load(content, str(saved))
    fits = {each.target: each for each in (result, *result.others)}
    result = fits[find_column(target, fits, str(saved))] if target else result
    if band and size is not None:
        raise InputError("only the chosen formula has a band, so give --band or --size")
    data = read_table(read_file(file), str(file), decimal=decimal, sheet=sheet)
    columns: dict[str, Any] = {name: data.column(name).tolist() for name in result.columns(size)}
    columns |= {result.group: data.labels(result.group)} if result.group else {}
    # A constant formula reads no column, and takes the number of rows from any.
    inputs = columns or {"line": data.lines}
    values, outside, warnings = result.predict(inputs, size)
    ends = {end: each.tolist() for end, each in result.band(inputs)._asdict().items()} if band else {}
    for text in data.notes:
        note(f"note: {text}")
    for text in warnings:
        note(f"warning: {text}", style="yellow")
    if as_json:
        rows = {"lines": data.lines, "predictions": values.tolist(), **ends, "outside": outside.tolist()}
        print_json({"target": result.target, **rows, "warnings": warnings})
        return
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow([*map(inert, columns), f"predicted {result.target}", *ends, "outside"])
    for row in zip(*columns.values(), values.tolist(), *ends.values(), map(int, outside), strict=True):
        writer.writerow(
            [inert(cell) if isinstance(cell, str) else "" if math.isnan(cell) else cell for cell in row]
        )


def _is_a_fit(content: bytes, path: Path) -> bool:
    """A domain may be JSON too, but has no `formula`."""
    if content.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"{"):
        return b'"formula"' in content or b'"symbols"' not in content
    return path.suffix.lower() in (".json", ".csv") or str(path) == "-"


def _pairs(texts: Texts, form: str) -> dict[str, str]:
    if wrong := [text for text in texts or () if "=" not in text]:
        raise InputError(f"{form}, not '{wrong[0]}'")
    return {name.strip(): value.strip() for name, value in (text.rsplit("=", 1) for text in texts or ())}


def _bounds(texts: Texts) -> dict[str, list[str | None]]:
    form = "--bound takes NAME=LOW..HIGH, such as b1=0..10 or b1=0.."
    spans = _pairs(texts, form)
    if wrong := [span for span in spans.values() if span.count("..") != 1 or "..." in span]:
        raise InputError(f"{form}, not '{wrong[0]}'")
    return {name: [end.strip() or None for end in span.split("..")] for name, span in spans.items()}
