"""Finding a learner by their email address, when an import stored them under a digest of it."""

from collections.abc import Mapping

from tutelage.core.ids import imported_ids
from tutelage_learner_state.store.base import LogStatus, LogStore, Scope


def stored_ids(store: LogStore, scope: Scope, named: Mapping[str, LogStatus]) -> dict[str, str]:
    """For each address that has no log of its own, the id of its owner's imported log, if any."""
    pairs = [(n, id) for n, found in named.items() if not found.length for id in imported_ids(n)]
    if not pairs:
        return {}
    logs = zip(pairs, store.statuses(scope, [id for _, id in pairs]), strict=True)
    return dict(reversed([pair for pair, found in logs if found.length]))  # the first one wins
