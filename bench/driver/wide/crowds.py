"""Many of one thing: watchdog streams, names to list, and leases that expire together."""

import socket
import time
from collections.abc import Iterator
from contextlib import ExitStack
from urllib.parse import quote

from .. import holdfast, report
from ..holdfast import HELLO, fresh_name
from ..lab import BenchError
from ..load import Plan, Step
from ..redis import Redis
from ..server import Server
from .common import Survey, longest_script

STREAM_TTL_SECONDS = 6
STREAMS_AT_A_TIME = 500


def _open_streams(server: Server, count: int, stack: ExitStack) -> Iterator[socket.socket]:
    for first in range(0, count, STREAMS_AT_A_TIME):
        numbers = range(first, min(count, first + STREAMS_AT_A_TIME))
        links = [stack.enter_context(server.connect()) for _ in numbers]
        for number, link in zip(numbers, links):
            path = f"/v1/locks/stream-{number}/leases?hold&ttl={STREAM_TTL_SECONDS}"
            link.sendall(f"POST {path} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())
        yield from links


def _count_renewals(link: socket.socket) -> int:
    lines = link.recv(65536)
    if b'"held"' not in lines or b'"renewed"' not in lines or b'"lost"' in lines:
        raise BenchError(f"a stream was not held and renewed: {lines[-300:]!r}")
    return lines.count(b'"renewed"')


def _stream_row(survey: Survey, count: int) -> list[str]:
    server, redis = survey.start()
    alone = holdfast.own_locks().measure([server], survey.seconds).cycles
    idle_bytes = server.process.resident_bytes()
    with ExitStack() as stack:
        links = list(_open_streams(server, count, stack))
        before = [process.cpu_seconds() for process in (server.process, redis.process)]
        time.sleep(STREAM_TTL_SECONDS)
        after = [process.cpu_seconds() for process in (server.process, redis.process)]
        each_bytes = (server.process.resident_bytes() - idle_bytes) / count
        # For a whole period of renewals, which come in a burst as the streams did.
        beside = holdfast.own_locks().measure([server], STREAM_TTL_SECONDS / 3).cycles
        renewals = sum(map(_count_renewals, links))
    return [
        f"{count:,}",
        f"{renewals:,}",
        *(f"{(end - start) / STREAM_TTL_SECONDS:.1%}" for start, end in zip(before, after)),
        report.size(each_bytes),
        f"{beside.rate / alone.rate:.2f}×",
        longest_script(redis),
    ]


def streams(survey: Survey) -> str:
    header = ("streams", "renewals", "holdfast CPU", "Redis CPU", "memory each", "cycles beside")
    rows = [_stream_row(survey, count) for count in survey.connection_counts(10_000)]
    return report.table((*header, "longest script"), rows)


def _add_unrelated_keys(redis: Redis, count: int) -> None:
    script = "for i = ARGV[1], ARGV[1] + 9999 do redis.call('SET', 'other:' .. i, 'x') end"
    for first in range(0, count, 10_000):
        redis.command("EVAL", script, 0, first)


def _walk(server: Server, query: str, expected: int) -> tuple[int, str]:
    """Follows a list to its end. Returns the number of pages, and the time taken."""
    started, names, pages, cursor = time.perf_counter(), [], 0, ""
    while cursor is not None:
        page = server.call("GET", f"/v1/locks?{query}" + (cursor and f"&cursor={quote(cursor)}"))
        names += [item["name"] for item in page["items"]]
        pages, cursor = pages + 1, page["cursor"]
    elapsed_us = (time.perf_counter() - started) * 1e6
    if len(names) != expected or len(set(names)) != expected:
        raise BenchError(f"?{query} listed {len(names):,} names instead of {expected:,}")
    return pages, report.duration(elapsed_us)


def _list_rows(survey: Survey, names: int) -> Iterator[list[str]]:
    server, redis = survey.start()
    _add_unrelated_keys(redis, names * 10)
    holdfast.hold_leases(server, "locks/name-${cycle}", names)
    redis.watch_scripts()
    for what, query, expected in (
        ("all, 1,000 a page", "count=1000", names),
        ("a prefix of 100 names", "prefix=name-000001", 100),
        ("a prefix of none", "prefix=absent", 0),
    ):
        pages, elapsed = _walk(server, query, expected)
        yield [f"{names:,}", f"{names * 10:,}", what, f"{pages:,}", elapsed, longest_script(redis)]


def lists(survey: Survey) -> str:
    rows = [row for scale in survey.scales for row in _list_rows(survey, 100_000 * scale)]
    return report.table(("locks", "other keys", "listing", "pages", "time", "longest script"), rows)


def _let_expire(server: Server, resource: str, count: int, options: str = "") -> None:
    """All are held together, and all have ended before anybody asks again."""
    ttl_seconds = 1 + count / 25_000
    acquire = Step(f"POST /v1/{resource}/leases?ttl={ttl_seconds}{options}", 201)
    Plan(HELLO, (acquire,)).repeat([server], count)
    time.sleep(ttl_seconds)


def _after_semaphore_expires(server: Server, count: int) -> str:
    resource = f"semaphores/{fresh_name()}"
    _let_expire(server, resource, count, f"&limit={count}")
    acquire = Step(f"POST /v1/{resource}/leases?limit={count}&permits={count}", 201)
    return report.duration(Plan(HELLO, (acquire,), 1).repeat([server], 1).cycles.p50_us)


def _after_locks_expire(server: Server, count: int) -> str:
    prefix = fresh_name()
    _let_expire(server, f"locks/{prefix}${{cycle}}", count)
    return _walk(server, f"prefix={prefix}", 0)[1]


def _after_awaited_locks_expire(server: Server, count: int) -> str:
    """Each client takes a lock and then queues behind itself."""
    ttl_seconds, leases = 2, f"POST /v1/locks/{fresh_name()}${{client}}/leases"
    take, await_it = Step(f"{leases}?ttl={ttl_seconds}", 201), Step(f"{leases}?wait=15", 201)
    sample = Plan(HELLO, (take, await_it), count).repeat([server], count)
    return report.duration((count / sample.cycles.rate - ttl_seconds) * 1e6)


def expiry(survey: Survey) -> str:
    counts = [10_000 * scale for scale in survey.scales]
    cases = (
        ("permits of one semaphore", "to acquire them all", _after_semaphore_expires, counts),
        ("locks", "to list none", _after_locks_expire, counts),
        (
            "locks with a waiter each",
            "beyond the ttl, to take and hand over all",
            _after_awaited_locks_expire,
            survey.connection_counts(10_000),
        ),
    )
    rows = []
    for what, measured, measure, sizes in cases:
        for count in sizes:
            server, redis = survey.start()
            rows.append(
                [f"{count:,}", what, measure(server, count), measured, longest_script(redis)]
            )
            server.process.stop()
    return report.table(("leases", "on", "time", "for", "longest script"), rows)
