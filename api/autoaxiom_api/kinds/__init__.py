"""A module for each kind of experiment. The layers below find one by its name in `registry.KINDS`."""
