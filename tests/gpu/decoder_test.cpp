// The GPU's decoder against the host's, on the model's rings, healthy and damaged.
#include "host/cuda/resources.hpp"
#include "kernels/gpu_decode.hpp"
#include "tests/gpu/gpu_test.hpp"
#include "tests/support/ring_workload.hpp"
#include "tests/support/stray_writes.hpp"

namespace {

using namespace ring_model;

template <class T>
array<T> to_device(scratch& memory, array<T> values) {
  const array<T> copy{static_cast<T*>(memory.allocate(values.size * sizeof(T))), values.size};
  if (values.size != 0) CUTICTOC_CHECK(cudaMemcpy(copy.data, values.data, values.size * sizeof(T), cudaMemcpyDefault));
  return copy;
}

/// Has the launches and samples that the GPU finds, and the rest of `on_host`.
capture_data decode_again(scratch& memory, const gpu& device, const capture_data& on_host) {
  const scratch::scope held(memory);
  const gpu::contents copy = device.copy_out();
  raw_rings raw = copy.raw;
  raw.slots = to_device(memory, raw.slots);
  catalog names;
  site_directory sites(names, device.site_reader());
  columns rows;
  const decoded found = decode_on_gpu(memory, nullptr, raw, sites, rows);
  EXPECT_TRUE(!found.damaged || has_note(on_host.info, "damaged_rings"));

  capture_data data = on_host;
  data.info.launches = found.launches;
  data.info.devices[0].measured_hz = found.measured_hz;
  data.info.devices[0].fit_error_ns = found.fit_error_ns;
  data.samples = allocate_samples(rows.size);
  for_each_column([&](const char*, auto member) {
    if (rows.size == 0) return;
    CUTICTOC_CHECK(
        cudaMemcpy(data.samples.view.*member, rows.*member, rows.size * sizeof *(rows.*member), cudaMemcpyDefault));
  });
  return data;
}

class Decoder : public gpu_test {};

TEST_F(Decoder, AgreesWithTheHosts) {
  scratch memory(std::size_t{32} << 20);
  for (u32 seed = 0; seed < fuzz_seeds(60); ++seed) {
    std::mt19937 random(seed);
    const gpu device = run_warps(seed, random);
    const capture_data expected = device.collect_data();
    const capture_data data = decode_again(memory, device, expected);
    const columns& a = data.samples.view;
    const columns& b = expected.samples.view;
    ASSERT_EQ(a.size, b.size) << seed;
    for_each_column([&](const char* name, auto member) {
      const auto near = [](double x, double y) { return std::fabs(x - y) < 1e-3; };
      EXPECT_TRUE(std::equal(a.*member, a.*member + a.size, b.*member, near)) << name << " of " << seed;
    });
  }
}

TEST_F(Decoder, SurvivesStrayWrites) {
  scratch memory(std::size_t{32} << 20);
  for (u32 seed = 0; seed < fuzz_seeds(180) && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    gpu device = run_warps(seed, random);
    damage(device, 1U << seed % 9, random);
    const capture_data expected = device.collect_data();
    const capture_data data = decode_again(memory, device, expected);
    EXPECT_EQ(data.samples.view.size, expected.samples.view.size);
    expect_well_formed(data, seed % 16 == 0);
  }
}

}  // namespace
