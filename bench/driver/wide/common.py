"""What every part is given, and the limit that they all watch."""

from collections.abc import Sequence
from dataclasses import dataclass

from .. import holdfast
from ..lab import Lab, descriptor_limit
from ..redis import SLOWLOG_FLOOR_US, Redis, start_redis
from ..server import Server

# Just under the share of its connections that holdfast gives to waiters and streams.
WAITING_SHARE = 0.85
MAX_SCRIPT_MS = 10
# Either of these in a table fails the run.
OVER_THE_LIMIT, FAILED = " OVER", "FAILED"


@dataclass(frozen=True)
class Survey:
    lab: Lab
    seconds: float  # for each rate
    scales: Sequence[int]  # multiples of the usual size

    def start(self, *flags: object) -> tuple[Server, Redis]:
        redis = start_redis(self.lab)
        server = holdfast.start_on(self.lab, redis, *flags)
        redis.watch_scripts()
        return server, redis

    def connection_counts(self, usual: int, share: float = WAITING_SHARE) -> list[int]:
        """At each scale, as far as loopback ports and this share of the descriptors allow."""
        most = min(round(descriptor_limit() * share), 25_000)
        return sorted({min(usual * scale, most) for scale in self.scales})


def longest_script(redis: Redis, limited: bool = True) -> str:
    """A table's cell, for the time since the last one."""
    ms = redis.longest_script_ms()
    redis.watch_scripts()
    if ms == 0:
        return f"< {SLOWLOG_FLOOR_US / 1000:g} ms"
    return f"{ms:.1f} ms" + (OVER_THE_LIMIT if limited and ms > MAX_SCRIPT_MS else "")
