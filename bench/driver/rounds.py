"""Runs the entries in turn, round after round, so that a slow spell falls on all of them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import median

from .entries import Entry
from .lab import BenchError
from .load import Sample
from .report import progress
from .server import Server


@dataclass(frozen=True)
class Figure:
    """Medians over the rounds. Where clients contend, the latencies are those of the wait."""

    rate: float
    rates: Sequence[float]
    p50_us: float
    p99_us: float
    resident_bytes: int
    overtaken_share: float


def _sample(entry: Entry, servers: Sequence[Server], seconds: float) -> Sample:
    sample = entry.plan().measure(servers, seconds)
    sample.check_order(entry.strict_order)
    return sample


def _figure(entry: Entry, servers: Sequence[Server], samples: Sequence[Sample]) -> Figure:
    contended = entry.plan().capacity == 1
    timings = [sample.steps["acquire"] if contended else sample.cycles for sample in samples]
    rates = [sample.cycles.rate for sample in samples]
    return Figure(
        median(rates),
        rates,
        median(timing.p50_us for timing in timings),
        median(timing.p99_us for timing in timings),
        sum(server.process.resident_bytes() for server in servers),
        max(sample.overtaken_share for sample in samples),
    )


def run_rounds(entries: Mapping[str, Entry], rounds: int, seconds: float) -> dict[str, Figure]:
    """An entry that fails once is reported and left out of the result."""
    samples: dict[str, list[list[Sample]]] = {}
    figures: dict[str, Figure] = {}

    def start(key: str, entry: Entry) -> None:
        samples[key] = [[] for _ in entry.setups()]

    def measure(key: str, entry: Entry) -> None:
        for servers, taken in zip(entry.setups(), samples[key]):
            taken.append(_sample(entry, servers, seconds))

    def summarise(key: str, entry: Entry) -> None:
        found = [_figure(entry, *pair) for pair in zip(entry.setups(), samples[key])]
        figures[key] = max(found, key=lambda figure: figure.rate)

    running = list(entries)
    for number, stage in enumerate([start, *[measure] * rounds, summarise]):
        if entries and number <= rounds:
            progress(f"Round {number} of {rounds}" if number else "Starting the servers")
        # Every other round goes backwards, so that nobody always follows the same neighbour.
        for key in running[:: -1 if number % 2 else 1]:
            try:
                stage(key, entries[key])
            except (BenchError, OSError) as error:
                progress(f"FAILED: {entries[key].workload}, {entries[key].system}: {error}")
                running.remove(key)
    return {key: figures[key] for key in running}
