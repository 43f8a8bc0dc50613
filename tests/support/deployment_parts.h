/* What the deployment_*.c files share. */
#pragma once

#include "tests/support/deployment.h"

/* How long Sentinel and Cluster wait for a silent node. Without faults, never mistake a slow one.
 */
static inline int deployment_patience_ms(const struct deployment *deployment)
{
    return deployment->options.faults ? 1000 : 30000;
}

/* deployment_links.c */

/* Where the node itself listens, and connects from. Others know it as 127.0.0.1. */
const char *links_own_address(const struct deployment *deployment, const struct node *node);
void links_add_proxies(struct deployment *deployment, struct node *node, int port);

/* deployment_replication.c */

const char *replication_config(struct deployment *deployment, const struct node *node);

/* deployment_sentinel.c */

const char *sentinel_config(struct deployment *deployment);
void sentinel_hasten(const struct node *sentinel);

/* Each objection says why the deployment has not settled, or is NULL. */
const char *sentinel_objection(struct deployment *deployment);

/* deployment_cluster.c */

const char *cluster_config(const struct deployment *deployment);
void cluster_form(struct deployment *deployment);
const char *cluster_objection(struct deployment *deployment);
