#include "part.cuh"

DEFINE_PART(first)
