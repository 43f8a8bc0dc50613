"""Who runs in `make bench`: each entry is one workload on one system."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, partial

from . import holdfast, peers
from .lab import BenchError, Lab, Process
from .load import Plan
from .redis import Redis, start_redis
from .server import Server

PARKED_WAITERS, HELD_LEASES, STORED_SESSIONS = 10_000, 100_000, 1_000_000
CROWDS = {
    "waiters": f"{PARKED_WAITERS:,} parked waiters",
    "leases": f"{HELD_LEASES:,} held leases",
    "sessions": f"{STORED_SESSIONS:,} sessions",
}
WORKLOADS = {
    "cycles": "Cycles, 64 connections",
    "durable": "Cycles, 64 connections, durable",
    "single": "Cycles, 1 connection",
    "hot": "Hot lock",
    "hot-durable": "Hot lock, durable",
    "split": "Hot lock, two instances",
    "semaphore": "Semaphore of 10",
    "session": "Session reads",
}


@dataclass(frozen=True)
class Entry:
    workload: str
    system: str
    # Each set-up is the servers that share the load. All set-ups run, and the best one counts.
    setups: Callable[[], Sequence[Sequence[Server]]]
    plan: Callable[[], Plan]
    strict_order: bool = True


class Site:
    """holdfast in memory and durable, each started on first use, and maybe crowded."""

    def __init__(self, lab: Lab, crowd: str = "") -> None:
        self.lab = lab
        self.crowd = crowd
        self._parked: list[Process] = []

    @cached_property
    def redis(self) -> Redis:
        return start_redis(self.lab)

    @cached_property
    def memory(self) -> Server:
        return self._crowded(holdfast.start_on(self.lab, self.redis))

    @cached_property
    def second(self) -> Server:
        return holdfast.start_on(self.lab, self.redis)

    @cached_property
    def durable(self) -> Server:
        return self._crowded(holdfast.start_durable(self.lab))

    def _crowded(self, server: Server) -> Server:
        if self.crowd == "waiters":
            self._parked.append(holdfast.park_waiters(self.lab, server, PARKED_WAITERS))
        elif self.crowd == "leases":
            holdfast.hold_leases(server, "locks/held-${cycle}", HELD_LEASES)
        elif self.crowd == "sessions":
            holdfast.create_sessions(server, STORED_SESSIONS)
        return server

    def _plan(self, make: Callable[[], Plan]) -> Plan:
        if any(process.child.poll() is not None for process in self._parked):
            raise BenchError("a parked waiter was answered")
        return make()

    def entries(self) -> dict[str, Entry]:
        system = f"holdfast beside {CROWDS[self.crowd]}" if self.crowd else "holdfast"
        table: dict[str, tuple[Callable[[], list[list[Server]]], Callable[[], Plan]]] = {
            "cycles": (lambda: [[self.memory]], holdfast.own_locks),
            "durable": (lambda: [[self.durable]], holdfast.own_locks),
            "single": (lambda: [[self.memory]], partial(holdfast.own_locks, 1)),
            "hot": (lambda: [[self.memory]], holdfast.hot_lock),
            "hot-durable": (lambda: [[self.durable]], holdfast.hot_lock),
            "split": (lambda: [[self.memory, self.second]], holdfast.hot_lock),
            "semaphore": (lambda: [[self.memory]], holdfast.semaphore),
            "session": (lambda: [[self.memory]], holdfast.session_reads),
        }
        return {
            f"{key} {self.crowd}".strip(): Entry(
                WORKLOADS[key],
                system,
                setups,
                partial(self._plan, plan),
                strict_order=key != "split",
            )
            for key, (setups, plan) in table.items()
        }


def _peer_entries(lab: Lab, site: Site, etcd: Callable[[], Server]) -> dict[str, Entry]:
    threads = [count for count in (1, 2, 4, 8) if count <= len(os.sched_getaffinity(0))]
    webdis = cache(lambda: [[peers.start_webdis(lab, site.redis, count)] for count in threads])
    consul = cache(lambda: [[peers.start_consul(lab)]])
    express = cache(lambda: [[peers.start_express(lab, site.redis)]])
    cycles, single, hot, session = (
        WORKLOADS[key] for key in ("cycles", "single", "hot", "session")
    )
    return {
        "cycles webdis": Entry(
            cycles, "Webdis", webdis, lambda: peers.webdis_locks(site.redis, 64)
        ),
        "cycles consul": Entry(cycles, "Consul", consul, peers.consul_locks),
        "cycles etcd": Entry(WORKLOADS["durable"], "etcd", lambda: [[etcd()]], peers.etcd_locks),
        "single webdis": Entry(single, "Webdis", webdis, lambda: peers.webdis_locks(site.redis, 1)),
        "hot etcd": Entry(
            hot, "etcd", lambda: [[etcd()]], lambda: peers.etcd_locks(True), strict_order=False
        ),
        "session webdis": Entry(
            session, "Webdis", webdis, lambda: peers.webdis_session_reads(".txt")
        ),
        "session webdis-json": Entry(
            session, "Webdis, JSON replies", webdis, lambda: peers.webdis_session_reads(".json")
        ),
        "session express": Entry(session, "express-session", express, peers.express_session_reads),
    }


def _semaphore_entry(site: Site, holders: int) -> Entry:
    """There is room for every client beside the standing holders, so that nobody waits."""
    resource, option = f"semaphores/with-{holders}", f"limit={holders + 64}"

    @cache
    def setups() -> list[list[Server]]:
        holdfast.hold_leases(site.memory, resource, holders, f"&{option}")
        return [[site.memory]]

    plan = Plan(holdfast.HELLO, holdfast.lease_cycle(resource, f"?{option}"), capacity=64)
    return Entry(f"Semaphore with {holders:,} holders", "holdfast", setups, lambda: plan)


def all_entries(lab: Lab, empty: Site, etcd: Callable[[], Server]) -> dict[str, Entry]:
    entries = empty.entries() | _peer_entries(lab, empty, etcd)
    for crowd in CROWDS:
        entries |= Site(lab, crowd).entries()
    # A site of their own, or these would swell the memory shown for the empty service.
    large = Site(lab)
    entries["queue"] = Entry(
        "Hot lock, 10,000 in the queue",
        "holdfast",
        lambda: [[large.memory]],
        lambda: holdfast.hot_lock(10_000),
    )
    return entries | {f"holders {n}": _semaphore_entry(large, n) for n in (10, 10_000)}
