"""Tables from columns, and quick fits of them."""

from pathlib import Path

import numpy as np

from autoaxiom.regress.fit import FitOptions, fit_table
from autoaxiom.regress.tables import read_table


def table_of(columns):
    rows = zip(*(np.asarray(values).tolist() for values in columns.values()), strict=True)
    return read_table("\n".join(",".join(map(str, row)) for row in [columns, *rows]).encode(), "t.csv")


def fit_of(columns, **options):
    return fit_table(table_of(columns), FitOptions(**{"evaluations": 30_000} | options))


def fit_case(name, **options):
    """One of the small tables on which a fit once went wrong."""
    file = Path(__file__).parents[1] / "fixtures" / "tables" / f"{name}.csv"
    return fit_table(
        read_table(file.read_bytes(), file.name), FitOptions(**{"evaluations": 30_000} | options)
    )


def values_of(fit):
    return {name: parameter.value for name, parameter in fit.parameters.items()}
