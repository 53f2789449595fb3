"""The bytes of `struct site` in include/cutictoc/detail/site.hpp."""

import struct

SIGNATURE = b"CTICTOC2"
#: The signature, the line, the kind, the name, the function, the address and size of its full name, and the file.
LAYOUT = struct.Struct("<8sII128s96sQQ256s")
#: Where the address of the full name stands, counted in words of eight bytes.
FULL_NAME_WORD = 30
KINDS = ("region", "mark", "token", "cursor", "batched")
