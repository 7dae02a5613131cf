"""From a log as it was saved to columns on an even grid of times."""
