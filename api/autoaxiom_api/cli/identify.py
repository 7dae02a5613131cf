"""`identify`, and `predict` for a domain and a log. Both run in-process."""

from __future__ import annotations

import csv
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from autoaxiom.errors import InputError
from autoaxiom.identification.options import IdentifyOptions, LogOptions
from autoaxiom.identification.result import Comparison
from autoaxiom_api.cli.arguments import checked, options_of
from autoaxiom_api.cli.files import PLOTS, Texts, WorkersOption, check_output, read_file, repeated
from autoaxiom_api.cli.output import JsonFlag, note, number, print_json, progress
from autoaxiom_api.text import inert


@options_of(IdentifyOptions, without={"sensors", "controls", "inputs", "model"})
def identify(
    log: Annotated[
        Path, typer.Argument(metavar="LOG", help="CSV, TSV, xlsx or Prometheus JSON; - is standard input.")
    ],
    sensor: Annotated[Texts, repeated("--sensor", "COLUMN", "What the model must explain.")] = None,
    control: Annotated[Texts, repeated("--control", "COLUMN", "What a law will set.")] = None,
    inputs: Annotated[Texts, repeated("--input", "COLUMN", "A measured cause, such as the weather.")] = None,
    model: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="Your own equations: fit their params that have ranges."),
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Write the model to this file.")
    ] = None,
    plot: Annotated[
        Path | None, typer.Option(help="Draw the held-out runs in a .png, .svg or .pdf file.")
    ] = None,
    workers: WorkersOption = None,
    as_json: JsonFlag = False,
    **given: Any,
) -> None:
    """Find the model behind a log, and write it as a domain. The exit status is 1 if none beats the mean."""
    from autoaxiom.identification.api import model_text, processes_for
    from autoaxiom.identification.problem import prepare
    from autoaxiom.identification.run import solve
    from autoaxiom.system import load
    from autoaxiom_api.cli.render.models import show_identification

    if not sensor:
        raise InputError("name a column for the model to explain, with --sensor")
    check_output(output, log, "--output")
    check_output(plot, log, "--plot", PLOTS)
    if model and output and output.resolve() == Path(model).resolve():
        raise InputError("--output would overwrite your model; choose another name")
    given |= {"sensors": sensor, "controls": control or (), "inputs": inputs or ()}
    with checked():
        options = IdentifyOptions(**given, model=model and model_text(load(model)))
    with processes_for(workers) as runner:
        problem, stages = prepare(read_file(log), str(log), options), options.stages
        with progress("stage") as advance:
            advance(0, stages, "")
            result = solve(problem, runner, lambda done: advance(done, stages, ""))
    if output:
        output.write_text(result.source, encoding="utf-8")
    _draw(result.held_out, plot)
    if as_json:
        _remark(result.notes, result.warnings)
        print_json(result.model_dump())
    else:
        show_identification(result.model_dump(), with_source=output is None)
    if not result.beats_mean:
        raise typer.Exit(1)


def predict_log(
    domain: str, log: Path, warmup: int, options: LogOptions, plot: Path | None, as_json: bool
) -> None:
    from autoaxiom.identification.logs.recording import read_recording
    from autoaxiom.identification.prediction import predict
    from autoaxiom.system import load

    check_output(plot, log, "--plot", PLOTS)
    loaded = load(domain).domain
    result = predict(loaded, read_recording(read_file(log), str(log), options, list(loaded.symbols)), warmup)
    _draw(result, plot)
    for name, error in result.rmse.items():
        note(
            f"{name}: RMSE {number(error, 3)} after the warm-up, against {number(result.spread[name], 3)} "
            "for the mean"
        )
    for each in result.breaches:
        note(f"{each.rows:,} of {each.of:,} rows break: {each.assumption}")
    _remark(result.notes, result.warnings)
    if as_json:
        print_json(result.model_dump())
        return
    columns = {"time": result.time}
    for name in result.observed:
        columns |= {inert(name): result.observed[name], f"predicted {name}": result.predicted[name]}
    csv.writer(sys.stdout, lineterminator="\n").writerows([columns, *zip(*columns.values(), strict=True)])


def _draw(comparison: Comparison, path: Path | None) -> None:
    if path:
        from autoaxiom.identification.plot import plot

        path.write_bytes(plot(comparison, path.suffix[1:].lower()))


def _remark(notes: list[str], warnings: list[str]) -> None:
    for text in notes:
        note(f"note: {text}")
    for text in warnings:
        note(f"warning: {text}", style="yellow")
