#include "routes/table.h"

#include "base/memory.h"
#include "routes/handlers.h"

#define RENEWING (WITH(TTL) | WITH(HOLD) | WITH(ON_CLOSE) | WITH(PER_CALLER))
#define ACQUIRING (RENEWING | WITH(WAIT) | WITH(LABEL))
#define LOCKING (ACQUIRING | WITH(MODE) | WITH(REENTRANT))
#define PERMITTING (ACQUIRING | WITH(PERMITS) | WITH(LIMIT))
#define PAGING (WITH(COUNT) | WITH(CURSOR))
#define NAMING (WITH(PER_CALLER) | WITH(CALLER))
#define WRITING (WITH(DATA) | WITH(IDLE_TTL) | WITH(PRINCIPAL))
#define PROBE (ROUTE_WITHOUT_KEY | ROUTE_ANY_ORIGIN | ROUTE_LENIENT)
#define STATIC (ROUTE_WITHOUT_KEY | ROUTE_LENIENT)
#define DAPR (ROUTE_DAPR | ROUTE_LENIENT)
#define PERMITS ROUTE_SEMAPHORE

/* The first match wins, so the busiest routes come first. */
// clang-format off
const struct route route_table[] = {
    {"POST",   "/v1/locks/{name}/leases",                 "acquireLock",             leases_acquire,            LOCKING,                 0},
    {"DELETE", "/v1/locks/{name}/leases/{id}",            "releaseLock",             leases_release,            WITH(PER_CALLER),        0},
    {"GET",    "/v1/session",                             "readSession",             sessions_read,             WITH(TOUCH),             0},
    {"PUT",    "/v1/locks/{name}/leases/{id}",            "acquireLockById",         leases_acquire,            LOCKING,                 0},
    {"POST",   "/v1/locks/{name}/leases/{id}/renew",      "renewLock",               leases_renew,              RENEWING,                0},
    {"DELETE", "/v1/locks/{name}/leases",                 "releaseCallerLock",       leases_release_caller,     WITH(PER_CALLER),        0},
    {"GET",    "/v1/locks",                               "listLocks",               names_list,                PAGING | WITH(PREFIX),   0},
    {"GET",    "/v1/locks/{name}",                        "inspectLock",             names_inspect,             PAGING | NAMING,         0},
    {"DELETE", "/v1/locks/{name}/holders/{fence}",        "breakLock",               names_break,               NAMING,                  0},

    {"POST",   "/v1/semaphores/{name}/leases",            "acquirePermits",          leases_acquire,            PERMITTING,              PERMITS},
    {"DELETE", "/v1/semaphores/{name}/leases/{id}",       "releasePermits",          leases_release,            WITH(PER_CALLER),        PERMITS},
    {"PUT",    "/v1/semaphores/{name}/leases/{id}",       "acquirePermitsById",      leases_acquire,            PERMITTING,              PERMITS},
    {"POST",   "/v1/semaphores/{name}/leases/{id}/renew", "renewPermits",            leases_renew,              RENEWING,                PERMITS},
    {"DELETE", "/v1/semaphores/{name}/leases",            "releaseCallerPermits",    leases_release_caller,     WITH(PER_CALLER),        PERMITS},
    {"GET",    "/v1/semaphores",                          "listSemaphores",          names_list,                PAGING | WITH(PREFIX),   PERMITS},
    {"GET",    "/v1/semaphores/{name}",                   "inspectSemaphore",        names_inspect,             PAGING | NAMING,         PERMITS},
    {"PUT",    "/v1/semaphores/{name}",                   "configureSemaphore",      names_configure,           WITH(LIMIT),             PERMITS},
    {"DELETE", "/v1/semaphores/{name}",                   "removeSemaphore",         names_remove,              0,                       PERMITS},
    {"DELETE", "/v1/semaphores/{name}/holders/{fence}",   "breakPermits",            names_break,               NAMING,                  PERMITS},

    {"GET",    "/v1/session/check",                       "checkSession",            sessions_check,            0,                       ROUTE_ANY_ORIGIN | ROUTE_LENIENT},
    {"POST",   "/v1/session",                             "createSession",           sessions_create,           WRITING | WITH(MAX_AGE), 0},
    {"PUT",    "/v1/session",                             "replaceSession",          sessions_replace,          WRITING,                 0},
    {"PATCH",  "/v1/session",                             "patchSession",            sessions_patch,            WRITING,                 0},
    {"DELETE", "/v1/session",                             "deleteSession",           sessions_delete,           0,                       0},
    {"GET",    "/v1/session/data/{attribute}",            "readAttribute",           sessions_read_attribute,   WITH(TOUCH),             0},
    {"PUT",    "/v1/session/data/{attribute}",            "writeAttribute",          sessions_write_attribute,  WITH_OWN_BODY,           0},
    {"DELETE", "/v1/session/data/{attribute}",            "deleteAttribute",         sessions_delete_attribute, 0,                       0},
    {"POST",   "/v1/session/touch",                       "touchSession",            sessions_touch,            WITH(IDLE_TTL),          0},
    {"POST",   "/v1/session/rotate",                      "rotateSession",           sessions_rotate,           WITH(ID),                0},
    {"GET",    "/v1/principals/{principal}/sessions",     "listPrincipalSessions",   principals_list_sessions,  PAGING,                  0},
    {"DELETE", "/v1/principals/{principal}/sessions",     "deletePrincipalSessions", principals_delete_sessions,0,                       0},

    {"POST",   "/v1.0-alpha1/lock/{store}",               "daprLock",                dapr_lock,                 0,                       DAPR},
    {"POST",   "/v1.0-alpha1/unlock/{store}",             "daprUnlock",              dapr_unlock,               0,                       DAPR},
    {"GET",    "/v1.0/healthz",                           "daprHealth",              dapr_health,               0,                       DAPR},
    {"GET",    "/v1.0/healthz/outbound",                  "daprOutboundHealth",      dapr_health,               0,                       DAPR},
    {"GET",    "/v1.0/metadata",                          "daprMetadata",            dapr_metadata,             0,                       DAPR},

    {"GET",    "/healthz",                                "health",                  operations_health,         0,                       PROBE},
    {"GET",    "/readyz",                                 "ready",                   operations_ready,          0,                       PROBE},
    {"GET",    "/metrics",                                "metrics",                 metrics_serve,             0,                       ROUTE_BEARER_KEY | ROUTE_LENIENT},
    {"GET",    "/openapi.yaml",                           "openapi",                 operations_openapi,        0,                       ROUTE_LENIENT},
    {"GET",    "/ui",                                     "dashboard",               operations_dashboard,      0,                       STATIC},
    {"GET",    "/ui/",                                    "dashboardIndex",          operations_dashboard_file, 0,                       STATIC},
    {"GET",    "/ui/{file}",                              "dashboardFile",           operations_dashboard_file, 0,                       STATIC},
};
// clang-format on

const size_t route_count = COUNT_OF(route_table);
