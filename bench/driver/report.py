"""Tables for the terminal, and for the marked places in docs/performance.md."""

import argparse
import os
import platform
import shlex
import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from .lab import BUILD, MIB, ROOT, BenchError, run

PAGE = ROOT / "docs" / "performance.md"
RESULTS = BUILD / "bench"


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Markdown that also reads well as plain text. Columns of numbers are set to the right."""
    body = [list(row) for row in rows]
    rule, columns = [], []
    for cells in zip(header, *body, strict=True):
        width = max(3, *map(len, cells))
        numeric = all(cell == "" or cell[0] in "0123456789<≥≤-" for cell in cells[1:])
        rule.append("-" * (width - 1) + (":" if numeric else "-"))
        columns.append([cell.rjust(width) if numeric else cell.ljust(width) for cell in cells])
    head, *lines = zip(*columns)
    return "\n".join(f"| {' | '.join(line)} |" for line in [head, rule, *lines])


def rate(per_second: float) -> str:
    return f"{per_second:,.0f}/s"


def duration(us: float) -> str:
    if us < 1000:
        return f"{us:.0f} µs"
    return f"{us / 1000:.1f} ms" if us < 1e6 else f"{us / 1e6:.2f} s"


def size(count: float) -> str:
    if abs(count) < 1024:
        return f"{count:.0f} B"
    return f"{count / 1024:.1f} KiB" if abs(count) < MIB else f"{count / MIB:.1f} MiB"


def verdict(met: bool) -> str:
    return "met" if met else "MISSED"


def progress(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def machine() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    models = [line.split(":")[1].strip() for line in lines if line.startswith("model name")]
    memory_gib = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / (1 << 30)
    redis = run("redis-server", "--version").split("v=")[1].split()[0]
    return (
        f"{len(os.sched_getaffinity(0))} cores of {(models or [platform.machine()])[0]},"
        f" {memory_gib:.0f} GiB, {platform.freedesktop_os_release()['PRETTY_NAME']}, Redis {redis}"
    )


def parse_options(
    parser: argparse.ArgumentParser, choices: Mapping[str, str]
) -> argparse.Namespace:
    """Adds what both benchmarks take. `choices` has a description for each part."""
    parser.formatter_class = argparse.RawDescriptionHelpFormatter
    parser.epilog = "parts:\n" + "\n".join(f"  {key:12} {text}" for key, text in choices.items())
    parser.add_argument("parts", nargs="*", metavar="PART", help="what to run (default: all)")
    parser.add_argument("--record", action="store_true", help="rewrite the figures in the docs")
    options = parser.parse_intermixed_args()
    if unknown := [part for part in options.parts if part not in choices]:
        parser.error(f"no part is called {unknown[0]}; choose from {', '.join(choices)}")
    options.parts = options.parts or list(choices)
    return options


def positive(text: str) -> float:
    if not 0 < float(text) < float("inf"):
        raise argparse.ArgumentTypeError(f"{text} is not above 0")
    return float(text)


def count(text: str) -> int:
    positive(text)
    return int(text)


def make_command(target: str, arguments: Sequence[str]) -> str:
    words = " ".join(word for word in arguments if word != "--record")
    return f"make {target}" + (f" ARGS={shlex.quote(words)}" if words else "")


def publish(name: str, text: str, record: bool) -> None:
    """Prints and saves the text. With `record`, it also replaces the page's block `name`."""
    print(f"\n{text}", flush=True)
    (RESULTS / f"{name}.md").write_text(text + "\n")
    if record:
        begin, end = f"<!-- measured: {name} -->\n", "<!-- end -->"
        before, found, rest = PAGE.read_text().partition(begin)
        if not found:
            raise BenchError(f"{PAGE} has no line {begin.strip()}")
        PAGE.write_text(f"{before}{begin}\n{text}\n\n{rest[rest.index(end):]}")
