/* The handlers of the route table, by the file that has them. */
#pragma once

#include "routes/table.h"

/* leases.c */
route_handler leases_acquire, leases_renew, leases_release, leases_release_caller;
/* names.c */
route_handler names_list, names_inspect, names_break, names_configure, names_remove;
/* sessions.c */
route_handler sessions_create, sessions_read, sessions_replace, sessions_patch, sessions_delete,
    sessions_read_attribute, sessions_write_attribute, sessions_delete_attribute, sessions_touch,
    sessions_check, sessions_rotate;
/* principals.c */
route_handler principals_list_sessions, principals_delete_sessions;
/* dapr.c */
route_handler dapr_lock, dapr_unlock, dapr_health, dapr_metadata;
/* operations.c */
route_handler operations_health, operations_ready, operations_openapi, operations_dashboard,
    operations_dashboard_file;
/* metrics.c */
route_handler metrics_serve;
