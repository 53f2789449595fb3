#include "part.cuh"

DEFINE_PART(third)
