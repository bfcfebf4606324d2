"""The threads that answer calls."""

import threading
from queue import SimpleQueue

from tests.support.processes import wait_until
from tutelage.rpc.pool import Pool


def test_jobs_beyond_the_threads_wait_and_start_in_order():
    pool, release, done = Pool(1), threading.Event(), SimpleQueue()
    pool.submit(release.wait)
    for number in range(5):
        pool.submit(done.put, number)
    assert (pool.waiting(), done.empty()) == (5, True)
    release.set()
    assert [done.get(timeout=60) for _ in range(5)] == [0, 1, 2, 3, 4]
    assert pool.waiting() == 0
    pool.shutdown()


def test_every_thread_can_work_at_once_and_each_job_runs_once():
    pool, together, done = Pool(8), threading.Barrier(8), SimpleQueue()
    for number in range(800):
        pool.submit(lambda n=number: done.put((together.wait(60), n, threading.get_ident())))
    _, numbers, threads = zip(*(done.get(timeout=60) for _ in range(800)), strict=True)
    assert (sorted(numbers), len(set(threads))) == (list(range(800)), 8)
    pool.shutdown()


def test_a_job_that_dies_costs_no_thread(caplog):
    def die():
        raise SystemExit

    pool, done = Pool(1), SimpleQueue()
    pool.submit(die)
    pool.submit(done.put, "next")
    assert done.get(timeout=60) == "next"
    assert "outside its handler" in caplog.text
    pool.shutdown()


def test_threads_end_after_a_shutdown_once_no_job_is_left():
    pool, release, done = Pool(1), threading.Event(), SimpleQueue()
    pool.submit(release.wait)
    pool.submit(lambda: done.put(threading.current_thread()))
    pool.shutdown()
    release.set()
    thread = done.get(timeout=60)
    wait_until(lambda: not thread.is_alive())
