"""The names of the store's Redis keys.

A learner's keys share a hash tag, so a script on them touches one Cluster slot. After the prefix
`tutelage:1:`, and with digests in place of ids, the keys are:

    <tenant>:{<learner>}:log          a list of entries
    <tenant>:{<learner>}:ids          a hash from an event id's digest to its position, which also
                                      holds a digest of the log
    <tenant>:{<learner>}:cache        a string
    <tenant>:{<learner>}:checkpoints  a hash of earlier caches, if the log is long
    <tenant>:{<learner>}:classes      their membership, if they have had a class
    <tenant>:{<learner>}:class        just a class's id, which counts while `classes` is missing
    <tenant>:{<learner>}:fence        set for some minutes when the learner is erased
    <tenant>:{<course>}:<bucket>      a hash of records
    <tenant>:{<course>}:shelves       a set of the names of those hashes
    <tenant>:{<course>}:learners      and three more; see `index`
    tenants                           a set, so that a backup needs no SCAN
    rewrites, rewrites-turn           see `rewrites`
"""

from base64 import urlsafe_b64encode
from functools import lru_cache
from typing import NamedTuple

from tutelage.core.ids import MAX_ID_BYTES, digest
from tutelage_learner_state.store.base import Scope

TENANTS = b"tutelage:1:tenants"


class LearnerKeys(NamedTuple):
    """In the order in which the scripts take them."""

    log: bytes
    ids: bytes
    cache: bytes
    classes: bytes
    only_class: bytes
    checkpoints: bytes
    fence: bytes


_SUFFIXES = (b"log", b"ids", b"cache", b"classes", b"class", b"checkpoints", b"fence")


def course_key(scope: Scope, suffix: str) -> bytes:
    return _stem(scope) + suffix.encode()


def learner_keys(scope: Scope, learner: str) -> LearnerKeys:
    """Ids are not always checked by now, and one that is too long must not stay in memory."""
    if len(learner) > MAX_ID_BYTES or len(scope.course) > MAX_ID_BYTES:
        return _cached_keys.__wrapped__(scope, learner)
    return _cached_keys(scope, learner)


@lru_cache(maxsize=2048)  # enough for a batch's write to find those of its read
def _cached_keys(scope: Scope, learner: str) -> LearnerKeys:
    return LearnerKeys._make(map(_stem(scope, learner).__add__, _SUFFIXES))


def _stem(scope: Scope, *parts: str) -> bytes:
    return b"%b:{%b}:" % (_tenant_prefix(scope.tenant), urlsafe_b64encode(scope.key(*parts)))


@lru_cache(maxsize=1024)
def _tenant_prefix(tenant: str) -> bytes:
    return b"tutelage:1:" + urlsafe_b64encode(digest(tenant, size=6))
