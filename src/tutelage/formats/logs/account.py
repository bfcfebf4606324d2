"""What became of each row of a log."""

from array import array
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from tutelage.core.wording import count

Fate = Literal["kept", "merged", "skipped"]
_MOST_REASONS = 30


class Account:
    """Every row is kept, merged or skipped. A kept one is listed only if there is more to say.

    Attributes:
        unit: What rows' numbers count, such as "line".
        remarks: What was assumed about the file as a whole.
    """

    def __init__(self, unit: str) -> None:
        self.unit, self.kept = unit, 0
        self.remarks: list[str] = []
        self._lines: dict[tuple[Fate, str], array[int]] = {}

    def note(self, fate: Fate, reason: str, lines: ArrayLike) -> None:
        """`reason` completes "3 rows ..." if they were kept, or else "3 rows skipped ..."."""
        if numbers := np.asarray(lines, np.intc).tobytes():
            self._lines.setdefault((fate, reason), array("i")).frombytes(numbers)

    def note_bad(self, cause: str, lines: ArrayLike) -> None:
        reason = f"as bad: {cause}"
        is_listed = len(self._lines) < _MOST_REASONS or ("skipped", reason) in self._lines
        self.note("skipped", reason if is_listed else "as bad, for other causes", lines)

    def totals(self) -> dict[str, int]:
        def total(fate: Fate) -> int:
            return sum(len(lines) for (own, _), lines in self._lines.items() if own == fate)

        return {"kept": self.kept, "merged": total("merged"), "skipped": total("skipped")}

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


def _ranges(lines: ArrayLike) -> str:
    gaps = np.diff(distinct := np.unique(lines)) > 1
    ends = zip(distinct[np.r_[True, gaps]], distinct[np.r_[gaps, True]], strict=True)
    return ",".join(f"{first}-{last}" if last > first else str(first) for first, last in ends)
