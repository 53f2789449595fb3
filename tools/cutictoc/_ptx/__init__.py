"""The pass that pastes the probe into PTX. It needs only Python's own library, so any program's Python can run it."""
