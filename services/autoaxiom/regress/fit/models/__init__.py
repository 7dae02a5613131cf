"""Fitting a form that is given, whole or in part: from many starts, and in each group."""
