"""Cycles of calls that between them reach every operation. Steps are named by operationId."""

from functools import partial

from ..holdfast import GRANT, HELLO, bearer, compact, fresh_name, session_data
from ..load import Plan, Step


def _lease_tour(kind: str, noun: str, holding: str, options: str) -> list[Step]:
    """`noun` and `holding` are as in inspectSemaphore and acquirePermits."""
    path, own_id = f"/v1/{kind}/{fresh_name()}", f"{fresh_name()}${{cycle}}"
    step = partial(Step, headers=bearer())
    acquire = step(f"POST {path}/leases?{options}", 201, f"acquire{holding}", keep=GRANT)
    return [
        acquire,
        step(f"POST {path}/leases/${{lease}}/renew", 200, f"renew{holding}", contains='"fence"'),
        step(f"GET {path}", 200, f"inspect{noun}", contains='"fence"'),
        step(f"GET /v1/{kind}", 200, f"list{noun}s", contains='"items"'),
        step(f"DELETE {path}/leases/${{lease}}", 204, f"release{holding}"),
        step(f"PUT {path}/leases/{own_id}?{options}", 201, f"acquire{holding}ById", keep=GRANT),
        step(f"DELETE {path}/holders/${{fence}}", 204, f"break{holding}"),
        acquire,
        step(f"DELETE {path}/leases", 204, f"releaseCaller{holding}"),
    ]


def _stream_tour() -> list[Step]:
    leases = f"/v1/locks/{fresh_name()}/leases"
    return [
        Step(f"POST {leases}?hold", 201, "acquireLock, hold", keep=GRANT, streams=True),
        Step(f"DELETE {leases}/${{lease}}", 204, "releaseLock, new connection"),
    ]


def _configure_tour() -> list[Step]:
    path = f"/v1/semaphores/{fresh_name()}"
    return [
        Step(f"PUT {path}", 201, "configureSemaphore", body='{"limit":10}'),
        Step(f"DELETE {path}", 204, "removeSemaphore"),
    ]


def _session_tour() -> list[Step]:
    data, user = session_data(1024), fresh_name()
    step, path = partial(Step, headers=bearer()), "/v1/session"
    rotated = {"X-Session-Id": "${session}"}
    create = step(f"POST {path}", 201, "createSession", body=compact({"data": data}))
    return [
        create,
        step(f"GET {path}", 200, "readSession", contains=data["a00000"]),
        step(f"PUT {path}", 200, "replaceSession", body=compact({"data": data, "principal": user})),
        step(f"PATCH {path}", 200, "patchSession", body='{"data":{"n":1}}', contains='"n":1'),
        step(f"PUT {path}/data/n", 204, "writeAttribute", body="12345"),
        step(f"GET {path}/data/n", 200, "readAttribute", contains="12345"),
        step(f"DELETE {path}/data/n", 204, "deleteAttribute"),
        step(f"POST {path}/touch", 204, "touchSession"),
        step(f"GET {path}/check", 204, "checkSession"),
        step(f"GET /v1/principals/{user}/sessions", 200, "listPrincipalSessions", contains=user),
        step(f"POST {path}/rotate", 200, "rotateSession", keep={"session": '"id":"'}),
        Step(f"DELETE {path}", 204, "deleteSession", headers=rotated),
        step(f"POST {path}", 201, "createSession, principal", body=compact({"principal": user})),
        Step(
            f"DELETE /v1/principals/{user}/sessions", 200, "deletePrincipalSessions", contains=":1"
        ),
    ]


def _dapr_tour() -> list[Step]:
    lock = {"resourceId": fresh_name(), "lockOwner": "owner"}
    with_expiry = compact(lock | {"expiryInSeconds": 30})
    return [
        Step("POST /v1.0-alpha1/lock/s", 200, "daprLock", body=with_expiry, contains="true"),
        Step("POST /v1.0-alpha1/unlock/s", 200, "daprUnlock", body=compact(lock), contains=":0"),
        Step("GET /v1.0/healthz", 204, "daprHealth"),
        Step("GET /v1.0/healthz/outbound", 204, "daprOutboundHealth"),
        Step("GET /v1.0/metadata", 200, "daprMetadata", contains="{"),
    ]


def _operations_tour() -> list[Step]:
    return [
        Step("GET /healthz", 200, "health", contains="ok"),
        Step("GET /readyz", 200, "ready", contains="ready"),
        Step("GET /metrics", 200, "metrics", contains="holdfast_ready 1"),
        Step("GET /openapi.yaml", 200, "openapi", contains="operationId"),
        Step("GET /ui", 302, "dashboard"),
        Step("GET /ui/", 200, "dashboardIndex", contains="<html"),
        Step("GET /ui/index.html", 200, "dashboardFile", contains="<html"),
    ]


def all_tours() -> list[Plan]:
    tours = [
        _lease_tour("locks", "Lock", "Lock", "ttl=30"),
        _stream_tour(),
        _lease_tour("semaphores", "Semaphore", "Permits", "limit=10"),
        _configure_tour(),
        _session_tour(),
        _dapr_tour(),
        _operations_tour(),
    ]
    return [Plan(HELLO, tour, connections=1) for tour in tours]
