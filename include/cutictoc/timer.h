/* Timers for C99. They use cudaEvents on the current device, or the CPU's steady clock where there is no GPU. */
#ifndef CUTICTOC_TIMER_H
#define CUTICTOC_TIMER_H

#include <stdio.h>

#ifdef __cplusplus
extern "C" {
#endif

struct CUstream_st; /* A cudaStream_t points to one. */

/* One thread at a time may use a timer. */
typedef struct cutictoc_timer cutictoc_timer;

typedef enum cutictoc_status {
  CUTICTOC_OK = 0,
  CUTICTOC_ERROR_USAGE = 1, /* A timer that was not created, a stop without a start, another device's stream. */
  CUTICTOC_ERROR_CUDA = 2,
  CUTICTOC_ERROR_SYSTEM = 3 /* No memory, or a failed write. */
} cutictoc_status;

/* Returns the cause of this thread's latest error. The text is valid until the thread's next error. */
const char* cutictoc_last_error(void);

/* `*timer` must be null. The name is copied. */
cutictoc_status cutictoc_timer_create(cutictoc_timer** timer, const char* name);

/* Neither call waits. A null stream is the default stream, and the stop goes into the stream of the start. */
cutictoc_status cutictoc_timer_start(cutictoc_timer* timer, struct CUstream_st* stream);
cutictoc_status cutictoc_timer_stop(cutictoc_timer* timer);

/* Waits for the last interval that was stopped, and stores its duration. */
cutictoc_status cutictoc_timer_duration_ms(cutictoc_timer* timer, double* milliseconds);

/* Stops, waits, and writes the line "NAME: 1.234567 ms", with " (CPU)" at its end where there is no GPU. */
cutictoc_status cutictoc_timer_stop_and_print(cutictoc_timer* timer, FILE* out);

/* Destroys the timer and sets `*timer` to null. Does nothing if `*timer` is null already. */
cutictoc_status cutictoc_timer_destroy(cutictoc_timer** timer);

#ifdef __cplusplus
}
#endif

/* A name is an identifier; an empty one means `default`. DECLARE is a declaration, at file or block scope. Each other
 * macro is one call, whose value is its status. START takes a name and then, optionally, a stream. */
#define CUTICTOC_TIMER_DECLARE(name) cutictoc_timer* CUTICTOC_DETAIL_TIMER(name) = NULL
#define CUTICTOC_TIMER_CREATE(name) cutictoc_timer_create(&CUTICTOC_DETAIL_TIMER(name), #name)
#define CUTICTOC_TIMER_START(...) CUTICTOC_DETAIL_TIMER_START(__VA_ARGS__, NULL, NULL)
#define CUTICTOC_TIMER_STOP(name) cutictoc_timer_stop(CUTICTOC_DETAIL_TIMER(name))
#define CUTICTOC_TIMER_DURATION_MS(name, result) cutictoc_timer_duration_ms(CUTICTOC_DETAIL_TIMER(name), result)
#define CUTICTOC_TIMER_STOP_AND_PRINT(name) cutictoc_timer_stop_and_print(CUTICTOC_DETAIL_TIMER(name), stdout)
#define CUTICTOC_TIMER_DESTROY(name) cutictoc_timer_destroy(&CUTICTOC_DETAIL_TIMER(name))

#define CUTICTOC_DETAIL_TIMER(name) cutictoc_detail_timer_##name
#define CUTICTOC_DETAIL_TIMER_START(name, stream, ...) cutictoc_timer_start(CUTICTOC_DETAIL_TIMER(name), stream)
#define cutictoc_detail_timer_ cutictoc_detail_timer_default

#endif
