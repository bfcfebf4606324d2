"""The threads that answer calls."""

import threading
from functools import partial
from queue import SimpleQueue

from tests.support.processes import wait_until
from tutelage.rpc.serving.pool import TenantPool


def test_jobs_beyond_the_threads_wait_and_start_in_order():
    pool, release, done = TenantPool(1), threading.Event(), SimpleQueue()
    pool.submit("oak", release.wait)
    for number in range(5):
        pool.submit("oak", partial(done.put, number))
    assert (pool.waiting("oak"), done.empty()) == (5, True)
    release.set()
    assert [done.get(timeout=60) for _ in range(5)] == [0, 1, 2, 3, 4]
    assert pool.waiting("oak") == 0
    pool.shutdown()


def test_every_thread_can_work_at_once_and_each_job_runs_once():
    pool, together, done = TenantPool(8), threading.Barrier(8), SimpleQueue()
    for number in range(800):
        pool.submit("oak", lambda n=number: done.put((together.wait(60), n)))
    assert sorted(done.get(timeout=60)[1] for _ in range(800)) == list(range(800))
    pool.shutdown()


def test_a_job_that_dies_costs_no_thread(caplog):
    def die():
        raise SystemExit

    pool, done = TenantPool(1), SimpleQueue()
    pool.submit("oak", die)
    pool.submit("oak", partial(done.put, "next"))
    assert done.get(timeout=60) == "next"
    assert "outside its handler" in caplog.text
    pool.shutdown()


def test_threads_end_after_a_shutdown_once_their_jobs_are_done():
    pool, release, done = TenantPool(1), threading.Event(), SimpleQueue()
    pool.submit("oak", lambda: (release.wait(), done.put(threading.current_thread())))
    pool.shutdown()
    release.set()
    thread = done.get(timeout=60)
    wait_until(lambda: not thread.is_alive())


def test_tenants_who_take_all_that_they_can_leave_threads_for_the_next():
    pool, release, done = TenantPool(8), threading.Event(), SimpleQueue()
    for tenant in ("oak", "elm", "ash"):
        for _ in range(20):
            pool.submit(tenant, lambda: done.put(release.wait(60)))
    assert [pool.waiting(tenant) for tenant in ("oak", "elm", "ash")] == [12, 16, 18]
    pool.submit("yew", partial(done.put, "yew"))
    assert done.get(timeout=60) == "yew"
    release.set()
    assert all(done.get(timeout=60) for _ in range(60))
    pool.shutdown()
