"""Finding the formula behind a user's table."""

from autoaxiom.regress.fit.options import FitOptions
from autoaxiom.regress.fit.result import Fit
from autoaxiom.regress.fit.run import check_fit, fit_table

__all__ = ["Fit", "FitOptions", "check_fit", "fit_table"]
