"""The lowest layer: errors, text, progress bars and output files. Nothing here knows what a capture is."""
