"""Usage: store.py DATABASE KEY [FENCE VALUE]

Reads a value, or writes it unless a later holder of the lock has already written.
"""

import sqlite3
import sys
from contextlib import closing

SCHEMA = "CREATE TABLE IF NOT EXISTS item (key TEXT PRIMARY KEY, fence INTEGER, value TEXT)"

# The check and the write are one statement: a pause between two would let a stale write through.
# An equal fence passes, so that one holder can write many times.
WRITE = """
INSERT INTO item VALUES (?, ?, ?)
ON CONFLICT (key) DO UPDATE SET fence = excluded.fence, value = excluded.value
WHERE excluded.fence >= item.fence
"""


def write(database: sqlite3.Connection, key: str, fence: int, value: str) -> bool:
    with database:
        return database.execute(WRITE, (key, fence, value)).rowcount == 1


def main(path: str, arguments: list[str]) -> None:
    with closing(sqlite3.connect(path)) as database:
        database.execute(SCHEMA)
        match arguments:
            case [key]:
                for (value,) in database.execute("SELECT value FROM item WHERE key = ?", (key,)):
                    print(value)
            case [key, fence, value] if fence.isdecimal():
                if not write(database, key, int(fence), value):
                    sys.exit(f"rejected: fence {fence} is stale")
            case _:
                sys.exit(__doc__)


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    main(sys.argv[1], sys.argv[2:])
