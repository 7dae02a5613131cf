"""Running equations against a log, and fitting their numbers by free-run error."""
