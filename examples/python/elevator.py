"""Usage: elevator.py ELEVATOR:FLOOR...

Handles all the requests at once. Each elevator makes one trip at a time, however many
threads, processes or hosts ask for it.
"""

import sys
from concurrent.futures import ThreadPoolExecutor

from holdfast import Lease, LockLost, locked

SECONDS_PER_FLOOR = 0.1


def say(text: str) -> None:
    sys.stdout.write(text + "\n")  # one write, so that threads do not mix their lines
    sys.stdout.flush()


def elevator_lock(elevator: str, floor: int) -> str:
    return f"elevator/{elevator}"


@locked(elevator_lock)
def travel(lease: Lease, elevator: str, floor: int) -> None:
    say(f"{elevator} leaves for floor {floor}")
    for _ in range(floor):
        if lease.lost.wait(SECONDS_PER_FLOOR):
            return
    say(f"{elevator} arrives at floor {floor}")


def handle(request: str) -> bool:
    elevator, floor = request.split(":")
    try:
        travel(elevator, int(floor))
    except LockLost:
        say(f"{elevator} stops: the lock was lost")
        return False
    return True


if __name__ == "__main__":
    requests = sys.argv[1:] or sys.exit(__doc__)
    with ThreadPoolExecutor(len(requests)) as pool:
        sys.exit(0 if all(pool.map(handle, requests)) else 1)
