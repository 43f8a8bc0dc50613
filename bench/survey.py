"""Times holdfast away from the main workloads, where a slow corner could hide.

Exits with 1 if a part fails, or a script holds Redis for too long.
"""

import argparse
import sys

from driver import report
from driver.lab import BenchError, open_lab
from driver.wide import breadth, crowds, overload, scaling, sizes
from driver.wide.common import FAILED, OVER_THE_LIMIT, Survey

PARTS = {
    "endpoints": (breadth.endpoints, "every operation, on every deployment"),
    "topologies": (breadth.topologies, "the main workloads, on every deployment"),
    "commands": (breadth.commands, "every client command, on every deployment"),
    "inputs": (sizes.inputs, "long names, large tokens, and a connection per request"),
    "sessions": (sizes.sessions, "sessions from 100 B and up to 10,000 attributes"),
    "streams": (crowds.streams, "10,000 watchdog streams"),
    "lists": (crowds.lists, "listing 100,000 locks beside 1,000,000 other keys"),
    "expiry": (crowds.expiry, "10,000 leases that expire together"),
    "overload": (overload.overload, "more requests and bodies than can be served"),
    "cpu": (scaling.cpu, "CPU time per operation, and a sizing table"),
    "cluster": (scaling.cluster, "load per shard, and traffic as shards and instances grow"),
}


def main() -> int:
    parser = argparse.ArgumentParser(prog="make bench-wide ARGS=", description=__doc__)
    parser.add_argument("--seconds", type=report.positive, default=0.5, help="default: 0.5")
    parser.add_argument(
        "--scale",
        type=report.count,
        action="append",
        help="a multiple of the usual size, repeatable; default: 1 and 10",
    )
    options = report.parse_options(parser, {name: text for name, (_, text) in PARTS.items()})
    scales = options.scale or [1, 10]
    flags = [f"--scale {scale}" for scale in options.scale or []]
    if options.seconds != parser.get_default("seconds"):
        flags.append(f"--seconds {options.seconds:g}")
    failed = False
    for name in options.parts:
        try:
            with open_lab() as lab:
                text = PARTS[name][0](Survey(lab, options.seconds, scales))
        except (BenchError, OSError) as error:
            report.progress(f"{FAILED}: {name}: {error}")
            failed = True
            continue
        source = f"`{report.make_command('bench-wide', [name, *flags])}`, on {report.machine()}."
        report.publish(f"wide-{name}", f"{source}\n\n{text}", options.record)
        failed |= OVER_THE_LIMIT in text or FAILED in text
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
