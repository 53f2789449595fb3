// The release that these headers belong to.
#pragma once

#define CUTICTOC_VERSION_MAJOR 0
#define CUTICTOC_VERSION_MINOR 1
#define CUTICTOC_VERSION_PATCH 0

// Rises with each release that changes what instrumented code shares with a profiler: slots, sites, `config` or hooks.
#define CUTICTOC_DETAIL_PROTOCOL 2
