"""Makes captures: the `Profiler` for this process, and the launcher behind `cutictoc run` for other programs."""
