"""The normal form that the search works on: reading, compiling, rewriting and writing it."""
