"""holdfast on each kind of Redis, and behind each kind of listener."""

from collections.abc import Callable

from ..holdfast import redis_flags, start_durable, start_holdfast, start_on
from ..lab import Lab, run
from ..redis import Redis, start_redis
from ..server import Server


def start_cluster(lab: Lab, shards: int) -> list[Redis]:
    nodes = [
        start_redis(lab, "cluster-enabled yes", f"cluster-port {lab.free_port()}")
        for _ in range(shards)
    ]
    run("redis-cli", "--cluster", "create", *(node.address for node in nodes), "--cluster-yes")

    def is_formed() -> bool:
        return all("cluster_state:ok" in node.command("CLUSTER", "INFO") for node in nodes)

    nodes[0].process.wait_until(is_formed)
    return nodes


def _start_replicated(lab: Lab) -> list[Redis]:
    primary = start_redis(lab)
    replicas = [start_redis(lab, f"replicaof 127.0.0.1 {primary.port}") for _ in range(2)]

    def is_in_step() -> bool:
        """A new replica is sent nothing until its first acknowledgement, up to 1 s later."""
        primary.command("SET", "probe", 1)
        return all(replica.command("GET", "probe") for replica in replicas) and all(
            ",offset=0," not in primary.info("replication")[f"slave{i}"] for i in range(2)
        )

    primary.process.wait_until(is_in_step)
    return [primary, *replicas]


def _addresses(nodes: list[Redis]) -> str:
    return ",".join(node.address for node in nodes)


def _on_replicas(lab: Lab) -> Server:
    return start_holdfast(lab, *redis_flags(f"redis://{_addresses(_start_replicated(lab))}"))


def _on_sentinel(lab: Lab) -> Server:
    monitor = f"sentinel monitor main 127.0.0.1 {_start_replicated(lab)[0].port} 2"
    sentinels = [start_redis(lab, monitor, sentinel=True) for _ in range(3)]
    return start_holdfast(lab, *redis_flags(f"redis+sentinel://{_addresses(sentinels)}/main"))


def _on_redlock(lab: Lab) -> Server:
    flags = [word for _ in range(3) for word in ("--redlock", start_redis(lab).url)]
    return start_on(lab, start_redis(lab), *flags)


def _on_redis_with_tls(lab: Lab) -> Server:
    port, (certificate, key) = lab.free_port(), lab.certificate
    files = (f"tls-cert-file {certificate}", f"tls-key-file {key}")
    start_redis(lab, f"tls-port {port}", "tls-auth-clients no", *files)
    return start_holdfast(
        lab, *redis_flags(f"rediss://127.0.0.1:{port}"), "--redis-ca", certificate
    )


DEPLOYMENTS: dict[str, Callable[[Lab], Server]] = {
    "single": lambda lab: start_on(lab, start_redis(lab)),
    "private": start_durable,
    "replicas": _on_replicas,
    "Sentinel": _on_sentinel,
    "Cluster": lambda lab: start_on(lab, start_cluster(lab, 3)[0]),
    "RedLock": _on_redlock,
    "Redis TLS": _on_redis_with_tls,
    "HTTPS": lambda lab: start_holdfast(lab, *redis_flags(start_redis(lab).url), tls=True),
    "socket": lambda lab: start_holdfast(lab, *redis_flags(start_redis(lab).url), unix=True),
}
