// A program whose only change is its macros, for the tests of `cutictoc run`. Each argument is one step.
#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cutictoc/cutictoc.cuh>
#include <string>
#include <thread>
#include <vector>

#include "stand_in_driver.hpp"

#ifdef OWN_PROFILER
#include <cutictoc/cutictoc.hpp>
#endif

extern "C" void record() {
  TICTOC_KERNEL();
  for (int i = 0; i < 3; ++i) {
    TIC(step);
    TOC(step);
  }
}

/// Whether dlsym looks on from its caller, and not from a library that stands in for it.
extern "C" bool finds_itself_next() { return dlsym(RTLD_NEXT, "finds_itself_next") != nullptr; }

namespace {

void say(const std::string& text) {
  std::puts(text.c_str());
  std::fflush(stdout);
}

int count_threads() {
  int count = -2;
  DIR* const tasks = opendir("/proc/self/task");
  while (readdir(tasks) != nullptr) ++count;
  closedir(tasks);
  return count;
}

void record_in_library(const char* path) {
  void* const library = dlopen(path, RTLD_NOW);
  reinterpret_cast<void (*)()>(dlsym(library, "record"))();
  dlclose(library);
}

/// Closes what a daemon would, and opens `path` under the lowest of those numbers and under each that was in use.
void replace_descriptors(const char* path) {
  std::vector<int> used;
  for (int each = 3; each < 1024; ++each) {
    if (close(each) == 0) used.push_back(each);
  }
  const int own = open(path, O_WRONLY | O_CREAT, 0666);
  for (const int each : used) dup2(own, each);
}

[[noreturn]] void record_for_ever() {
  for (;;) record();
}

void leave_to_another_thread() {
  std::thread([] { usleep(100'000), record(); }).detach();
  pthread_exit(nullptr);
}

void in_child(void (*act)()) {
  if (fork() == 0) act();
  wait(nullptr);
}

}  // namespace

int main(int count, char** words) {
  for (int i = 1; i < count; ++i) {
    const std::string step = words[i];
    const auto number = [&] { return std::stoi(words[++i]); };
    if (step == "record") record();
    if (step == "thread") std::thread(record).join();
    if (step == "library") record_in_library(words[++i]);
    if (step == "launch") stand_in::launch(words[++i]);
    if (step == "graph") stand_in::launch_graph(words[++i]);
    if (step == "many") {
      for (int left = number(); left > 0; --left) record();
    }
    if (step == "descriptors") replace_descriptors(words[++i]);
    if (step == "pthread_exit") leave_to_another_thread();
    if (step == "busy_threads") {
      for (int left = number(); left > 0; --left) std::thread(record_for_ever).detach();
    }
    if (step == "read") std::getchar();
    if (step == "threads") say(std::to_string(count_threads()));
    if (step == "ready") say("ready");
    if (step == "next")
      say(reinterpret_cast<bool (*)()>(dlsym(dlopen(words[++i], RTLD_NOW | RTLD_GLOBAL), "finds_itself_next"))()
              ? "wrong"
              : "right");
    if (step == "return") return number();
    if (step == "_exit") _exit(number());
    if (step == "raise") std::raise(number());
    if (step == "handle") std::signal(number(), [](int) { _exit(42); });
    if (step == "chdir" && chdir("/") != 0) return 1;
    if (step == "sleep") usleep(static_cast<useconds_t>(number()) * 1000);
    if (step == "idle_child") in_child([] { std::exit(0); });
    if (step == "child") in_child([] { record(), record(), std::exit(0); });
    if (step == "exec") execv("/proc/self/exe", words + i);
    if (step == "spin") {
      for (alarm(20);; usleep(1)) record();
    }
#ifdef OWN_PROFILER
    if (step == "own") {
      cutictoc::profiler profiler;
      record();
      say(std::to_string(profiler.collect().samples().size()));
    }
#endif
  }
}
