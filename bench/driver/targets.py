"""The targets, and how figures are held against them."""

from collections.abc import Mapping
from dataclasses import dataclass

from . import report
from .entries import CROWDS, WORKLOADS, Entry
from .rounds import Figure


@dataclass(frozen=True)
class Outcome:
    """A line of the table of targets. `met` is None for a line without one."""

    workload: str
    ours: str
    against: str
    theirs: str
    ratio: str
    target: str
    met: bool | None

    HEADER = ("workload", "holdfast", "against", "its figure", "ratio", "target", "result")

    def cells(self) -> list[str]:
        result = "" if self.met is None else report.verdict(self.met)
        return [
            self.workload,
            self.ours,
            self.against,
            self.theirs,
            self.ratio,
            self.target,
            result,
        ]

    @staticmethod
    def failed(workload: str, against: str = "") -> "Outcome":
        return Outcome(workload, "", against, "", "", "a run without errors", False)


@dataclass(frozen=True)
class Target:
    """The rate of the entry `ours` must be `least` times that of `theirs`."""

    part: str
    ours: str
    theirs: str
    least: float | None
    against: str = ""  # by default, the system of `theirs`

    def judge(self, entries: Mapping[str, Entry], figures: Mapping[str, Figure]) -> Outcome:
        entry, against = entries[self.ours], self.against or entries[self.theirs].system
        workload = entry.workload + entry.system.replace("holdfast ", ", ").removeprefix("holdfast")
        if self.ours not in figures or self.theirs not in figures:
            return Outcome.failed(workload, against)
        ours, theirs = figures[self.ours].rate, figures[self.theirs].rate
        return Outcome(
            workload,
            report.rate(ours),
            against,
            report.rate(theirs),
            f"{ours / theirs:.2f}×",
            "" if self.least is None else f"≥ {self.least:g}×",
            None if self.least is None else ours >= self.least * theirs,
        )


TARGETS = [
    Target("cycles", "cycles", "cycles webdis", 1.25),
    Target("consul", "cycles", "cycles consul", 5),
    Target("durable", "durable", "cycles etcd", 5),
    Target("single", "single", "single webdis", 1),
    Target("hot", "hot", "hot etcd", 10),
    Target("hot", "hot-durable", "hot etcd", 4),
    Target("split", "split", "hot", 0.6, "one instance"),
    Target("semaphore", "semaphore", "cycles webdis", 0.6, "Webdis's cycles"),
    Target("session", "session", "session webdis", 1.4),
    Target("session", "session", "session webdis-json", None),
    Target("express", "session", "session express", 10),
    *(
        Target(crowd, f"{key} {crowd}", key, 0.8, "an empty service")
        for crowd in CROWDS
        for key in WORKLOADS
    ),
    Target("queue", "queue", "hot", 0.7, "64 in the queue"),
    Target("holders", "holders 10000", "holders 10", 0.7, "10 holders"),
]
MAX_WAIT_SPREAD = 2


def judge_wait(entry: Entry, figure: Figure) -> Outcome:
    """In a fair queue everybody waits about equally long."""
    return Outcome(
        f"{entry.workload}: p99 wait",
        report.duration(figure.p99_us),
        "the median wait",
        report.duration(figure.p50_us),
        f"{figure.p99_us / figure.p50_us:.2f}×",
        f"≤ {MAX_WAIT_SPREAD}×",
        figure.p99_us <= MAX_WAIT_SPREAD * figure.p50_us,
    )
