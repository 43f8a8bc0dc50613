"""The load generator's checks, shown to fail on a lock server that breaks each rule in turn."""

import threading
import unittest
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from driver import holdfast
from driver.lab import BenchError
from driver.load import Step
from driver.server import Server

CLIENTS, CYCLES = 4, 200


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        if self.path != "/unanswered":
            self.answer(200, "")

    def do_POST(self):
        self.answer(*self.server.acquire())

    def do_DELETE(self):
        self.answer(self.server.release(), "")

    def answer(self, status, body):
        self.send_response(status)
        if body:
            self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        for chunk in (body[:5], body[5:], "") if body else ():
            self.wfile.write(f"{len(chunk):x}\r\n{chunk}\r\n".encode())

    def log_message(self, *_):
        pass


class FairLock(ThreadingHTTPServer):
    capacity = 1
    fence_step = 1
    release_status = 204

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.changed = threading.Condition()
        self.queue, self.holders, self.fence, self.asked, self.released = [], 0, 1, 0, 0

    def is_turn_of(self, ticket):
        # Granting only once every client is here makes the order the same on every run.
        present = len(self.queue) + self.holders == min(CLIENTS, CYCLES - self.released)
        return present and self.holders < self.capacity and self.next_ticket() == ticket

    def next_ticket(self):
        return self.queue[0]

    def acquire(self):
        with self.changed:
            ticket = self.asked = self.asked + 1
            self.queue.append(ticket)
            self.changed.notify_all()
            self.changed.wait_for(lambda: self.is_turn_of(ticket))
            self.queue.remove(ticket)
            self.holders += 1
            self.fence += self.fence_step
            self.changed.notify_all()
            return 201, f'{{"lease":"id","fence":{self.fence}}}'

    def release(self):
        with self.changed:
            self.holders -= 1
            self.released += 1
            self.changed.notify_all()
        return self.release_status

    def handle_error(self, *_):
        pass  # the generator hangs up with a reset


class LoadGeneratorTest(unittest.TestCase):
    def drive(self, plan=None, **faults):
        lock = type("Faulty", (FairLock,), faults)()
        threading.Thread(target=lock.serve_forever, args=(0.01,), daemon=True).start()
        self.addCleanup(lock.server_close)
        self.addCleanup(lock.shutdown)
        plan = plan or holdfast.hot_lock(CLIENTS)
        return plan.repeat([Server(None, lock.server_port)], CYCLES)

    def test_a_fair_lock_passes(self):
        sample = self.drive()
        self.assertEqual(sample.finished, CYCLES)
        self.assertLess(sample.overtaken_share, 0.05)

    def test_a_lock_that_serves_the_newest_first_is_out_of_order(self):
        sample = self.drive(next_ticket=lambda lock: lock.queue[-1])
        self.assertGreater(sample.overtaken_share, 0.9)
        with self.assertRaisesRegex(BenchError, "out of order"):
            sample.check_order(strict=False)

    def test_a_lock_that_passes_a_waiter_now_and_then_is_not_in_strict_order(self):
        def next_ticket(lock):
            return lock.queue[-1 if lock.released in (30, 60, 90, 120) else 0]

        sample = self.drive(next_ticket=next_ticket)
        self.assertGreaterEqual(sample.passed, 4)
        with self.assertRaisesRegex(BenchError, "out of order"):
            sample.check_order(strict=True)

    def test_a_double_grant_voids_the_run(self):
        # The first holder never gets as far as its release, so the overlap is certain.
        plan = holdfast.hot_lock(CLIENTS)
        acquire, release = plan.cycle
        plan = replace(plan, cycle=(acquire, Step("GET /unanswered"), release))
        with self.assertRaisesRegex(BenchError, "more holders than the name admits"):
            self.drive(plan, capacity=2)

    def test_a_fence_that_does_not_rise_voids_the_run(self):
        with self.assertRaisesRegex(BenchError, "the fence did not rise"):
            self.drive(fence_step=0)

    def test_a_refused_release_voids_the_run(self):
        with self.assertRaisesRegex(BenchError, "release: unexpected status HTTP/1.1 410"):
            self.drive(release_status=410)

    def test_a_wrong_body_voids_the_run(self):
        plan = holdfast.hot_lock(CLIENTS)
        acquire, release = plan.cycle
        with self.assertRaisesRegex(BenchError, "acquire: unexpected body"):
            self.drive(replace(plan, cycle=(replace(acquire, contains="ttl"), release)))
