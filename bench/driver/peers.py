"""The systems that holdfast is compared with, each set up to do its best."""

import json
import shutil
from dataclasses import replace
from pathlib import Path
from urllib.parse import quote

from .holdfast import compact, fresh_name, session_data
from .lab import BUILD, ROOT, BenchError, Lab, run
from .load import Plan, Step
from .redis import Redis
from .server import Server

CONSUL_PREFIX = BUILD / "bench" / "consul"
EXPRESS_FOLDER = BUILD / "bench" / "express"
COMPARE_AND_DELETE = (
    "if redis.call('GET', KEYS[1]) == ARGV[1] then return redis.call('DEL', KEYS[1]) end return 0"
)
WEBDIS_HELLO = (Step("GET /PING", contains="PONG"),)


def start_webdis(lab: Lab, redis: Redis, threads: int) -> Server:
    port, config = lab.free_port(), lab.new_folder("config") / "webdis.json"
    settings = {
        "redis_host": "127.0.0.1",
        "redis_port": redis.port,
        "http_host": "127.0.0.1",
        "http_port": port,
        "threads": threads,
        "daemonize": False,
        "verbosity": 0,
        "logfile": "/dev/null",
    }
    config.write_text(json.dumps(settings))
    return Server(lab.start("webdis", ["webdis", config]), port).once_it_answers("/PING", b"PONG")


def webdis_locks(redis: Redis, connections: int) -> Plan:
    """The .raw ending spares Webdis from writing JSON."""
    sha = redis.command("SCRIPT", "LOAD", COMPARE_AND_DELETE)
    key_and_token = f"{fresh_name()}-${{client}}/{fresh_name() * 2}${{client}}${{cycle}}"
    acquire = Step(f"GET /SET/{key_and_token}/NX/PX/30000.raw", name="acquire", contains="+OK")
    release = Step(f"GET /EVALSHA/{sha}/1/{key_and_token}.raw", name="release", contains=":1\r\n")
    return Plan(WEBDIS_HELLO, (acquire, release), connections)


def webdis_session_reads(ending: str) -> Plan:
    """With .txt Webdis sends the bare value; with .json, its default, a quoted string."""
    key, data = f"{fresh_name() * 3}${{client}}", session_data(1024)
    create = Step(f"GET /SET/{key}/{quote(compact(data))}/EX/7200", contains="OK")
    read = Step(f"GET /GETEX/{key}/EX/7200{ending}", name="read", contains=data["a00000"])
    return Plan((create,), (read,))


def start_etcd(lab: Lab) -> Server:
    port = lab.free_port()
    clients, peers = f"http://127.0.0.1:{port}", f"http://127.0.0.1:{lab.free_port()}"
    flags = (
        f"--name bench --data-dir data --logger zap --log-level error"
        f" --listen-client-urls {clients} --advertise-client-urls {clients}"
        f" --listen-peer-urls {peers} --initial-advertise-peer-urls {peers}"
        f" --initial-cluster bench={peers}"
    )
    server = Server(lab.start("etcd", ["etcd", *flags.split()]), port)
    return server.once_it_answers("/health", b"true")


def etcd_locks(shared: bool = False) -> Plan:
    """Each client keeps one lease for all its cycles. The revision serves as the fence."""
    name = fresh_name() + ("" if shared else "${client}")  # as it happens, valid base64
    lease = Step("POST /v3/lease/grant", body='{"TTL":3600}', keep={"session": '"ID":"'})
    acquire = Step(
        "POST /v3/lock/lock",
        name="acquire",
        body=compact({"name": name, "lease": "${session}"}),
        keep={"lease": '"key":"', "fence": '"revision":"'},
        grants=True,
    )
    release = Step("POST /v3/lock/unlock", name="release", body='{"key":"${lease}"}', releases=True)
    return Plan((lease,), (acquire, release), capacity=int(shared))


def find_consul() -> Path:
    """Debian has no Consul, so one that is not on the PATH comes from conda-forge."""
    program = Path(shutil.which("consul") or CONSUL_PREFIX / "bin" / "consul")
    if not program.exists():
        if not shutil.which("micromamba"):
            raise BenchError("put consul on the PATH, or micromamba, which can install it")
        run("micromamba", "create", "-y", "-p", CONSUL_PREFIX, "-c", "conda-forge", "consul")
    return program


def start_consul(lab: Lab) -> Server:
    port, config = lab.free_port(), lab.new_folder("config") / "consul.json"
    ports = {name: lab.free_port() for name in ("server", "serf_lan")}
    settings = {
        "node_name": "bench",
        "bind_addr": "127.0.0.1",
        "client_addr": "127.0.0.1",
        "ports": ports | {"http": port, "dns": -1, "grpc": -1, "serf_wan": -1},
        "connect": {"enabled": False},
        "disable_update_check": True,
        "log_level": "err",
    }
    config.write_text(json.dumps(settings))
    process = lab.start("consul", [find_consul(), "agent", "-dev", "-config-file", config])
    return Server(process, port).once_it_answers("/v1/health/node/bench", b"passing")


def consul_locks() -> Plan:
    """Each client keeps one session for all its cycles."""
    session = Step("PUT /v1/session/create", body="{}", keep={"session": '"ID": "'})
    key = f"PUT /v1/kv/{fresh_name()}-${{client}}"
    acquire = Step(key + "?acquire=${session}", name="acquire", body="", contains="true")
    release = replace(acquire, line=key + "?release=${session}", name="release")
    return Plan((session,), (acquire, release))


def install_express() -> Path:
    shutil.copytree(ROOT / "bench" / "express", EXPRESS_FOLDER, dirs_exist_ok=True)
    wanted, installed = EXPRESS_FOLDER / "package-lock.json", EXPRESS_FOLDER / "installed.json"
    if not installed.exists() or installed.read_bytes() != wanted.read_bytes():
        if not shutil.which("npm"):
            run(ROOT / "tools" / "need-packages.sh", "bench-node")
        run("npm", "ci", "--no-audit", "--no-fund", "--ignore-scripts", "--prefix", EXPRESS_FOLDER)
        shutil.copy(wanted, installed)
    return EXPRESS_FOLDER / "app.js"


def start_express(lab: Lab, redis: Redis) -> Server:
    port = lab.free_port()
    command = ["node", install_express(), port, redis.url]
    server = Server(lab.start("express", command, NODE_ENV="production"), port)
    server.once_it_answers("/session")
    express_session_reads().measure([server], 1.5)  # until V8 has compiled the hot path
    return server


def express_session_reads() -> Plan:
    data = session_data(1024)
    body, cookie = compact({"data": data}), {"Cookie": "connect.sid=${session}"}
    create = Step("POST /session", 201, body=body, keep={"session": "connect.sid="})
    read = Step("GET /session", name="read", headers=cookie, contains=data["a00000"])
    return Plan((create,), (read,))


def versions() -> list[str]:
    """Of the peers that are installed."""
    found = []
    if shutil.which("dpkg-query") and shutil.which("webdis"):
        found.append("Webdis " + run("dpkg-query", "-Wf", "${Version}", "webdis").split("+")[0])
    if shutil.which("etcd"):
        found.append("etcd " + run("etcd", "--version").split()[2])
    if consul := shutil.which("consul") or shutil.which("consul", path=CONSUL_PREFIX / "bin"):
        found.append("Consul " + run(consul, "version").split()[1].removeprefix("v"))
    for package in ("express-session", "connect-redis"):
        if (manifest := EXPRESS_FOLDER / "node_modules" / package / "package.json").exists():
            found.append(f"{package} {json.loads(manifest.read_text())['version']}")
    return found
