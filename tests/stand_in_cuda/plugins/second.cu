#include "part.cuh"

DEFINE_PART(second)
