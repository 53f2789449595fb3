"""The captures of many processes: joining them, and reporting on them one at a time."""
