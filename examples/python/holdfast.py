"""Hold a holdfast lock for the length of a `with` block, using only the standard library."""

import json
import os
import secrets
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from functools import wraps
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from typing import Any, Concatenate, ParamSpec, TypeVar
from urllib.parse import quote, urlencode, urlsplit

URL = urlsplit(os.environ.get("HOLDFAST_URL", "http://localhost:7200"))
HEADERS = {"X-Api-Key": key} if (key := os.environ.get("HOLDFAST_API_KEY")) else {}
REPLY_TIMEOUT = 10.0

P = ParamSpec("P")
R = TypeVar("R")


class Refused(Exception):
    """holdfast said no. `code` is the problem's code: "locked" when the wait ran out."""

    def __init__(self, problem: dict[str, Any]) -> None:
        super().__init__(problem["detail"])
        self.code: str = problem["code"]


class LockLost(Exception):
    """The lease ended before the block did, so another holder may have overlapped it."""


def _call(method: str, path: str, timeout: Callable[[], float]) -> Iterator[dict[str, Any]]:
    """Yields each JSON line of the reply, giving up on a silence of `timeout()` seconds."""
    connect = HTTPSConnection if URL.scheme == "https" else HTTPConnection
    with closing(connect(URL.netloc, timeout=timeout())) as connection:
        connection.request(method, URL.path.rstrip("/") + path, headers=HEADERS)
        socket, reply = connection.sock, connection.getresponse()
        if reply.status >= 400:
            raise Refused(json.load(reply))
        for line in reply:
            yield json.loads(line)
            socket.settimeout(timeout())


class Lease:
    """A held lock. Give `fence` to the guarded resource, and stop work when `lost` is set."""

    def __init__(self, name: str, wait: float, ttl: float, label: str) -> None:
        self.lost = threading.Event()
        self._releasing = threading.Event()
        self._path = f"/v1/locks/{quote(name, safe='')}/leases/{secrets.token_hex(16)}"
        self._margin = ttl / 6  # time to stop work before the next holder can start
        self._deadline = time.monotonic() + wait + REPLY_TIMEOUT
        query = urlencode({"hold": 1, "wait": wait, "ttl": ttl, "label": label})
        stream = _call("PUT", f"{self._path}?{query}", self._time_left)
        grant = next(stream)
        self.fence: int = grant["fence"]
        self._extend(grant["expires_in"])
        threading.Thread(target=self._watch, args=(stream,), daemon=True).start()

    def _extend(self, expires_in: float) -> None:
        self._deadline = time.monotonic() + expires_in - self._margin

    def _time_left(self) -> float:
        return max(self._deadline - time.monotonic(), 0.001)

    def _follow(self, stream: Iterator[dict[str, Any]]) -> bool:
        """Reads a watchdog stream to its end, and tells if the lease may still stand."""
        try:
            for line in stream:
                if line["event"] in ("lost", "released") or self._releasing.is_set():
                    return False
                if "expires_in" in line:
                    self._extend(line["expires_in"])
        except Refused as refusal:
            return refusal.code != "not_held"
        except (OSError, HTTPException, ValueError):
            pass  # The lease outlives its connection, and any instance can take it over.
        return True

    def _watch(self, stream: Iterator[dict[str, Any]]) -> None:
        while self._follow(stream) and time.monotonic() < self._deadline:
            if self._releasing.wait(min(0.1, self._time_left())):
                break
            stream = _call("POST", f"{self._path}/renew?hold", self._time_left)
        if not self._releasing.is_set():
            self.lost.set()

    def release(self) -> None:
        """Frees the lock. If holdfast cannot be reached, the lease runs out by itself."""
        self._releasing.set()
        with suppress(OSError, HTTPException, ValueError):
            try:
                list(_call("DELETE", self._path, lambda: REPLY_TIMEOUT))
            except Refused as refusal:
                if refusal.code == "not_held":
                    self.lost.set()


@contextmanager
def lock(name: str, wait: float = 60, ttl: float = 30, label: str = "") -> Iterator[Lease]:
    """Waits up to `wait` seconds for the lock. Raises LockLost on leaving, if it was lost."""
    lease = Lease(name, wait, ttl, label or f"{os.uname().nodename}:{os.getpid()}")
    try:
        yield lease
    finally:
        lease.release()
    if lease.lost.is_set():
        raise LockLost(name)


def locked(
    name: Callable[P, str],
) -> Callable[[Callable[Concatenate[Lease, P], R]], Callable[P, R]]:
    """Runs a function under the lock that `name` makes of its arguments, passing it the lease."""

    def decorate(function: Callable[Concatenate[Lease, P], R]) -> Callable[P, R]:
        @wraps(function)
        def guarded(*args: P.args, **kwargs: P.kwargs) -> R:
            with lock(name(*args, **kwargs)) as lease:
                return function(lease, *args, **kwargs)

        return guarded

    return decorate
