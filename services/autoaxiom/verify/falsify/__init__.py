"""Searching for a run from the start that crosses a line. Each one found was run by the evaluator."""
