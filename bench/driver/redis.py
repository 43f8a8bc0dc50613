"""Redis servers, and what they can tell about the load on them."""

import socket
from dataclasses import dataclass
from io import BufferedIOBase
from typing import Any

from .lab import BenchError, Lab, Process

SLOWLOG_FLOOR_US = 500


def _read_reply(stream: BufferedIOBase) -> Any:
    line = stream.readline().decode()
    kind, text = line[:1], line[1:].strip()
    if kind == "+":
        return text
    if kind == ":":
        return int(text)
    if kind == "*":
        return [_read_reply(stream) for _ in range(int(text))]
    if kind == "$":
        return None if text == "-1" else stream.read(int(text) + 2)[:-2].decode(errors="replace")
    raise BenchError(f"Redis answered {line.strip()!r}")


@dataclass(frozen=True)
class Redis:
    process: Process
    port: int

    @property
    def address(self) -> str:
        return f"127.0.0.1:{self.port}"

    @property
    def url(self) -> str:
        return f"redis://{self.address}"

    def command(self, *words: object) -> Any:
        parts = "".join(f"${len(str(word).encode())}\r\n{word}\r\n" for word in words)
        with socket.create_connection(("127.0.0.1", self.port), timeout=60) as link:
            link.sendall(f"*{len(words)}\r\n{parts}".encode())
            with link.makefile("rb") as stream:
                return _read_reply(stream)

    def info(self, section: str = "default") -> dict[str, str]:
        lines = self.command("INFO", section).splitlines()
        return dict(line.split(":", 1) for line in lines if ":" in line)

    def script_calls(self) -> int:
        stats = self.info("commandstats")
        lines = [stats.get(f"cmdstat_{name}", "calls=0") for name in ("eval", "evalsha")]
        return sum(int(line.split(",")[0].removeprefix("calls=")) for line in lines)

    def watch_scripts(self) -> None:
        """Starts the period that longest_script_ms() covers."""
        self.command("CONFIG", "SET", "slowlog-log-slower-than", SLOWLOG_FLOOR_US)
        self.command("CONFIG", "SET", "slowlog-max-len", 100_000)
        self.command("SLOWLOG", "RESET")

    def longest_script_ms(self) -> float:
        """By the clock, so it includes any time without a core. 0 if all were under the floor."""
        entries = self.command("SLOWLOG", "GET", 100_000)
        times_us = [entry[2] for entry in entries if entry[3][0].upper().startswith("EVAL")]
        return float(max(times_us, default=0)) / 1000


def start_redis(lab: Lab, *settings: str, sentinel: bool = False) -> Redis:
    """Without persistence. Each setting is a line of redis.conf."""
    port = lab.free_port()
    config = lab.new_folder("config") / "redis.conf"
    storage = [] if sentinel else ['save ""', "repl-diskless-sync-delay 0"]
    config.write_text("\n".join([f"port {port}", "bind 127.0.0.1", *storage, *settings, ""]))
    command = ["redis-server", config, *(["--sentinel"] if sentinel else [])]
    redis = Redis(lab.start("redis", command), port)
    redis.process.wait_until(lambda: redis.info("server"))
    return redis
