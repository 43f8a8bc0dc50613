"""Processes on loopback in a scratch folder, all stopped when the benchmark ends."""

import os
import random
import resource
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("HOLDFAST_BUILD", ROOT / "build"))
MIB = 1 << 20
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)

# Settings and proxies in the caller's environment must not change what is measured.
ENVIRONMENT = {name: os.environ[name] for name in ("PATH", "HOME") if name in os.environ}


class BenchError(Exception):
    """A server did not start, or a reply was wrong. The figure that it concerns is void."""


def wait_until(condition: Callable[[], object], what: str, seconds: float = 30) -> None:
    """A condition that cannot connect counts as not yet true."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(OSError):
            if condition():
                return
        time.sleep(0.02)
    raise BenchError(f"waited {seconds:g} s for {what}")


def run(*command: str | Path, env: Mapping[str, str] | None = None) -> str:
    """Returns what the command printed, and fails if it did."""
    try:
        done = subprocess.run(command, capture_output=True, text=True, env=env, check=False)
    except FileNotFoundError as error:
        raise BenchError(f"{command[0]} is not installed") from error
    if done.returncode != 0:
        raise BenchError(f"{command[0]} exited with {done.returncode}: {done.stderr.strip()}")
    return done.stdout


def descriptor_limit() -> int:
    return resource.getrlimit(resource.RLIMIT_NOFILE)[1]


@dataclass(frozen=True)
class Process:
    child: subprocess.Popen[bytes]
    log: Path

    def resident_bytes(self, field: str = "VmRSS") -> int:
        status = Path(f"/proc/{self.child.pid}/status").read_text()
        if field not in status:
            raise self.failure()
        return int(status.split(f"{field}:")[1].split()[0]) * 1024

    def cpu_seconds(self) -> float:
        fields = Path(f"/proc/{self.child.pid}/stat").read_text().rsplit(")", 1)[1].split()
        user_ticks, system_ticks = fields[11:13]
        return (int(user_ticks) + int(system_ticks)) / os.sysconf("SC_CLK_TCK")

    def failure(self) -> BenchError:
        return BenchError(f"{self.log.stem} has stopped: {self.log.read_text()[-1000:].strip()}")

    def wait_until(self, condition: Callable[[], object], seconds: float = 30) -> None:
        def alive_and_true() -> object:
            if self.child.poll() is not None:
                raise self.failure()
            return condition()

        wait_until(alive_and_true, f"{self.log.stem} to be ready", seconds)

    def stop(self) -> None:
        """Nothing here is worth saving, so it is killed, along with any children."""
        if self.child.returncode is None:
            os.killpg(self.child.pid, signal.SIGKILL)
            self.child.wait()


class Lab:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._processes: list[Process] = []
        # Below the range from which the kernel picks ports for outgoing connections.
        self._ports = random.sample(range(20_000, 32_000), 1000)

    def free_port(self) -> int:
        while True:
            port = self._ports.pop()
            with socket.socket() as probe, suppress(OSError):
                probe.bind(("127.0.0.1", port))
                return port

    def new_folder(self, name: str) -> Path:
        return Path(tempfile.mkdtemp(prefix=f"{name}-", dir=self.folder))

    def start(self, name: str, command: Sequence[object], **env: str) -> Process:
        if not shutil.which(str(command[0])):
            raise BenchError(f"{command[0]} is not installed")
        log = self.new_folder(name) / f"{name}.log"
        with log.open("wb") as output:
            child = subprocess.Popen(
                [str(word) for word in command],
                cwd=log.parent,
                env=ENVIRONMENT | env,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        self._processes.append(Process(child, log))
        return self._processes[-1]

    @cached_property
    def certificate(self) -> tuple[Path, Path]:
        """A self-signed certificate for 127.0.0.1, and its key."""
        certificate, key = self.folder / "cert.pem", self.folder / "key.pem"
        options = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1"
        subject = "-subj /CN=localhost -addext subjectAltName=IP:127.0.0.1,DNS:localhost"
        run("openssl", *options.split(), *subject.split(), "-out", certificate, "-keyout", key)
        return certificate, key

    def close(self) -> None:
        for process in reversed(self._processes):
            process.stop()


def _stop(received: int, _frame: object) -> None:
    """A second signal would cut the clean-up short, and leave servers running."""
    for number in STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)
    sys.exit(128 + received)


@contextmanager
def open_lab() -> Iterator[Lab]:
    resource.setrlimit(resource.RLIMIT_NOFILE, (descriptor_limit(), descriptor_limit()))
    for number in STOP_SIGNALS:
        signal.signal(number, _stop)
    # /tmp is often in memory, where the durable stores would not really sync.
    parent = os.environ.get("TMPDIR", "/var/tmp")
    with tempfile.TemporaryDirectory(prefix="holdfast-bench-", dir=parent) as folder:
        lab = Lab(Path(folder))
        try:
            yield lab
        finally:
            lab.close()
