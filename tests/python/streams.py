"""Writes streamed captures with pyarrow, from what docs/reference.md says of them."""

import dataclasses
import json

import pyarrow as pa

from cutictoc._data.info import Info, info_to_json


def _span(values):
    values = list(values)
    return [min(values), max(values)] if values else None


def write(path, parts):
    """Each part is a capture, whose names start with those of the parts before it. Returns where each batch ends."""
    header = info_to_json(Info(host="testhost", streamed=True))
    schema = pa.table(parts[0]._columns._asdict()).schema.with_metadata({"cutictoc": header})
    known, ends = json.loads(header), []
    with open(path, "wb") as file, pa.ipc.new_stream(file, schema) as writer:
        for part in parts:
            info, rows = dataclasses.asdict(part.info), part._columns
            changes = {name: info[name][len(known[name]) :] for name in ("regions", "roles", "sites", "notes")}
            changes |= {name: info[name] for name in ("devices", "sampling", "running") if info[name]}
            known = info
            named = [launch.measure for launch in part.info.launches if launch.measure is not None]
            extent = {
                "ns": [rows.start_ns.min(), (rows.start_ns + rows.duration_ns).max()] if len(part) else None,
                "launches": _span(launch.id for launch in part.info.launches),
                "measures": _span([*named, *(measure.id for measure in part.info.measures)]),
            }
            carried = {"": changes, ".launches": info["launches"], ".measures": info["measures"], ".extent": extent}
            carried[".totals"] = info["totals"]
            metadata = {f"cutictoc{key}": json.dumps(value) for key, value in carried.items()}
            writer.write_batch(pa.record_batch(list(rows), schema=schema), custom_metadata=metadata)
            ends.append(file.tell())
    return ends
