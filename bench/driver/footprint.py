"""The targets that are not rates: the time of a whole command, and resident memory."""

import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import median

from . import holdfast, report
from .entries import PARKED_WAITERS, Site
from .lab import ENVIRONMENT, MIB, Lab, run
from .server import Server
from .targets import Outcome

MAX_COMMAND_SHARE = 0.5
MAX_IDLE_BYTES = 16 * MIB
MAX_BYTES_PER_WAITER = 32 * 1024
# Over ten million cycles, this is a leak of a tenth of a byte in each.
MAX_GROWTH_BYTES = MIB


def time_command_us(command: Sequence[str | Path], env: Mapping[str, str]) -> float:
    started = time.perf_counter()
    run(*command, env=ENVIRONMENT | dict(env))
    return (time.perf_counter() - started) * 1e6


def judge_command(server: Server, etcd: Server, runs: int) -> list[Outcome]:
    ours: list[str | Path] = [holdfast.PROGRAM, "run", "x", "--", "true"]
    theirs = ["etcdctl", "lock", "x", "true"]
    env = {"HOLDFAST_URL": server.url, "ETCDCTL_API": "3", "ETCDCTL_ENDPOINTS": etcd.url}
    pairs = [(time_command_us(ours, env), time_command_us(theirs, env)) for _ in range(runs)]
    ours_us, theirs_us = (median(times) for times in zip(*pairs))
    outcome = Outcome(
        "`holdfast run x -- true`, durable",
        report.duration(ours_us),
        "`etcdctl lock x true`",
        report.duration(theirs_us),
        f"{ours_us / theirs_us:.2f}×",
        f"≤ {MAX_COMMAND_SHARE}×",
        ours_us <= MAX_COMMAND_SHARE * theirs_us,
    )
    return [outcome]


def _judge_bytes(what: str, count: float, most: int) -> Outcome:
    return Outcome(what, report.size(count), "", "", "", f"≤ {report.size(most)}", count <= most)


def judge_memory(lab: Lab) -> list[Outcome]:
    server = Site(lab).memory
    idle = server.process.resident_bytes()
    waiters = holdfast.park_waiters(lab, server, PARKED_WAITERS)
    each = (server.process.resident_bytes() - idle) / PARKED_WAITERS
    waiters.stop()
    return [
        _judge_bytes("Resident memory, idle", idle, MAX_IDLE_BYTES),
        _judge_bytes(
            f"Resident memory per waiter, at {PARKED_WAITERS:,}", each, MAX_BYTES_PER_WAITER
        ),
    ]


def judge_growth(lab: Lab, cycles: int) -> list[Outcome]:
    """Every cycle takes a new name, so that anything kept per name would show."""
    site = Site(lab)

    def memory_after(count: int) -> tuple[int, int]:
        holdfast.new_locks().repeat([site.memory], count)
        return site.memory.process.resident_bytes(), int(site.redis.info("memory")["used_memory"])

    before = memory_after(100_000)
    report.progress(f"Running {cycles:,} cycles")
    after = memory_after(cycles)
    return [
        _judge_bytes(
            f"Growth of {whose} memory over {cycles:,} cycles", end - start, MAX_GROWTH_BYTES
        )
        for whose, start, end in zip(("resident", "Redis's"), before, after)
    ]
