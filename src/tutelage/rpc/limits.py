"""The sizes that keep a call inside gRPC's 4 MiB messages, and how long one may idle."""

from collections.abc import Sized

from tutelage.core.errors import InvalidArgument

MAX_MESSAGE_BYTES = 4 * 2**20
MAX_BATCH_EVENTS = 1000
MAX_BATCH_DECISIONS = 256
MAX_DOCUMENT_CHARACTERS = 64 * 2**20
DOCUMENT_PIECE_CHARACTERS = 2**19  # a character takes up to 4 bytes
MAX_PAGE_BYTES = 2 * 2**20  # as stored; a test's responses can be 1.6 times as large as a message
MAX_CHANGES = 500
MAX_TOP_K = 100
IDLE_SECONDS = 60.0


def check_batch(rows: Sized, limit: int) -> None:
    if len(rows) > limit:
        raise InvalidArgument(f"the batch has {len(rows):,} rows; the limit is {limit:,}", "rows")
