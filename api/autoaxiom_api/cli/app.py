"""The list of commands, and what every command's exit status means."""

from __future__ import annotations

import atexit
import gc
import io
import signal
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Annotated

import typer

from autoaxiom.errors import AutoAxiomError, InputError
from autoaxiom_api.cli.output import note, print_json

# A command's module is imported only when it is the one asked for, so that `--help` is quick.
COMMANDS = {
    "new": ("new:new", "Write a domain to start from, or one for a Gymnasium task or an FMU."),
    "run": ("evolve:run", "Evolve a proved law for a domain."),
    "verify": ("laws:verify", "Prove a law, or find where it breaks a red line."),
    "repair": ("laws:repair", "Change a law as little as it takes to prove it."),
    "simulate": ("laws:simulate", "Score one law over many seeds."),
    "export": ("export:export", "Print a law or a formula as source code."),
    "fit": ("fit:fit", "Find the formula behind a table."),
    "identify": ("identify:identify", "Find the model behind a log, and write it as a domain."),
    "predict": ("fit:predict", "Apply a fitted formula to new rows, or run a domain against a log."),
    "recover": ("recover:recover", "Measure how often known formulas are recovered."),
    "reproduce": ("reproduce:reproduce", "Run both papers' experiments, and compare the tables."),
    "domains": ("domains:domains", "List the built-in domains, or print one."),
    "list": ("experiments:list_experiments", "List experiments, newest first."),
    "show": ("experiments:show", "Print an experiment and its result."),
    "cancel": ("experiments:cancel", "Stop an experiment."),
    "resume": ("experiments:resume", "Carry an experiment on from its last stored round."),
    "report": ("experiments:report", "Write an experiment's page as one HTML file."),
    "datasets": ("housekeeping:datasets", "List uploaded data sets, newest first."),
    "delete": ("housekeeping:delete", "Delete an experiment that has ended, or a data set."),
    "serve": ("serve:serve", "Serve the REST API, the pages and the metrics."),
    "node": ("serve:node", "Start the head of a Ray cluster, or join one."),
}

NO, BAD_INPUT, INTERRUPTED = 1, 2, 130
# At Python's 700, a tenth of the start goes to looking for garbage among the modules.
_OBJECTS_BETWEEN_COLLECTIONS = 50_000


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print("autoaxiom", version("autoaxiom"))
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", help="Print the version.", callback=_print_version, is_eager=True)
    ] = False,
) -> None:
    """Evolve short control laws with a proof that they keep your red lines, and recover formulas from data.

    Exit status: 0 done, 1 the answer is no, 2 bad input.
    """


def _build(wanted: str | None) -> typer.Typer:
    app = typer.Typer(
        callback=_root,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )
    for name, (location, summary) in COMMANDS.items():
        if name == wanted:
            module, function = location.split(":")
            app.command(name)(getattr(import_module(f"{__package__}.{module}"), function))
        else:
            app.command(name, help=summary)(lambda: None)
    return app


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command, and give its exit status."""
    arguments = list(sys.argv[1:] if arguments is None else arguments) or ["--help"]
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)  # or Python's exit would look for garbage among them all once more
    wanted = next((word for word in arguments if not word.startswith("-")), None)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a narrow encoding must not cost the result
    # SIGTERM unwinds as Ctrl-C does, so that workers are ended and the lease is given back.
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        return _build(wanted)(arguments, prog_name="autoaxiom", standalone_mode=False) or 0
    except KeyboardInterrupt:
        return INTERRUPTED
    except typer.TyperException as error:
        message, status = " ".join(error.format_message().split()).replace("Value error, ", ""), BAD_INPUT
    except AutoAxiomError as error:
        message, status = str(error), BAD_INPUT if isinstance(error, InputError) else NO
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        message, status = f"{where}{error.strerror or error}", BAD_INPUT
    finally:
        signal.signal(signal.SIGTERM, previous)
    note(f"error: {message}", style="red")
    if "--json" in arguments:
        print_json({"error": {"code": "invalid" if status == BAD_INPUT else "failed", "message": message}})
    return status
