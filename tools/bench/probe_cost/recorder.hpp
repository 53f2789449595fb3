// The kernels of workloads.cuh, as one way of recording compiles them.
#pragma once

#include <vector_types.h>

#include <cstdint>

struct peer_buffer {
  std::uint64_t* profiler_buffer;
};
#define PROBE_ARGUMENT peer_buffer

struct recorder {
  const char* name;
  void (*chain)(float*, long long*, int, float, peer_buffer);
  void (*sgemm)(const float*, const float*, float*, int, peer_buffer);
  void (*triad)(const float4*, const float4*, float4*, int, peer_buffer);
  void (*short_blocks)(const float4*, float4*, peer_buffer);
  void (*transpose)(const float*, float*, peer_buffer);
  void (*tree_sum)(const float*, float*, peer_buffer);
  void (*row_dot)(const float*, float*, peer_buffer);
};
#define RECORDER(name, space)                                                                               \
  recorder {                                                                                                \
    name, space::chain, space::sgemm, space::triad, space::short_blocks, space::transpose, space::tree_sum, \
        space::row_dot                                                                                      \
  }

recorder laps_with_totals_only();
