/* TCP ports on loopback that no other test is using, in this program or another. */
#pragma once

#include <stdbool.h>

/*
 * The port stays reserved until the process ends, so a server can be restarted on it. The port
 * 10,000 above it, which Redis Cluster takes for its bus, is reserved with it.
 */
int port_reserve(void);

/* Returns a connected blocking socket, or -1. */
int port_connect(int port);
