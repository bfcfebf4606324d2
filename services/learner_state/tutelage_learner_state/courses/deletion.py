"""Deleting a course, with its learners and releases.

The course is marked, and its live pointer removed, which ends every call on it. The rest is then
deleted a little at a time. Until the mark is removed, no course can be made with the same id.
"""

import time

from tutelage_learner_state.courses.pointers import LivePointers
from tutelage_learner_state.logs.aliases import unfence_merged
from tutelage_learner_state.store.base import Scope, Store

CALL_SECONDS = 5.0


def delete_course(store: Store, scope: Scope) -> bool:
    """Begin or go on for about `CALL_SECONDS`, and say whether the course is now gone."""
    pointers, deadline = LivePointers(store), time.monotonic() + CALL_SECONDS
    pointers.begin_deletion(scope)
    while store.delete_logs(scope):
        if time.monotonic() > deadline:
            return False
    unfence_merged(store, scope)
    for bucket, key in store.contents(scope):
        store.swap(scope, bucket, key, store.get(scope, bucket, key), None, urgent=True)
        if time.monotonic() > deadline:
            return False
    store.rewrite_files()
    pointers.end_deletion(scope)
    return True
