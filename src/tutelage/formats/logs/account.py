"""What became of each row of a log."""

from array import array
from collections import Counter, defaultdict
from functools import partial
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from tutelage.core.wording import count

Fate = Literal["kept", "merged", "skipped"]


class Account:
    """Every row is kept, merged or skipped. A kept one is listed only if there is more to say.

    Attributes:
        unit: What rows' numbers count, such as "line".
        remarks: What was assumed about the file as a whole.
        causes: Those of bad rows that have a reason of their own in the account.
    """

    def __init__(self, unit: str) -> None:
        self.unit, self.kept = unit, 0
        self.remarks: list[str] = []
        self.causes: set[str] = set()
        self._lines: dict[tuple[Fate, str], array[int]] = defaultdict(partial(array, "i"))

    def note(self, fate: Fate, reason: str, lines: ArrayLike) -> None:
        """`reason` completes "3 rows ..." if they were kept, or else "3 rows skipped ..."."""
        if numbers := np.asarray(lines, np.intc).tobytes():
            self._lines[fate, reason].frombytes(numbers)

    def totals(self) -> dict[str, int]:
        totals: Counter[str] = Counter(kept=0, merged=0, skipped=0)
        for (fate, _), lines in self._lines.items():
            totals[fate] += len(lines)
        return {**totals, "kept": self.kept}

    def findings(self) -> list[dict[str, Any]]:
        """Each reason with all of its lines, written like "3-5,9"."""
        return [
            {"fate": fate, "reason": reason, "rows": len(lines), "lines": _ranges(lines)}
            for (fate, reason), lines in self._in_order()
        ]

    def notes(self) -> list[str]:
        return [
            f"{count(len(lines), 'row')} {reason if fate == 'kept' else f'{fate} {reason}'} "
            f"(first on {self.unit} {np.min(lines)})"
            for (fate, reason), lines in self._in_order()
        ] + self.remarks

    def _in_order(self) -> list[tuple[tuple[Fate, str], "array[int]"]]:
        return sorted(self._lines.items(), key=lambda finding: np.min(finding[1]))


def _ranges(lines: "array[int]") -> str:
    distinct = np.unique(lines)
    gaps = np.diff(distinct) > 1
    ends = zip(distinct[np.r_[True, gaps]], distinct[np.r_[gaps, True]], strict=True)
    return ",".join(f"{first}-{last}" if last > first else str(first) for first, last in ends)
