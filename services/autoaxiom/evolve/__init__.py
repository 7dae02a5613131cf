"""The search for a law: a `Study`, and the proposers, tuning and selection that it is made of."""
