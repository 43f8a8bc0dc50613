"""holdfast as a server under test, and the workloads that both benchmarks send it."""

import json
import secrets
from dataclasses import replace
from pathlib import Path

from .lab import BUILD, Lab, Process
from .load import Plan, Step, start_in_background
from .redis import Redis
from .server import Server

PROGRAM = BUILD / "holdfast"
HELLO = (Step("GET /healthz"),)
GRANT = {"lease": '"lease":"', "fence": '"fence":'}


def start_holdfast(lab: Lab, *flags: object, unix: bool = False, tls: bool = False) -> Server:
    address: int | Path = lab.new_folder("socket") / "http" if unix else lab.free_port()
    listen = f"unix:{address}" if unix else f"127.0.0.1:{address}"
    if tls:
        flags += ("--tls-cert", lab.certificate[0], "--tls-key", lab.certificate[1])
    process = lab.start("holdfast", [PROGRAM, "serve", "--listen", listen, *flags])
    return Server(process, address, lab.certificate[0] if tls else None).once_it_answers("/readyz")


def redis_flags(url: str) -> tuple[str, ...]:
    """The grace only delays the first grant, and a new Redis has no leases to get back."""
    return ("--redis", url, "--restart-grace", "0")


def start_on(lab: Lab, redis: Redis, *flags: object) -> Server:
    return start_holdfast(lab, *redis_flags(redis.url), *flags)


def start_durable(lab: Lab) -> Server:
    return start_holdfast(lab, "--data-dir", lab.new_folder("data"))


def fresh_name() -> str:
    """So that a run which failed, and left leases behind, cannot disturb the next."""
    return secrets.token_hex(4)


def lease_cycle(resource: str, options: str = "") -> tuple[Step, Step]:
    leases = f"/v1/{resource}/leases"
    return (
        Step(f"POST {leases}{options}", 201, name="acquire", keep=GRANT, grants=True),
        Step(f"DELETE {leases}/${{lease}}", 204, name="release", releases=True),
    )


def own_locks(connections: int = 64) -> Plan:
    return Plan(HELLO, lease_cycle(f"locks/{fresh_name()}-${{client}}"), connections)


def new_locks() -> Plan:
    """A name is never used twice, so each cycle's fence stands alone."""
    acquire, release = lease_cycle(f"locks/{fresh_name()}-${{cycle}}")
    return Plan(HELLO, (replace(acquire, keep={"lease": GRANT["lease"]}), release))


def hot_lock(connections: int = 64) -> Plan:
    return Plan(HELLO, lease_cycle(f"locks/{fresh_name()}", "?wait=1m"), connections, capacity=1)


def semaphore(limit: int = 10) -> Plan:
    cycle = lease_cycle(f"semaphores/{fresh_name()}", f"?limit={limit}&wait=1m")
    return Plan(HELLO, cycle, capacity=limit)


def session_data(size: int, attributes: int = 10) -> dict[str, str]:
    """Text attributes whose JSON takes about `size` bytes."""
    length = max(1, size // attributes - len('"a00000":"",'))
    return {f"a{i:05}": secrets.token_hex(length)[:length] for i in range(attributes)}


def compact(value: object) -> str:
    return json.dumps(value, separators=(",", ":"))


def bearer(suffix: str = "${client}", size: int = 32) -> dict[str, str]:
    return {"Authorization": f"Bearer {fresh_name().ljust(size - 8, 'x')}{suffix}"}


def session_reads(connections: int = 64, token_size: int = 32, max_age: int = -1) -> Plan:
    data, headers = session_data(1024), bearer(size=token_size)
    body = compact({"data": data, "max_age": max_age})
    create = Step("POST /v1/session", 201, headers=headers, body=body)
    read = Step("GET /v1/session", name="read", headers=headers, contains=data["a00000"])
    return Plan((create,), (read,), connections)


def hold_leases(server: Server, resource: str, count: int, options: str = "") -> None:
    """Acquires `count` times for an hour, and releases nothing."""
    acquire = Step(f"POST /v1/{resource}/leases?ttl=1h{options}", 201, contains='"fence":')
    Plan(HELLO, (acquire,)).repeat([server], count)


def create_sessions(server: Server, count: int, size: int = 100) -> None:
    body = compact({"data": session_data(size, 2)})
    create = Step("POST /v1/session", 201, headers=bearer("${cycle}"), body=body)
    Plan(HELLO, (create,), connections=256).repeat([server], count)


def count_waiters(server: Server) -> int:
    metrics = server.request("GET", "/metrics")[1].decode()
    return int(metrics.split("\nholdfast_waiters ")[1].split()[0])


def park_waiters(lab: Lab, server: Server, count: int, locks: int = 100) -> Process:
    """Queues `count` clients behind held locks. They stay until the returned process stops."""
    name = f"locks/{fresh_name()}-"
    hold_leases(server, name + "${cycle}", locks)
    plan = Plan(HELLO, lease_cycle(name + "${group}", "?wait=1h"), count, groups=locks)
    process = start_in_background(lab, plan, [server])
    process.wait_until(lambda: count_waiters(server) == count)
    return process
