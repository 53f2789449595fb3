// A translation unit with no probe. CUDA learns of a library with -rdc only from its last unit.
__global__ void plain_kernel() {}
