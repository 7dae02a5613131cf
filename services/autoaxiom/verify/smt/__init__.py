"""Obligations as SMT-LIB, and the Z3 processes that decide them."""
