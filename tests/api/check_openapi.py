"""Usage: check_openapi.py DOCUMENT PORT

Serves two checks against an OpenAPI document. Each takes JSON lines, and answers with one line of
text for each disagreement.

POST /replies  {"method", "path", "status", "headers", "body"}: what a request was answered with
POST /routes   {"method", "path", "operation", "options"}: the route table, with each option count

It is stricter than the document: a member, query option or header that the document does not
mention is a disagreement too.
"""

import json
import re
import sys
from collections.abc import Iterable, Iterator
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import Any
from urllib.parse import parse_qsl

import jsonschema
import yaml

Json = Any

METHODS = ("get", "put", "post", "patch", "delete")
# These belong to HTTP or to every reply, not to one operation.
GENERAL_HEADERS = {
    "cache-control",
    "connection",
    "content-length",
    "content-type",
    "date",
    "transfer-encoding",
    "x-accel-buffering",
    "x-content-type-options",
}
RETRY_CODES = {"locked", "no_permits", "queue_full", "unavailable", "overloaded", "outcome_unknown"}
LAST_EVENTS = {"released", "lost", "detached"}


def expand(node: Json, document: Json) -> Json:
    """Replaces each $ref with its target, and closes each object schema."""
    if isinstance(node, list):
        return [expand(item, document) for item in node]
    if not isinstance(node, dict):
        return node
    own = {key: expand(value, document) for key, value in node.items() if key != "$ref"}
    if "$ref" in node:
        target = document
        for step in node["$ref"].split("/")[1:]:
            target = target[step]
        target = expand(target, document)
        return {"allOf": [target, own]} if own else target
    if own.get("type") == "object" and "properties" in own:
        own.setdefault("additionalProperties", False)
    return own


def schema_faults(where: str, value: Json, schema: Json) -> Iterator[str]:
    for error in jsonschema.Draft202012Validator(schema).iter_errors(value):
        yield f"{where} at {error.json_path}: {error.message[:300]}"


def parse_headers(text: str) -> dict[str, str]:
    # The last block is the reply's own; a 100 Continue may precede it.
    lines = text.strip().split("\r\n\r\n")[-1].split("\r\n")[1:]
    return {name.lower(): value.strip() for name, _, value in (x.partition(":") for x in lines)}


def header_faults(headers: dict[str, str], response: Json) -> Iterator[str]:
    documented = {name.lower(): header for name, header in response.get("headers", {}).items()}
    for name in sorted(headers.keys() - documented.keys() - GENERAL_HEADERS):
        yield f"the header {name} is not documented"
    for name, header in documented.items():
        if name in headers:
            text = headers[name]
            is_integer = header["schema"]["type"] == "integer" and text.isdigit()
            yield from schema_faults(name, int(text) if is_integer else text, header["schema"])
        elif header.get("required"):
            yield f"the header {name} is missing"


def problem_faults(problem: Json, status: int, headers: dict[str, str]) -> Iterator[str]:
    """The rules that the document can only state in words."""
    if problem.get("status") != status:
        yield "the problem's status is not the reply's"
    for name, needed in (
        ("retry-after", problem.get("code") in RETRY_CODES),
        ("www-authenticate", status == 401),
        ("allow", status == 405),
    ):
        if needed and name not in headers:
            yield f"the header {name} is missing"


def stream_faults(body: str, schema: Json) -> Iterator[str]:
    # What follows the last newline is a line that was cut short by hanging up.
    events = [json.loads(line) for line in body.split("\n")[:-1]]
    for number, event in enumerate(events, 1):
        yield from schema_faults(f"line {number}", event, schema)
        if (event.get("event") == "held") != (number == 1):
            yield f"line {number}: held comes first, and only there"
        if event.get("event") in LAST_EVENTS and number < len(events):
            yield f"line {number}: the stream goes on after its last event"


def body_faults(reply: Json, headers: dict[str, str], response: Json) -> Iterator[str]:
    body = reply["body"]
    if "content" not in response:
        if body:
            yield "it has a body, and none is documented"
        return
    media_type = headers.get("content-type", "").partition(";")[0]
    if media_type not in response["content"]:
        yield f"the content type '{media_type}' is not documented"
        return
    schema = response["content"][media_type]["schema"]
    if reply["method"] == "HEAD":
        return
    if media_type == "application/x-ndjson":
        yield from stream_faults(body, schema)
        return
    value = json.loads(body) if media_type.endswith("json") else body
    yield from schema_faults("the body", value, schema)
    if media_type == "application/problem+json":
        yield from problem_faults(value, reply["status"], headers)


def query_options(operation: Json) -> set[str]:
    return {each["name"] for each in operation.get("parameters", []) if each["in"] == "query"}


def count_options(operation: Json) -> int:
    """An option may stand in the query, in the body or in both. Dapr's fields are not options."""
    content = operation.get("requestBody", {}).get("content", {})
    fields = content.get("application/json", {}).get("schema", {}).get("properties", {})
    return 0 if "dapr" in operation["tags"] else len(query_options(operation) | set(fields))


class Description:
    def __init__(self, document: Json) -> None:
        document = expand(document, document)
        self.operations = {
            (method.upper(), path): item[method]
            for path, item in document["paths"].items()
            for method in METHODS
            if method in item
        }
        responses = document["components"]["responses"]
        self.no_operation = {
            "responses": {"400": responses["Invalid"], "4XX": responses["Refused"]}
        }

    def find(self, method: str, path: str) -> Json:
        wanted = "GET" if method == "HEAD" else method
        for (verb, template), operation in self.operations.items():
            pattern = re.sub(r"\\\{\w+\\\}", "[^/]+", re.escape(template))
            if verb == wanted and re.fullmatch(pattern, path):
                return operation
        return self.no_operation

    def reply_faults(self, reply: Json) -> Iterator[str]:
        path, _, query = reply["path"].partition("?")
        operation = self.find(reply["method"], path)
        status = str(reply["status"])
        responses = operation["responses"]
        response = responses.get(status) or responses.get(f"{status[0]}XX")
        if not response:
            yield "the status is not documented"
            return
        if status.startswith("2"):
            for name, _ in parse_qsl(query, keep_blank_values=True):
                if name not in query_options(operation):
                    yield f"the option {name} is accepted, and not documented"
        headers = parse_headers(reply["headers"])
        yield from header_faults(headers, response)
        try:
            yield from body_faults(reply, headers, response)
        except json.JSONDecodeError as error:
            yield f"the body is not JSON: {error}"

    def check_replies(self, replies: Iterable[Json]) -> Iterator[str]:
        for reply in replies:
            for fault in self.reply_faults(reply):
                yield f"{reply['method']} {reply['path'][:100]} -> {reply['status']}: {fault}"

    def check_routes(self, routes: Iterable[Json]) -> Iterator[str]:
        form = "{} {} {} with {} options".format
        served = {form(r["method"], r["path"], r["operation"], r["options"]) for r in routes}
        documented = {
            form(*key, operation["operationId"], count_options(operation))
            for key, operation in self.operations.items()
        }
        for route in sorted(served - documented):
            yield f"not documented: {route}"
        for route in sorted(documented - served):
            yield f"not in the route table: {route}"


def serve(description: Description, port: int) -> None:
    checks = {"/replies": description.check_replies, "/routes": description.check_routes}

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def do_POST(self) -> None:
            lines = self.rfile.read(int(self.headers["Content-Length"])).splitlines()
            faults = checks[self.path](map(json.loads, dict.fromkeys(lines)))
            answer = "".join(f"{fault}\n" for fault in dict.fromkeys(faults)).encode()
            self.send_response(200)
            self.send_header("Content-Length", str(len(answer)))
            self.end_headers()
            self.wfile.write(answer)

    with HTTPServer(("127.0.0.1", port), Handler) as server:
        print("ready", flush=True)
        server.serve_forever()


if __name__ == "__main__":
    with open(sys.argv[1], encoding="utf-8") as file:
        serve(Description(yaml.safe_load(file)), int(sys.argv[2]))
