"""The AutoAxiom loop and its proposers."""
