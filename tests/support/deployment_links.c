/*
 * Cutting links without privileges. Node N listens on 127.0.2.N, and its proxy on the same port of
 * 127.0.0.1, which is the address that everyone else learns. The proxy tells a node by the address
 * that it connects from, and an instance by which process owns the socket.
 */
#include "tests/support/deployment_parts.h"
#include "tests/support/support.h"

#include <arpa/inet.h>
#include <dirent.h>
#include <fcntl.h>
#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    FIRST_NODE_ADDRESS = 0x7f000201,
    CLUSTER_BUS_OFFSET = 10000,
    PARTY_UNKNOWN = PROXY_MAX_PARTIES - 1,
};

static struct sockaddr_in address_of(uint32_t host, int port)
{
    return (struct sockaddr_in){
        .sin_family = AF_INET, .sin_port = htons((uint16_t)port), .sin_addr.s_addr = htonl(host)};
}

static uint32_t own_host(const struct deployment *deployment, const struct node *node)
{
    return FIRST_NODE_ADDRESS + (uint32_t)(node - deployment->nodes);
}

const char *links_own_address(const struct deployment *deployment, const struct node *node)
{
    return textf("%s", inet_ntoa(address_of(own_host(deployment, node), 0).sin_addr));
}

/* Returns 0 if that socket has been closed. */
static ino_t inode_of_socket(struct sockaddr_in from, struct sockaddr_in to)
{
    struct {
        struct nlmsghdr header;
        struct inet_diag_req_v2 body;
    } request = {
        {.nlmsg_len = sizeof request,
         .nlmsg_type = SOCK_DIAG_BY_FAMILY,
         .nlmsg_flags = NLM_F_REQUEST},
        {.sdiag_family = AF_INET,
         .sdiag_protocol = IPPROTO_TCP,
         .id = {.idiag_sport = from.sin_port,
                .idiag_dport = to.sin_port,
                .idiag_src = {from.sin_addr.s_addr},
                .idiag_dst = {to.sin_addr.s_addr},
                .idiag_cookie = {INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE}}},
    };
    struct {
        struct nlmsghdr header;
        struct inet_diag_msg body;
    } reply = {0};
    int kernel = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
    bool found = send(kernel, &request, sizeof request, 0) > 0 &&
                 recv(kernel, &reply, sizeof reply, 0) > 0 &&
                 reply.header.nlmsg_type == SOCK_DIAG_BY_FAMILY;
    close(kernel);
    return found ? reply.body.idiag_inode : 0;
}

static bool owns_socket(pid_t pid, ino_t inode)
{
    char path[sizeof "/proc/2147483647/fd"];
    snprintf(path, sizeof path, "/proc/%d/fd", pid);
    DIR *descriptors = opendir(path);
    if (!descriptors) {
        return false;
    }
    bool owns = false;
    for (struct dirent *entry; !owns && (entry = readdir(descriptors));) {
        struct stat info;
        owns = fstatat(dirfd(descriptors), entry->d_name, &info, 0) == 0 &&
               S_ISSOCK(info.st_mode) && info.st_ino == inode;
    }
    closedir(descriptors);
    return owns;
}

static int party_cb(void *context, int connection)
{
    const struct deployment *deployment = context;
    struct sockaddr_in from = {0};
    struct sockaddr_in to = {0};
    getpeername(connection, (struct sockaddr *)&from, &(socklen_t){sizeof from});
    getsockname(connection, (struct sockaddr *)&to, &(socklen_t){sizeof to});
    uint32_t node = ntohl(from.sin_addr.s_addr) - FIRST_NODE_ADDRESS;
    if (node < DEPLOYMENT_MAX_NODES) {
        return (int)node;
    }
    ino_t inode = inode_of_socket(from, to);
    for (int i = 0; i < DEPLOYMENT_MAX_INSTANCES && deployment->instances[i]; i++) {
        if (owns_socket(deployment->instances[i]->child->pid, inode)) {
            return DEPLOYMENT_MAX_NODES + i;
        }
    }
    return PARTY_UNKNOWN;
}

static void stop_deferred(void *proxy)
{
    proxy_stop(proxy);
}

static struct proxy *add_proxy(struct deployment *deployment, const struct node *node, int port)
{
    struct proxy *proxy =
        proxy_start(address_of(INADDR_LOOPBACK, port), address_of(own_host(deployment, node), port),
                    party_cb, deployment);
    require(proxy, "cannot listen on port %d", port);
    suite_defer(stop_deferred, proxy);
    return proxy;
}

void links_add_proxies(struct deployment *deployment, struct node *node, int port)
{
    node->proxy = add_proxy(deployment, node, port);
    if (deployment->topology == TOPOLOGY_CLUSTER) {
        node->bus_proxy = add_proxy(deployment, node, port + CLUSTER_BUS_OFFSET);
    }
}

uint32_t deployment_party(const struct deployment *deployment, const struct instance *instance)
{
    int index = 0;
    while (deployment->instances[index] != instance) {
        index++;
    }
    return UINT32_C(1) << (DEPLOYMENT_MAX_NODES + index);
}

static void set_links_to(const struct node *node, uint32_t parties, enum link_state state)
{
    for (int party = 0; party < PARTY_UNKNOWN; party++) {
        if (parties >> party & 1) {
            proxy_set_link(node->proxy, party, state);
            if (node->bus_proxy) {
                proxy_set_link(node->bus_proxy, party, state);
            }
        }
    }
}

void deployment_set_links(struct deployment *deployment, uint32_t these, uint32_t those,
                          enum link_state state)
{
    require(deployment->options.faults, "links can be set only with the option `faults`");
    DEPLOYMENT_EACH (node, deployment) {
        set_links_to(node, (these & node->party ? those : 0) | (those & node->party ? these : 0),
                     state);
    }
}

void deployment_partition(struct deployment *deployment, uint32_t side, enum link_state state)
{
    deployment_set_links(deployment, side, ~side, state);
}

void deployment_open_links(struct deployment *deployment)
{
    deployment_set_links(deployment, UINT32_MAX, UINT32_MAX, LINK_OPEN);
}
