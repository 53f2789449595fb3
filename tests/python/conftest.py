"""With no display, no test of `cutictoc view` opens the developer's browser."""

import os

for name in ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER"):
    os.environ.pop(name, None)
