"""The steps of the local search, from one fitted formula to its neighbours."""
