"""The captures of many processes: which they are, how they are joined, and how they are taken apart."""
