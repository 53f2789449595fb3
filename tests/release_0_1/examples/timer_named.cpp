// Times the stages of a frame loop by name. Give `start` and `stop` a CUDA stream to time that instead of the CPU.
#include <cutictoc/timers.hpp>
#include <iostream>
#include <thread>

int main() {
  using std::chrono::microseconds;
  cutictoc::named_timers timers;

  for (int frame = 0; frame < 105; ++frame) {
    if (frame == 5) timers.reset();  // Those were warm-ups.
    const auto whole = timers.scope("frame");

    timers.start("simulate");
    std::this_thread::sleep_for(microseconds(200));
    timers.stop("simulate");

    if (frame % 10 != 0) continue;
    timers.start_numbered("checkpoint", frame);
    std::this_thread::sleep_for(microseconds(1000));
    timers.stop("checkpoint");
  }
  std::cout << timers.table();
  timers.to_capture().save("stages.arrows");

  const bool counted = timers.count("simulate") == 100 && timers.count("checkpoint") == 10;
  const bool numbered = timers.duration("checkpoint", 50) >= microseconds(1000) && !timers.duration("checkpoint", 51);
  return counted && numbered && timers.total("frame") > timers.total("simulate") ? 0 : 1;
}
