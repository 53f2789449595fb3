"""A summary's rows as one flat table."""

import pyarrow as pa

from cutictoc._native import Summary

_TIMES = ("sum_ns", "mean_ns", "max_ns")
#: The figures that only samples can give.
_OF_SAMPLES = ("min_ns", "stddev_ns", "p10_ns", "p50_ns", "p90_ns", "p99_ns", "p999_ns")


def summary_table(summary: Summary) -> pa.Table:
    rows = summary.rows
    kinds = dict.fromkeys(("kernel", "label", "role", "region"), pa.string())
    kinds |= dict.fromkeys(("device", "samples", "bare_count", "unknown_iterations"), pa.int64())
    kinds |= dict.fromkeys(("share", "lanes", "estimated_count", "estimated_total_ns"), pa.float64())
    columns = {name: pa.array([getattr(row, name) for row in rows], kind) for name, kind in kinds.items()}
    columns["count"] = pa.array([row.duration.count for row in rows], pa.int64())
    for name in (*_TIMES, *_OF_SAMPLES):
        times = [getattr(row.duration, name) if row.samples or name in _TIMES else None for row in rows]
        columns[name] = pa.array(times, pa.float64())
    return pa.table(columns)
