"""Reading logs as columns. Only the distinct interactions are decoded, and no `Event` is made."""

from bisect import bisect
from collections.abc import Sequence
from itertools import accumulate, chain
from operator import attrgetter

import numpy as np
from msgspec.structs import replace

from tutelage.core.columns import BATCH_EVENTS, Labels, LogColumns, index_distinct, microseconds
from tutelage.core.events import UNTIMED, Void
from tutelage.rpc.limits import MAX_PAGE_BYTES
from tutelage_learner_state.logs.event_codec import (
    RawEntry,
    decode_entries,
    decode_interactions,
    unpack_id,
)
from tutelage_learner_state.logs.forwarding import read_as_listed
from tutelage_learner_state.store.base import Scope, Span, Store


def read_columns(
    store: Store, scope: Scope, spans: Sequence[Span], labels: bool
) -> tuple[LogColumns, bool]:
    """As much of the spans as a response holds, and whether that cuts its last span short."""
    stored, lengths, truncated = _read_within_limits(store, scope, spans)
    entries = decode_entries(stored)
    distinct, interaction = index_distinct([bytes(entry.interaction) for entry in entries])
    columns = LogColumns(
        np.array(lengths, np.intp),
        decode_interactions(distinct),
        interaction,
        microseconds([entry.time or UNTIMED for entry in entries]),
        np.array([entry.duration for entry in entries], float),
    )
    if labels:
        return replace(columns, labels=_labels(entries)), truncated
    voidable = columns.having([isinstance(done, Void) for done in columns.distinct])
    voidable |= np.array([span.start > 0 for span in spans[: len(lengths)]], bool)
    voidable[-1:] |= truncated
    ids = [""] * len(entries) if voidable.any() else []
    for row in np.flatnonzero(np.repeat(voidable, lengths)).tolist():
        ids[row] = unpack_id(entries[row].id)
    return replace(columns, labels=Labels(ids)), truncated


def _read_within_limits(
    store: Store, scope: Scope, spans: Sequence[Span]
) -> tuple[list[bytes], list[int], bool]:
    asked, room = [], BATCH_EVENTS
    for span in spans:
        asked.append(replace(span, stop=min(span.stop, span.start + room)))
        if (room := room - (span.stop - span.start)) < 0:
            break
    logs = read_as_listed(store, scope, asked)
    stored, lengths = list(chain.from_iterable(logs)), list(map(len, logs))
    if sum(map(len, stored)) <= MAX_PAGE_BYTES:
        return stored, lengths, room < 0
    fitting = max(bisect(list(accumulate(map(len, stored))), MAX_PAGE_BYTES), 1)
    whole = lengths[: min(bisect(list(accumulate(lengths)), fitting), len(lengths) - 1)]
    return stored[:fitting], [*whole, fitting - sum(whole)], True


def _labels(entries: Sequence[RawEntry]) -> Labels:
    fields = ("id", "decision_id", "experiment_id", "arm")
    return Labels._make(list(map(unpack_id, map(attrgetter(name), entries))) for name in fields)
