/* The timers of C99: a default one and a named one. CUTICTOC_TIMER_START(name, stream) times a CUDA stream. */
#include <cutictoc/timer.h>

static CUTICTOC_TIMER_DECLARE();

static int failed(void) {
  fprintf(stderr, "%s\n", cutictoc_last_error());
  return 1;
}

int main(void) {
  CUTICTOC_TIMER_DECLARE(sum);
  volatile double total = 0;
  double sum_ms = 0;
  double all_ms = 0;

  if (CUTICTOC_TIMER_CREATE() || CUTICTOC_TIMER_CREATE(sum)) return failed();
  if (CUTICTOC_TIMER_START() || CUTICTOC_TIMER_START(sum)) return failed();
  for (int i = 0; i < 1000000; ++i) total += i;
  if (CUTICTOC_TIMER_STOP_AND_PRINT(sum) || CUTICTOC_TIMER_STOP_AND_PRINT()) return failed();
  if (CUTICTOC_TIMER_DURATION_MS(sum, &sum_ms) || CUTICTOC_TIMER_DURATION_MS(, &all_ms)) return failed();
  CUTICTOC_TIMER_DESTROY(sum);
  CUTICTOC_TIMER_DESTROY();
  return total == 499999500000.0 && 0 < sum_ms && sum_ms <= all_ms ? 0 : 1;
}
