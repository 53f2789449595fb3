#include "host/cuda/download.hpp"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <future>
#include <thread>
#include <vector>

#include "host/base/signals_blocked.hpp"
#include "host/cuda/driver.hpp"

namespace cutictoc::detail {

sample_table download_samples(cudaStream_t stream, const columns& rows, array<char> staging) {
  constexpr std::size_t piece_bytes = std::size_t{2} << 20;
  struct piece {
    char* to;
    const char* from;
    std::size_t bytes;
  };
  sample_table table = allocate_samples(rows.size);
  std::vector<piece> pieces;
  for_each_column([&](const char*, auto member) {
    const std::size_t bytes = rows.size * sizeof(*(rows.*member));
    for (std::size_t at = 0; at < bytes; at += piece_bytes) {
      pieces.push_back({reinterpret_cast<char*>(table.view.*member) + at,
                        reinterpret_cast<const char*>(rows.*member) + at, std::min(piece_bytes, bytes - at)});
    }
  });

  CUcontext context = nullptr;
  check(driver().current_context(&context), "finding the CUDA context");
  std::atomic<std::size_t> next{0};
  const auto work = [&](char* own) {
    const in_context current(context);
    for (std::size_t i = next++; i < pieces.size(); i = next++) {
      CUTICTOC_CHECK(cudaMemcpyAsync(own, pieces[i].from, pieces[i].bytes, cudaMemcpyDeviceToHost, stream));
      CUTICTOC_CHECK(cudaStreamSynchronize(stream));
      std::memcpy(pieces[i].to, own, pieces[i].bytes);
    }
  };
  const std::size_t threads =
      std::min<std::size_t>({staging.size / piece_bytes, std::thread::hardware_concurrency(), rows.size / 100'000});
  std::vector<std::future<void>> helpers;
  for (std::size_t t = 1; t < threads; ++t) {
    const signals_blocked inherited;
    helpers.push_back(std::async(std::launch::async, work, &staging[t * piece_bytes]));
  }
  work(staging.data);
  for (std::future<void>& helper : helpers) helper.get();
  return table;
}

}  // namespace cutictoc::detail
