"""The papers' tables, as batches of stored experiments."""
