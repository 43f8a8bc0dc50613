/* `holdfast serve`. */
#pragma once

#include "service/settings.h"

/* Serves until SIGTERM or SIGINT, and returns the exit status. */
int service_run(const struct settings *settings);
