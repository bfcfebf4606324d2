"""Checking the keys that calls present, at a cost that bad ones cannot drive up."""

import hmac
import time

from tutelage.core.errors import ResourceExhausted, Unauthenticated
from tutelage.core.keys import FIT, SERVICE, ApiKey
from tutelage.rpc.serving.rates import Rate
from tutelage_learner_state.admin.keys import (
    BUCKET,
    CLOSED_TENANTS,
    FORM,
    NO_TENANT,
    KeyRecord,
    hashed,
)
from tutelage_learner_state.store.base import RecordStore
from tutelage_learner_state.store.records import Bucket

BAD_KEYS_PER_SECOND = 100

_LIST_SECONDS = 1.0
_SERVICE_KEY = ApiKey(id="service", tenant="", scopes=(FIT, SERVICE))


class StoredKeyring:
    """While bad keys come too fast, only those in a recent list of all keys are looked up.

    So a flood costs the store little, and shuts out no key that is over a second old.
    """

    def __init__(self, store: RecordStore, service_key: str | None = None) -> None:
        self._records = Bucket(store, BUCKET, KeyRecord)
        self._closed = Bucket(store, CLOSED_TENANTS, str)
        self._service_hash = service_key and hashed(service_key)
        self._bad_keys = Rate(BAD_KEYS_PER_SECOND)
        self._listed_at = -_LIST_SECONDS
        self._by_hash: dict[bytes, ApiKey] = {}
        self._tenants: frozenset[str] = frozenset()

    def verify(self, secret: str) -> ApiKey:
        digest = hashed(secret)
        if self._service_hash and hmac.compare_digest(digest, self._service_hash):
            return _SERVICE_KEY
        if self._bad_keys.spend("", 0):
            self._refresh()
            if (listed := self._by_hash.get(digest)) is None:
                raise ResourceExhausted(
                    "too many calls have had API keys that are not valid; check this one",
                    retry_after=_LIST_SECONDS,
                )
            self._check_in_force(listed)
        form = FORM.fullmatch(secret)
        record = self._records.get(NO_TENANT, form[1]) if form else None
        if not (record and hmac.compare_digest(digest, record.sha256)):
            self._bad_keys.spend("", 1)
            raise Unauthenticated("the API key is not valid")
        self._check_in_force(record.key)
        return record.key

    def tenants_with_keys(self) -> frozenset[str]:
        self._refresh()
        return self._tenants

    def _check_in_force(self, key: ApiKey) -> None:
        if key.revoke_time:
            self._bad_keys.spend("", 1)
            raise Unauthenticated("the API key has been revoked")

    def _refresh(self) -> None:
        """Threads that find the list old each wait for the store, never for one another."""
        if (now := time.monotonic()) - self._listed_at >= _LIST_SECONDS:
            by_hash = {record.sha256: record.key for record in self._records.get_all(NO_TENANT)}
            tenants = {key.tenant for key in by_hash.values()}.union(
                self._closed.get_all(NO_TENANT)
            )
            self._by_hash, self._tenants, self._listed_at = by_hash, frozenset(tenants), now
