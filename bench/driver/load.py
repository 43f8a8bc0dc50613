"""Plans for the load generator in bench/load, and what it measures."""

import json
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from .lab import BUILD, BenchError, Lab, Process
from .server import Server

GENERATOR = BUILD / "bench" / "holdfast-load"
MAX_SECONDS = 1800
# Requests to two instances, or to a server with many threads, can pass each other on the way in.
MAX_OVERTAKEN_SHARE = 0.05
# Otherwise only the kernel holds one up: after the machine has stalled, a packet can be 10 ms late.
MAX_HELD_UP = 2
PATIENCE_SECONDS = 20


@dataclass(frozen=True)
class Step:
    """One request, and what its reply must be.

    In the request, ${client} is the client's number, ${group} that number modulo the plan's
    groups, and ${cycle} counts cycles across all clients. ${lease}, ${fence} and ${session} are
    kept from earlier replies.
    """

    line: str  # the method and the path
    status: int = 200
    name: str = ""
    headers: Mapping[str, str] = field(default_factory=dict)
    body: str | None = None
    contains: str = ""
    keep: Mapping[str, str] = field(default_factory=dict)  # variable: the text before its value
    grants: bool = False  # checked for capacity, order and, if one is kept, a rising fence
    releases: bool = False
    streams: bool = False  # hang up after the first chunk
    may_refuse: bool = False  # count a 503 `overloaded` apart, and start the cycle again

    def describe(self) -> dict[str, object]:
        headers = "".join(f"{name}: {value}\r\n" for name, value in self.headers.items())
        flags = ("grants", "releases", "streams", "may_refuse")
        return {
            "name": self.name or self.line[:80],
            "head": f"{self.line} HTTP/1.1\r\nHost: localhost\r\n{headers}",
            "body": self.body,
            "status": self.status,
            "contains": self.contains,
            "keep": self.keep,
        } | {flag: getattr(self, flag) for flag in flags}


@dataclass(frozen=True)
class Timing:
    rate: float  # a second
    p50_us: float
    p99_us: float


@dataclass(frozen=True)
class Sample:
    cycles: Timing
    steps: Mapping[str, Timing]
    finished: int  # cycles, the warm-up's included
    refused_rate: float
    overtaken_share: float  # of the grants: those that went past an earlier request
    passed: int  # the requests that they went past

    def check_order(self, strict: bool) -> None:
        if self.overtaken_share > MAX_OVERTAKEN_SHARE or (strict and self.passed > MAX_HELD_UP):
            share = f"{self.overtaken_share:.3%} of the grants"
            raise BenchError(f"{share} were out of order, past {self.passed} requests")

    @staticmethod
    def parse(report: Mapping[str, Any]) -> "Sample":
        seconds, counted = report["measured_us"] / 1e6, report["cycles"]["count"]
        if counted == 0:
            raise BenchError("no cycle was finished in the time measured")

        def timing(entry: Mapping[str, Any]) -> Timing:
            return Timing(entry["count"] / seconds, entry["p50_us"], entry["p99_us"])

        return Sample(
            timing(report["cycles"]),
            {step["name"]: timing(step) for step in report["steps"]},
            report["finished"],
            report["refused"] / seconds,
            report["overtakes"] / (report["overtakes"] + counted),
            report["passed"],
        )


@dataclass(frozen=True)
class Plan:
    """Each client does `setup` once, then repeats `cycle`. Clients take the servers in turn."""

    setup: Sequence[Step]
    cycle: Sequence[Step]
    connections: int = 64
    capacity: int = 0  # of the one name that all clients share; 0 when each has its own
    groups: int = 1
    reconnect: bool = False  # a new connection for every request

    def describe(self, servers: Sequence[Server], seconds: float, **limits: int) -> str:
        return json.dumps(
            {
                "addresses": [str(server.address) for server in servers],
                "ca_file": servers[0].ca_file and str(servers[0].ca_file),
                "connections": self.connections,
                "groups": self.groups,
                "capacity": self.capacity,
                "reconnect": self.reconnect,
                "warmup_ms": 0,
                "duration_ms": round(seconds * 1000),
                "patience_ms": PATIENCE_SECONDS * 1000,
                "max_cycles": -1,
                "setup": [step.describe() for step in self.setup],
                "cycle": [step.describe() for step in self.cycle],
            }
            | limits
        )

    def measure(self, servers: Sequence[Server], seconds: float) -> Sample:
        """Warms up for half of `seconds`, plus time for every client's first request.

        The kernel takes some tenths of a second to settle a new generator on a core.
        """
        warmup_ms = round(seconds * 500 + self.connections / 20)
        return _generate(self.describe(servers, seconds, warmup_ms=warmup_ms))

    def repeat(self, servers: Sequence[Server], cycles: int) -> Sample:
        sample = _generate(self.describe(servers, MAX_SECONDS, max_cycles=cycles))
        if sample.finished != cycles:
            raise BenchError(f"only {sample.finished:,} of {cycles:,} cycles were finished")
        return sample


def _generate(description: str) -> Sample:
    done = subprocess.run(
        [GENERATOR], input=description, capture_output=True, errors="replace", check=False
    )
    if done.returncode != 0:
        raise BenchError(" ".join(done.stderr.split()) or f"exit status {done.returncode}")
    return Sample.parse(json.loads(done.stdout))


def start_in_background(lab: Lab, plan: Plan, servers: Sequence[Server]) -> Process:
    """For clients that only wait. They give up by themselves after MAX_SECONDS."""
    path = lab.new_folder("plan") / "plan.json"
    path.write_text(plan.describe(servers, MAX_SECONDS, patience_ms=MAX_SECONDS * 1000))
    return lab.start("load", ["sh", "-c", 'exec "$0" <"$1"', GENERATOR, path])
