"""Runs holdfast beside its peers, and holds the results against the targets.

Exits with 1 if a target is missed or a run fails.
"""

import argparse
import sys
from collections.abc import Callable, Set
from functools import cache

from driver import chart, footprint, peers, report
from driver.entries import CROWDS, Entry, Site, all_entries
from driver.lab import BenchError, Lab, open_lab
from driver.rounds import Figure, run_rounds
from driver.server import Server
from driver.targets import TARGETS, Outcome, judge_wait

PARTS = {
    "cycles": "64 connections with a lock each, against Webdis",
    "consul": "the same, against Consul",
    "durable": "the same on the private Redis, against etcd",
    "single": "one connection, against Webdis",
    "hot": "64 clients on one lock, in memory and durable, against etcd",
    "split": "the hot lock through two instances",
    "semaphore": "64 clients on a semaphore of 10",
    "session": "reading a 1 KB session, against Webdis",
    "express": "the same, against express-session",
    **{crowd: f"every workload beside {text}" for crowd, text in CROWDS.items()},
    "queue": "hand-offs with 10,000 in the queue",
    "holders": "cycles on a semaphore with 10,000 holders",
    "command": "`holdfast run`, against `etcdctl lock`",
    "memory": "resident memory, idle and per waiter",
    "growth": "memory over many cycles",
}
# Each stage has servers of its own, and one peer at most. A server at rest would disturb the others:
# after its rounds, Consul goes on taking up to a fifth of a core.
STAGES = (
    {"cycles", "single", "semaphore", "session"},
    {"durable", "hot", "split", "command"},
    {"consul"},
    {"express"},
    {*CROWDS, "queue", "holders", "memory", "growth"},
)
PANELS = {
    "Lock cycles a second: 64 connections, a lock each": {
        "cycles": "holdfast",
        "durable": "holdfast, durable",
        "cycles webdis": "Webdis",
        "cycles consul": "Consul -dev",
        "cycles etcd": "etcd, durable",
    },
    "Lock cycles a second: one connection": {"single": "holdfast", "single webdis": "Webdis"},
    "Hand-offs a second: 64 clients queue for one lock": {
        "hot": "holdfast",
        "hot-durable": "holdfast, durable",
        "split": "holdfast, two instances",
        "hot etcd": "etcd, durable",
    },
    "Reads a second of a 1 KB session: 64 connections": {
        "session": "holdfast",
        "session webdis": "Webdis",
        "session express": "express-session",
    },
}

Measured = dict[str, tuple[Entry, Figure]]


def read_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="make bench ARGS=", description=__doc__)
    parser.add_argument("--rounds", type=report.count, default=7, help="default: 7")
    parser.add_argument("--seconds", type=report.positive, default=1, help="per round; default: 1")
    parser.add_argument(
        "--cycles", type=report.count, default=10_000_000, help="for `growth`; default: 10000000"
    )
    return report.parse_options(parser, PARTS)


def judge_footprint(
    lab: Lab, empty: Site, etcd: Callable[[], Server], parts: Set[str], options: argparse.Namespace
) -> list[Outcome]:
    judges: dict[str, Callable[[], list[Outcome]]] = {
        "command": lambda: footprint.judge_command(empty.durable, etcd(), 10 * options.rounds),
        "memory": lambda: footprint.judge_memory(lab),
        "growth": lambda: footprint.judge_growth(lab, options.cycles),
    }
    outcomes = []
    for part in filter(parts.__contains__, judges):
        try:
            outcomes += judges[part]()
        except (BenchError, OSError) as error:
            report.progress(f"FAILED: {part}: {error}")
            outcomes.append(Outcome.failed(PARTS[part]))
    return outcomes


def run_stage(parts: Set[str], options: argparse.Namespace) -> tuple[list[Outcome], Measured]:
    targets = [target for target in TARGETS if target.part in parts]
    keys = [key for target in targets for key in (target.ours, target.theirs)]
    with open_lab() as lab:
        empty, etcd = Site(lab), cache(lambda: peers.start_etcd(lab))
        entries = all_entries(lab, empty, etcd)
        figures = run_rounds({key: entries[key] for key in keys}, options.rounds, options.seconds)
        outcomes = []
        for target in targets:
            outcomes.append(target.judge(entries, figures))
            if target.part == "hot" and target.ours in figures:
                outcomes.append(judge_wait(entries[target.ours], figures[target.ours]))
        outcomes += judge_footprint(lab, empty, etcd, parts, options)
    return outcomes, {key: (entries[key], figure) for key, figure in figures.items()}


def figures_table(measured: Measured) -> str:
    header = ("workload", "system", "median", "range", "p50", "p99", "memory", "out of order")
    return report.table(
        header,
        (
            [
                entry.workload,
                entry.system,
                report.rate(figure.rate),
                f"{min(figure.rates):,.0f}–{max(figure.rates):,.0f}",
                report.duration(figure.p50_us),
                report.duration(figure.p99_us),
                report.size(figure.resident_bytes),
                f"{figure.overtaken_share:.2%}" if figure.overtaken_share else "",
            ]
            for entry, figure in measured.values()
        ),
    )


def write_chart(measured: Measured, record: bool) -> None:
    panels = {
        title: {label: measured[key][1].rate for key, label in bars.items() if key in measured}
        for title, bars in PANELS.items()
        if measured.keys() & bars
    }
    svg = chart.draw(panels, f"Medians. Client, server and Redis share {report.machine()}.")
    (report.RESULTS / "performance.svg").write_text(svg)
    if record:
        report.PAGE.with_suffix(".svg").write_text(svg)


def main() -> int:
    options = read_options()
    measured: Measured = {}
    outcomes = []
    for stage in STAGES:
        judged, found = run_stage(stage & set(options.parts), options)
        outcomes += judged
        measured |= {key: pair for key, pair in found.items() if key not in measured}

    if measured:
        report.publish("figures", figures_table(measured), options.record)
        write_chart(measured, options.record)
    source = (
        f"`{report.make_command('bench', sys.argv[1:])}`: medians of {options.rounds} ×"
        f" {options.seconds:g} s, on {', '.join([report.machine(), *peers.versions()])}."
    )
    table = report.table(Outcome.HEADER, (outcome.cells() for outcome in outcomes))
    report.publish("targets", f"{source}\n\n{table}", options.record)
    return int(any(outcome.met is False for outcome in outcomes))


if __name__ == "__main__":
    sys.exit(main())
