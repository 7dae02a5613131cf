"""Arguments in rational arithmetic, for inequalities that intervals miss and a solver finds slow."""
