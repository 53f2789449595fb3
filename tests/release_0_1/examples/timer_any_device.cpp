// Times work without knowing where it runs: the timer covers the CPU and every enabled GPU.
#include <cstdio>
#include <cutictoc/timers.hpp>
#include <thread>

int main() {
  constexpr std::chrono::milliseconds stage(5);
  cutictoc::device_timer timer(cutictoc::any_device);

  timer.start();
  std::this_thread::sleep_for(stage);
  const cutictoc::seconds so_far = timer.elapsed();  // It runs on.
  std::this_thread::sleep_for(stage);
  timer.stop();
  const cutictoc::seconds both = timer.elapsed();
  std::printf("first stage %.2f ms, both %.2f ms\n", so_far.count() * 1e3, both.count() * 1e3);

  const cutictoc::device_scope off(cutictoc::any_device, false);
  timer.start();
  std::this_thread::sleep_for(stage);
  timer.stop();
  std::printf("with every device disabled %.2f ms\n", timer.elapsed().count() * 1e3);

  return so_far >= stage && both >= 2 * stage && timer.elapsed().count() == 0 ? 0 : 1;
}
