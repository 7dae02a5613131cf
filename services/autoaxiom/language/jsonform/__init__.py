"""The JSON form of a domain, as in the AutoAxiom paper: seven modules and a vocabulary."""
