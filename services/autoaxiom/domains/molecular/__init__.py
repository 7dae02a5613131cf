"""Drug-like molecules, grown one fragment at a time."""
