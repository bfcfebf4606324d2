"""Where bytes are kept: Redis, or one SQLite file."""

from pathlib import Path

from tutelage_learner_state.store.base import DEFAULT_TIMEOUT, Store
from tutelage_learner_state.store.redis.store import RedisStore
from tutelage_learner_state.store.sqlite.store import SqliteStore

SQLITE_FILE = "tutelage.sqlite3"


def open_store(redis_url: str | None, data_dir: Path, timeout: float = DEFAULT_TIMEOUT) -> Store:
    """Redis if there is a URL, and otherwise a SQLite file in `data_dir`."""
    if redis_url:
        return RedisStore(redis_url, timeout)
    return SqliteStore(data_dir / SQLITE_FILE, timeout)
