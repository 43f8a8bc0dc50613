#include "tests/support/port.h"

#include "base/clock.h"
#include "tests/support/suite.h"

#include <netinet/in.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

/* Both ranges lie below the ports that Linux gives to outgoing connections. */
enum {
    FIRST_PORT = 12000,
    PORT_COUNT = 10000,
    CLUSTER_BUS_OFFSET = 10000,
};

static struct sockaddr_in loopback(int port)
{
    return (struct sockaddr_in){.sin_family = AF_INET,
                                .sin_port = htons((uint16_t)port),
                                .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
}

static bool is_free(int port)
{
    struct sockaddr_in address = loopback(port);
    int probe = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    bool bound = bind(probe, (struct sockaddr *)&address, sizeof address) == 0;
    close(probe);
    return bound;
}

/* The claim is an abstract socket's name: one process can have it, and it goes with the process. */
static bool claim(int port)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path + 1, sizeof address.sun_path - 1, "holdfast-test-port-%d", port);
    int holder = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (bind(holder, (struct sockaddr *)&address, sizeof address) == 0 && is_free(port) &&
        is_free(port + CLUSTER_BUS_OFFSET)) {
        return true;
    }
    close(holder);
    return false;
}

int port_reserve(void)
{
    int start = (int)(clock_now_us() % PORT_COUNT);
    for (int i = 0; i < PORT_COUNT; i++) {
        int port = FIRST_PORT + (start + i) % PORT_COUNT;
        if (claim(port)) {
            return port;
        }
    }
    fail_at(HERE, "no port is free");
}

int port_connect(int port)
{
    struct sockaddr_in address = loopback(port);
    int peer = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (connect(peer, (struct sockaddr *)&address, sizeof address) != 0) {
        close(peer);
        return -1;
    }
    return peer;
}
