"""Finding the equations: their order, dead time, unmeasured states and terms."""
