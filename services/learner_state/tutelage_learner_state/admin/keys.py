"""API keys. The store holds a hash of each, in a bucket that belongs to no tenant.

A key is `tutelage_<id>_<256 random bits>`. That cannot be guessed, so a fast hash is enough.
"""

import hashlib
import re
import secrets
from collections.abc import Iterable
from datetime import UTC, datetime

from msgspec import Struct
from msgspec.structs import replace

from tutelage.core.errors import NotFound
from tutelage.core.ids import check_id
from tutelage.core.keys import ApiKey, check_scopes, check_tenant
from tutelage_learner_state.store.base import RecordStore, Scope
from tutelage_learner_state.store.records import Bucket

BUCKET = "api-keys"
CLOSED_TENANTS = "closed-tenants"  # those whose keys a restore left out
NO_TENANT = Scope("", "")
FORM = re.compile(r"tutelage_([0-9a-f]{12})_[0-9a-f]{64}")


class KeyRecord(Struct, frozen=True):
    key: ApiKey
    sha256: bytes


class Keys:
    """One tenant's keys, or with None everyone's. The methods match those of the client."""

    def __init__(self, store: RecordStore, tenant: str | None) -> None:
        self._records = Bucket(store, BUCKET, KeyRecord)
        self._tenant = None if tenant is None else check_tenant(tenant)

    def create_key(self, scopes: Iterable[str], *, name: str = "") -> tuple[str, ApiKey]:
        while True:
            key = ApiKey(
                id=secrets.token_hex(6),
                tenant=check_tenant(self._tenant or ""),
                scopes=check_scopes(scopes),
                name=name and check_id(name, "name"),
                create_time=datetime.now(UTC),
            )
            secret = f"tutelage_{key.id}_{secrets.token_hex(32)}"
            if self._records.add(NO_TENANT, key.id, KeyRecord(key, hashed(secret))):
                return secret, key

    def list_keys(self) -> list[ApiKey]:
        keys = (record.key for record in self._records.get_all(NO_TENANT))
        return sorted(filter(self._owns, keys), key=lambda key: (key.create_time, key.id))

    def revoke_key(self, key_id: str) -> ApiKey:
        """Whoever has found a leaked key may give all of it in place of its id."""
        key_id = whole[1] if (whole := FORM.fullmatch(key_id)) else key_id
        while (record := self._records.get(NO_TENANT, key_id)) and self._owns(record.key):
            if record.key.revoke_time:
                self._records.confirm(NO_TENANT)
                return record.key
            revoked = replace(record.key, revoke_time=datetime.now(UTC))
            self._records.swap(NO_TENANT, key_id, record, replace(record, key=revoked), urgent=True)
        raise NotFound("there is no key with that id", "key_id")

    def _owns(self, key: ApiKey) -> bool:
        return self._tenant in (None, key.tenant)


def hashed(secret: str) -> bytes:
    return hashlib.sha256(secret.encode(errors="replace")).digest()
