"""Draws conclusions from captures and binaries: `report`, `diff` and `check`. Each result can print itself."""
