/* Running a program with a wrong wall clock, through libfaketime. */
#pragma once

/* The environment for a child whose wall clock is this far ahead. Its monotonic clock is true. */
const char *const *wall_clock_off_by(int seconds);
