"""Inputs of every size that the limits allow."""

from collections.abc import Iterator
from dataclasses import replace

from .. import holdfast, report
from ..holdfast import HELLO, bearer, compact, fresh_name, lease_cycle, session_data
from ..lab import MIB
from ..load import Plan, Sample, Step
from .common import Survey, longest_script

MANY_SESSIONS = 100_000


def _long_name(unit: str, count: int, options: str = "") -> Plan:
    return Plan(HELLO, lease_cycle(f"locks/{unit * count}{fresh_name()}${{client}}", options))


def _with_token(size: int) -> Plan:
    plan, headers = holdfast.own_locks(), bearer(size=size)
    return replace(plan, cycle=[replace(step, headers=headers) for step in plan.cycle])


def _many_sessions() -> tuple[Plan, Plan]:
    """Creating and reading far more 1 KB sessions than --session-cache holds."""
    data, headers = session_data(1024), bearer("${cycle}")
    create = Step("POST /v1/session", 201, headers=headers, body=compact({"data": data}))
    read = Step("GET /v1/session", name="read", headers=headers, contains=data["a00000"])
    return Plan(HELLO, (create,)), Plan(HELLO, (read,))


def inputs(survey: Survey) -> str:
    server, redis = survey.start()
    secure = holdfast.start_holdfast(survey.lab, *holdfast.redis_flags(redis.url), tls=True)
    local = holdfast.start_holdfast(survey.lab, *holdfast.redis_flags(redis.url), unix=True)
    cases = {
        "Cycles, 17-byte names": (server, holdfast.own_locks()),
        "256-byte names": (server, _long_name("n", 240)),
        "256-byte names, percent-encoded": (server, _long_name("%E2%82%AC", 80)),
        "256-byte names and labels": (server, _long_name("n", 240, "?label=" + "l" * 256)),
        "4 KB tokens": (server, _with_token(4000)),
        "15 KB tokens": (server, _with_token(15_000)),
        "640 connections": (server, holdfast.own_locks(640)),
        "6,400 connections": (server, holdfast.own_locks(6400)),
        "A connection per request": (server, replace(holdfast.own_locks(), reconnect=True)),
        "The same, Unix socket": (local, replace(holdfast.own_locks(), reconnect=True)),
        "The same, HTTPS": (secure, replace(holdfast.own_locks(), reconnect=True)),
        "Session reads, 32-byte tokens": (server, holdfast.session_reads()),
        "Session reads, with a `max_age`": (server, holdfast.session_reads(max_age=3600)),
        "Session reads, 4 KB tokens": (server, holdfast.session_reads(token_size=4000)),
        "Session reads, 15 KB tokens": (server, holdfast.session_reads(token_size=15_000)),
    }

    def row(name: str, sample: Sample) -> list[str]:
        timing = sample.cycles
        latencies = map(report.duration, (timing.p50_us, timing.p99_us))
        return [name, report.rate(timing.rate), *latencies, longest_script(redis)]

    rows = [row(name, plan.measure([to], survey.seconds)) for name, (to, plan) in cases.items()]
    create, read = _many_sessions()
    create.repeat([server], MANY_SESSIONS)
    for name in (f"{MANY_SESSIONS:,} sessions, each read once", "The same, each read again"):
        rows.append(row(name, read.repeat([server], MANY_SESSIONS)))
    return report.table(("input", "rate", "p50", "p99", "longest script"), rows)


def _session_plans(size: int, attributes: int) -> Iterator[Plan]:
    """Reading it whole, replacing it, merging all of it, and writing one attribute."""
    data, headers = session_data(size, attributes), bearer()
    body = compact({"data": data})
    create = Step("POST /v1/session", 201, headers=headers, body=body)
    read = Step("GET /v1/session", name="read", headers=headers, contains=data["a00000"][:64])
    replace_all = Step("PUT /v1/session", name="replace", headers=headers, body=body)
    merge_all = Step("PATCH /v1/session", name="merge", headers=headers, body=body)
    write_one = Step("PUT /v1/session/data/a00001", 204, "write one", headers, "7")
    read_after = replace(read, name="read after a write")
    yield Plan((create,), (read,), connections=1)
    yield Plan(HELLO, (replace_all,), connections=1)
    yield Plan(HELLO, (merge_all,), connections=1)
    yield Plan(HELLO, (write_one,), connections=1)
    yield Plan(HELLO, (write_one, read_after), connections=1)


def sessions(survey: Survey) -> str:
    largest = MIB - 100
    shapes = [(100, 2), (1000, 10), (10_000, 10), (100_000, 10), (largest, 10)]
    shapes += [(2000, 100), (20_000, 1000), (200_000, 10_000), (largest, 10_000)]
    shapes += [(largest * scale, 10) for scale in survey.scales if scale > 1]
    server, redis = survey.start("--max-body", MIB * max(survey.scales))
    rows = []
    for size, attributes in shapes:
        row = [report.size(size), f"{attributes:,}"]
        for plan in _session_plans(size, attributes):
            cycles = max(3, int(survey.seconds * min(1000, 2e7 / (size + attributes * 100))))
            timing = plan.repeat([server], cycles).steps[plan.cycle[-1].name]
            row.append(report.duration(timing.p50_us))
        rows.append([*row, longest_script(redis, limited=size < largest)])
    header = ("size", "attributes", "read", "replace", "merge", "write one", "read after it")
    return report.table((*header, "longest script"), rows)
