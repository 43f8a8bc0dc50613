"""More work than can be served. New work may be refused; a refused renewal or release fails."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from .. import holdfast, report
from ..holdfast import HELLO, bearer, compact, session_data
from ..lab import MIB, BenchError
from ..load import Plan, Step
from ..redis import Redis
from .common import FAILED, Survey

STALL_MS, RUN_MS = 400, 100
FLOOD_SECONDS = 3


@contextmanager
def _stalling(redis: Redis) -> Iterator[None]:
    """On a small machine the clients cannot outrun Redis, so Redis is made slower than they."""
    ended = threading.Event()

    def stall() -> None:
        while not ended.wait((STALL_MS + RUN_MS) / 1000):
            redis.command("CLIENT", "PAUSE", STALL_MS)

    thread = threading.Thread(target=stall)
    thread.start()
    try:
        yield
    finally:
        ended.set()
        thread.join()


def _lease_flood(connections: int) -> Plan:
    acquire, release = holdfast.own_locks().cycle
    renew = Step(release.line.replace("DELETE", "POST") + "/renew", name="renew")
    return Plan(HELLO, (replace(acquire, may_refuse=True), renew, release), connections)


def _body_flood(connections: int) -> Plan:
    """Each upload comes after a lease's whole life, which thus runs among the others' uploads."""
    body = compact({"data": session_data(MIB - 100)})
    upload = Step("POST /v1/session", 201, "upload", bearer("${cycle}"), body, may_refuse=True)
    plan = _lease_flood(connections)
    return replace(plan, cycle=(*plan.cycle, upload))


def _flood_row(survey: Survey, what: str, plan: Plan, *flags: object) -> list[str]:
    server, redis = survey.start("--session-ttl", "1s", *flags)
    try:
        with _stalling(redis):
            sample = plan.measure([server], FLOOD_SECONDS)
    except BenchError as error:
        report.progress(f"{FAILED}: {what}, {plan.connections:,} connections: {error}")
        return [what, f"{plan.connections:,}", FAILED, "", "", "", ""]
    else:
        peak = server.process.resident_bytes("VmHWM")
    finally:
        server.process.stop()
        redis.process.stop()
    return [
        what,
        f"{plan.connections:,}",
        report.rate(sample.cycles.rate),
        report.rate(sample.refused_rate),
        report.duration(sample.steps["renew"].p99_us),
        report.duration(sample.steps["release"].p99_us),
        report.size(peak),
    ]


def overload(survey: Survey) -> str:
    counts, bound = survey.connection_counts(2000, share=0.95), ("--redis-max-pending", 64)
    rows = [
        *(_flood_row(survey, "leases, 64 pending", _lease_flood(n), *bound) for n in counts),
        _flood_row(survey, "leases, defaults", _lease_flood(counts[-1])),
        *(_flood_row(survey, "1 MiB bodies", _body_flood(100 * n)) for n in survey.scales),
    ]
    header = ("flood", "connections", "served", "refused", "renew p99", "release p99")
    return report.table((*header, "peak memory"), rows)
