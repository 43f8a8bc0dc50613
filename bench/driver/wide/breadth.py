"""Every endpoint, workload and command, on every deployment."""

import re
from collections.abc import Callable, Mapping
from statistics import median

from .. import holdfast, report
from ..footprint import time_command_us
from ..lab import ROOT, BenchError, open_lab
from ..load import Plan
from ..server import Server
from .common import Survey
from .deployments import DEPLOYMENTS
from .tours import all_tours

COMMAND_RUNS = 9


def _across_deployments(heading: str, measure: Callable[[Server], Mapping[str, str]]) -> str:
    columns = {}
    for name, start in DEPLOYMENTS.items():
        with open_lab() as lab:
            try:
                columns[name] = measure(start(lab))
            except BenchError as error:
                raise BenchError(f"{name}: {error}") from error
    rows = ([row, *(cells[row] for cells in columns.values())] for row in columns["single"])
    return report.table([heading, *columns], rows)


def endpoints(survey: Survey) -> str:
    declared = set(re.findall(r"operationId: (\w+)", (ROOT / "openapi.yaml").read_text()))
    if missing := declared - {step.name for tour in all_tours() for step in tour.cycle}:
        raise BenchError(f"no tour calls {', '.join(sorted(missing))}")

    def measure(server: Server) -> dict[str, str]:
        samples = [tour.repeat([server], max(1, int(survey.seconds * 100))) for tour in all_tours()]
        return {name: f"{t.p50_us:,}" for sample in samples for name, t in sample.steps.items()}

    return _across_deployments("median µs", measure)


def topologies(survey: Survey) -> str:
    workloads: dict[str, Callable[[], Plan]] = {
        "cycles": holdfast.own_locks,
        "hot lock": holdfast.hot_lock,
        "semaphore of 10": holdfast.semaphore,
        "session reads": holdfast.session_reads,
    }

    def measure(server: Server) -> dict[str, str]:
        samples = {
            name: plan().measure([server], survey.seconds) for name, plan in workloads.items()
        }
        # By the last step, since RedLock promises no order and its overtakes do count.
        return {name: f"{[*s.steps.values()][-1].rate:,.0f}" for name, s in samples.items()}

    return _across_deployments("a second", measure)


def _time_commands(server: Server) -> dict[str, str]:
    env = {"HOLDFAST_URL": server.url}
    if server.ca_file:
        env["HOLDFAST_CA"] = str(server.ca_file)
    times: dict[str, list[float]] = {}
    for _ in range(COMMAND_RUNS):
        fence = server.call("POST", "/v1/locks/held/leases")["fence"]
        for name, arguments in {
            "ready": "ready",
            "run": "run x -- true",
            "run --semaphore": "run --semaphore --limit 2 x -- true",
            "ls": "ls",
            "show": "show held",
            "break": f"break held {fence}",
        }.items():
            command = [str(holdfast.PROGRAM), *arguments.split()]
            times.setdefault(f"`{name}`", []).append(time_command_us(command, env))
    return {name: f"{median(us) / 1000:.1f}" for name, us in times.items()}


def commands(_survey: Survey) -> str:
    return _across_deployments("median ms", _time_commands)
