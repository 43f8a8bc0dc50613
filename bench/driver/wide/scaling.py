"""What an operation costs, and how that changes with more shards and instances."""

import math
import time
from collections import Counter
from collections.abc import Iterator, Sequence

from .. import holdfast, report
from ..lab import open_lab
from ..load import Plan
from ..redis import Redis
from ..server import Server
from .common import Survey
from .deployments import start_cluster

SIZING_RATES = (10_000, 100_000, 1_000_000)
SIZING_UTILISATION = 0.5
IDLE_SECONDS = 5  # the default --redis-ping-interval


def cpu(survey: Survey) -> str:
    server, redis = survey.start()
    processes = (server.process, redis.process)
    costs, sizing = [], []
    for name, plan in {
        "lock cycle": holdfast.own_locks(),
        "hand-off of a hot lock": holdfast.hot_lock(),
        "cycle on a semaphore of 10": holdfast.semaphore(),
        "session read": holdfast.session_reads(),
    }.items():
        before = [process.cpu_seconds() for process in processes]
        # Long enough for the kernel's 10 ms ticks not to matter.
        count = plan.measure([server], survey.seconds * 4).finished
        each = [
            (process.cpu_seconds() - start) / count for process, start in zip(processes, before)
        ]
        costs.append([name, *(f"{seconds * 1e6:.1f} µs" for seconds in each)])
        if not plan.capacity:  # one name cannot be spread over shards
            sizing += [
                [name, report.rate(rate)]
                + [str(math.ceil(rate * seconds / SIZING_UTILISATION)) for seconds in each]
                for rate in SIZING_RATES
            ]
    return "\n\n".join(
        [
            report.table(("CPU time per", "in holdfast", "in Redis"), costs),
            "Calculated from those times, not measured, for processes that each have a core and"
            f" are {SIZING_UTILISATION:.0%} busy:",
            report.table(("operation", "rate", "instances", "Cluster shards"), sizing),
        ]
    )


def _traffic(nodes: Sequence[Redis]) -> Counter[str]:
    total: Counter[str] = Counter()
    for node in nodes:
        stats = node.info("stats")
        total["bytes"] += int(stats["total_net_input_bytes"]) + int(stats["total_net_output_bytes"])
        for line in node.command("CLUSTER", "INFO").splitlines():
            name, _, value = line.partition(":")
            if name.startswith("cluster_stats_messages_publish") and name.endswith("_sent"):
                total["broadcasts"] += int(value)
    return total


def _shard_spread(nodes: Sequence[Redis], servers: Sequence[Server], plan: Plan) -> str:
    """The busiest shard's script calls, over the mean."""
    before = [node.script_calls() for node in nodes]
    plan.repeat(servers, 10_000)
    calls = [node.script_calls() - start for node, start in zip(nodes, before)]
    return f"{max(calls) * len(calls) / sum(calls):.2f}×"


def _per_cycle(nodes: Sequence[Redis], servers: Sequence[Server], plan: Plan) -> dict[str, float]:
    cycles, before = 3000, _traffic(nodes)
    plan.repeat(servers, cycles)
    after = _traffic(nodes)
    return {name: (after[name] - before[name]) / cycles for name in ("bytes", "broadcasts")}


def _idle_bytes_per_second(nodes: Sequence[Redis]) -> float:
    """Asking for the counters is traffic too, which two readings in a row reveal."""
    first, second = _traffic(nodes)["bytes"], _traffic(nodes)["bytes"]
    time.sleep(IDLE_SECONDS)
    return (_traffic(nodes)["bytes"] - second - (second - first)) / IDLE_SECONDS


def _cluster_rows(shards: int) -> Iterator[list[str]]:
    with open_lab() as lab:
        nodes, servers = start_cluster(lab, shards), list[Server]()
        for instances in (2, 6):
            servers += [holdfast.start_on(lab, nodes[0]) for _ in range(instances - len(servers))]
            spreads = [
                _shard_spread(nodes, servers, plan)
                for plan in (holdfast.new_locks(), holdfast.session_reads(connections=1000))
            ]
            cycle = _per_cycle(nodes, servers, holdfast.own_locks())
            hand_off = _per_cycle(nodes, servers, holdfast.hot_lock())
            yield [
                str(shards),
                str(instances),
                *spreads,
                report.size(cycle["bytes"]),
                report.size(hand_off["bytes"]),
                f"{hand_off['broadcasts']:.2f}",
                f"{report.size(_idle_bytes_per_second(nodes))}/s",
            ]


def cluster(_survey: Survey) -> str:
    header = ("shards", "instances", "busiest, locks", "busiest, sessions", "a cycle", "a hand-off")
    rows = [row for shards in (3, 9) for row in _cluster_rows(shards)]
    return report.table((*header, "bus messages a hand-off", "idle"), rows)
