"""Writes a capture in a form for people or other programs: `plot`, `trace`, `overlay` and `export`."""
