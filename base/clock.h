/* Time on this machine. Nothing about a lease depends on the wall clock. */
#pragma once

#include <stdint.h>

/* Monotonic. */
int64_t clock_now_us(void);
int64_t clock_now_ms(void);

/* Since the Unix epoch, for logs. */
int64_t clock_wall_ms(void);
