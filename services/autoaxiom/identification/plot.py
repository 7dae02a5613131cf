"""A free run beside its log, as a picture."""

from __future__ import annotations

import io
import warnings

import numpy as np
from matplotlib.figure import Figure

from autoaxiom.identification.result import Comparison

_LOG, _MODEL = "#0072B2", "#D55E00"


def plot(comparison: Comparison, kind: str = "png") -> bytes:
    """For each sensor, the two curves and their difference, as a png, svg or pdf file."""
    count = len(comparison.observed)
    figure = Figure(figsize=(11, 1 + 3.2 * count), layout="constrained")
    panels = figure.subplots(2 * count, sharex=True, height_ratios=[3, 1] * count)
    time = np.array(comparison.time, dtype=np.float64)
    order = np.argsort(time, kind="stable")
    for name, curves, errors in zip(comparison.observed, panels[::2], panels[1::2], strict=True):
        seen, run = (
            np.array(part[name], dtype=np.float64)[order]
            for part in (comparison.observed, comparison.predicted)
        )
        curves.plot(time[order], seen, color=_LOG, linewidth=1.2, label="log")
        low, high = curves.get_ylim()
        # A run that blows up must not flatten the log.
        run = run.clip(2 * low - high, 2 * high - low)
        curves.plot(time[order], run, color=_MODEL, linewidth=1, label="model, running freely")
        curves.set_ylabel(
            name, parse_math=False
        )  # the user's text, in which a dollar sign is not mathematics
        errors.plot(time[order], seen - run, color=_MODEL, linewidth=0.8)
        errors.set_ylabel("log - model")
    panels[0].legend(frameon=False, ncols=2, loc="lower right", bbox_to_anchor=(1, 1))
    panels[-1].set_xlabel(f"time ({comparison.unit})" if comparison.unit else "time")
    file = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        figure.savefig(file, format=kind, dpi=130)
    return file.getvalue()
