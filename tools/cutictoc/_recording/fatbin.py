"""Takes the PTX out of an image that a program has loaded. NVIDIA does not document the fat binary's layout, so
tests/python/test_auto.py reads what each supported nvcc writes."""

import struct
from collections.abc import Iterator
from typing import NamedTuple

from cutictoc._languages.kernels import NO_PTX
from cutictoc._ptx.syntax import MOST_CHARACTERS, RefusedError

_MAGIC = b"\x50\xed\x55\xba"
#: The size of the header, and of all entries.
_HEADER = struct.Struct("<6xHQ")
#: The kind, the sizes of the header, the payload and its compressed part, the architecture, flags, and the whole size.
_ENTRY = struct.Struct("<H2xIQI8xI8xQ8xQ")
_PTX, _CUBIN = 1, 2
_CODECS = {0x2000: "lz4_raw", 0x8000: "zstd"}
#: Set for a target such as sm_90a or sm_100f.
_SPECIFIC = 0x300000


class _Entry(NamedTuple):
    kind: int
    architecture: int
    flags: int
    payload: memoryview
    size: int

    @property
    def target(self) -> tuple[int, int]:
        return self.architecture, self.flags & _SPECIFIC


def _entries(image: bytes) -> Iterator[_Entry]:
    at, size = _HEADER.unpack_from(image)
    end = at + size
    while at < end:
        kind, header, stored, compressed, architecture, flags, whole = _ENTRY.unpack_from(image, at)
        payload = memoryview(image)[at + header : at + header + (compressed or stored)]
        yield _Entry(kind, architecture, flags, payload, whole)
        at += max(header, _ENTRY.size) + stored


def ptx_in(image: bytes, capability: int) -> str:
    """The PTX from which the code for a GPU was or would be compiled. PTX for another target is other code."""
    if not image.startswith(_MAGIC):
        return image.decode(errors="surrogateescape")
    try:
        usable = [each for each in _entries(image) if each.architecture <= capability]
    except struct.error:
        raise RefusedError("its fat binary is cut short") from None
    same_family = [each for each in usable if each.architecture // 10 == capability // 10]
    cubins = [each.target for each in same_family if each.kind == _CUBIN]
    texts = [each for each in usable if each.kind == _PTX and (each in same_family or not each.flags & _SPECIFIC)]
    if not texts:
        raise RefusedError(NO_PTX)
    chosen = max(
        (each for each in texts if not cubins or each.target == max(cubins)), key=lambda each: each.target, default=None
    )
    if chosen is None:
        raise RefusedError(f"its PTX is for another target than its code for sm_{max(cubins)[0]}")
    return _text(chosen)


def _text(entry: _Entry) -> str:
    import pyarrow as pa

    data = bytes(entry.payload)
    if codec := next((name for flag, name in _CODECS.items() if entry.flags & flag), None):
        try:
            data = pa.decompress(data, min(entry.size, MOST_CHARACTERS), codec, asbytes=True)
        except OSError as error:
            raise RefusedError(f"its PTX cannot be unpacked: {error}") from None
    return data.partition(b"\0")[0].decode(errors="surrogateescape")
