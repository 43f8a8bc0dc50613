"""An HTTP server under test, and single calls to it for setting up and checking."""

import http.client
import json
import socket
import ssl
from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .lab import BenchError, Process


@dataclass(frozen=True)
class Server:
    process: Process
    address: int | Path  # a port of 127.0.0.1, or a Unix socket
    ca_file: Path | None = None

    @property
    def url(self) -> str:
        if isinstance(self.address, Path):
            return f"unix:{self.address}"
        return f"{'https' if self.ca_file else 'http'}://127.0.0.1:{self.address}"

    def connect(self) -> socket.socket:
        if isinstance(self.address, Path):
            link = socket.socket(socket.AF_UNIX)
            link.settimeout(30)
            link.connect(str(self.address))
            return link
        link = socket.create_connection(("127.0.0.1", self.address), timeout=30)
        if self.ca_file:
            context = ssl.create_default_context(cafile=self.ca_file)
            return context.wrap_socket(link, server_hostname="127.0.0.1")
        return link

    def request(
        self, method: str, path: str, body: str = "", headers: Mapping[str, str] | None = None
    ) -> tuple[int, bytes]:
        with closing(http.client.HTTPConnection("localhost")) as connection:
            connection.sock = self.connect()
            connection.request(method, path, body or None, headers or {})
            reply = connection.getresponse()
            return reply.status, reply.read()

    def call(self, method: str, path: str, body: str = "") -> Any:
        """Returns the JSON of a successful reply."""
        status, text = self.request(method, path, body)
        if status >= 300:
            raise BenchError(f"{method} {path} gave {status}: {text[:300]!r}")
        return json.loads(text) if text else None

    def once_it_answers(self, path: str, text: bytes = b"") -> "Server":
        def answers() -> bool:
            status, body = self.request("GET", path)
            return status == 200 and text in body

        self.process.wait_until(answers)
        return self
