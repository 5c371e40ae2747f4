"""A node's HTTP listener, as a client sees it."""

import json
import ssl
from collections.abc import Mapping
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPMessage, HTTPSConnection
from typing import Any, Self
from urllib.parse import urlsplit

from prometheus_client.parser import text_string_to_metric_families

from harness.node import Node
from harness.waiting import TIMEOUT_S, NotYetError

ANY_PORT = {"http.listener": "127.0.0.1:0"}


@dataclass(frozen=True)
class Reply:
    status: int
    headers: HTTPMessage
    text: str


class Web:
    _headers: Mapping[str, str] | None = None

    def __init__(self, node: Node, tls: ssl.SSLContext | None = None) -> None:
        self._tls = tls
        self.url = node.wait_for_log(r'url(?:=|":)"(https?://[^"]+)"')[1]

    def connect(self) -> HTTPConnection:
        if self._tls:
            return HTTPSConnection(urlsplit(self.url).netloc, timeout=TIMEOUT_S, context=self._tls)
        return HTTPConnection(urlsplit(self.url).netloc, timeout=TIMEOUT_S)

    def sending(self, headers: Mapping[str, str]) -> Self:
        """Gives them to every later request that has none of its own."""
        self._headers = headers
        return self

    def get(
        self, path: str, method: str = "GET", headers: Mapping[str, str] | None = None
    ) -> Reply:
        connection = self.connect()
        try:
            connection.request(method, path, headers=dict(headers or self._headers or {}))
            response = connection.getresponse()
            return Reply(response.status, response.headers, response.read().decode())
        finally:
            connection.close()

    def api(self, route: str) -> Any:
        reply = self.get(f"/api/v1/{route}")
        if reply.status != 200:
            raise NotYetError(f"{reply.status}: {reply.text}")
        return json.loads(reply.text)

    def metric(self, name: str, **labels: str) -> float | None:
        """The sum of the samples that have these labels, if there are any."""
        values = [
            sample.value
            for family in text_string_to_metric_families(self.get("/metrics").text)
            for sample in family.samples
            if sample.name == f"tidemark_{name}" and labels.items() <= sample.labels.items()
        ]
        return sum(values) if values else None
