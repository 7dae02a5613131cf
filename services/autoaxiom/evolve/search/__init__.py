"""The `search` proposer: typed mutation of the IR, with no model."""
