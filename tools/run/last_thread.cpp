#include "tools/run/last_thread.hpp"

#include <pthread.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <thread>

#include "host/base/signals_blocked.hpp"
#include "host/base/worker.hpp"

namespace cutictoc::run {
namespace {

bool has_program_thread() {
  std::error_code error;
  for (std::filesystem::directory_iterator task("/proc/self/task", error), end; task != end; task.increment(error)) {
    std::string stat;  // "id (name) state ..."
    std::getline(std::ifstream(task->path() / "stat"), stat);
    const bool is_own = stat.find(std::string(" (") + detail::own_thread_name + ") ") != std::string::npos;
    const bool has_ended = stat.find(") Z ") != std::string::npos;
    if (!is_own && !has_ended) return true;
  }
  return static_cast<bool>(error);
}

void watch(const sigset_t& program_mask) {
  detail::name_as_own();
  // A listing can miss a thread that starts while another ends, so it takes two.
  for (int empty_looks = 0; empty_looks < 2; empty_looks = has_program_thread() ? 0 : empty_looks + 1)
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  pthread_sigmask(SIG_SETMASK, &program_mask, nullptr);
  std::exit(0);
}

void on_main_thread_exit(void* /*value*/) {
  sigset_t mask;
  pthread_sigmask(SIG_SETMASK, nullptr, &mask);
  const detail::signals_blocked quiet;
  std::thread(watch, mask).detach();
}

}  // namespace

void exit_with_last_program_thread() {
  // A key's destructor runs at pthread_exit, and not at exit.
  static pthread_key_t key;
  static const bool made = pthread_key_create(&key, on_main_thread_exit) == 0;
  if (made) pthread_setspecific(key, &key);
}

}  // namespace cutictoc::run
