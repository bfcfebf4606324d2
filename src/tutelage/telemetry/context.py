"""The ids that follow a request from one role to the next. Clients load this, so it is light."""

import random
import re
from collections.abc import Mapping
from contextvars import ContextVar
from typing import Any

REQUEST_ID = "x-request-id"

Headers = tuple[tuple[str, str], ...]

CARRIED: ContextVar[Headers] = ContextVar("carried", default=())
"""What the call or task under way passes to those that it makes: its request id and any trace."""

_well_formed = re.compile(r"[\w.:/+=-]{1,128}", re.ASCII).fullmatch


def request_id(headers: Mapping[str, Any]) -> str:
    """The caller's id if it is fit for a log, and otherwise a fresh one."""
    given = headers.get(REQUEST_ID)
    return given if given and _well_formed(given) else random.getrandbits(64).to_bytes(8).hex()
