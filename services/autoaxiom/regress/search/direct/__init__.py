"""Formulas that are found outright: by linear algebra on many terms, or in fewer variables."""
