"""The papers' side experiments on regression. Each gives rows of figures, and is stored as a `study`."""

from autoaxiom.papers.studies.options import Part, Row, StudyOptions, parts

__all__ = ["Part", "Row", "StudyOptions", "parts"]
