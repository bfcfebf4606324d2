"""Flash-card review logs, as FSRS's tools exchange them."""

import polars as pl

from tutelage.core.errors import InvalidArgument
from tutelage.core.wording import quote
from tutelage.formats.logs.cells import Skip, read_number
from tutelage.formats.logs.dialects.plain import USUAL_NAMES, Dialect, own_skill
from tutelage.formats.logs.rows import RowBatch

_RATINGS = ("manual", "again", "hard", "good", "easy")


class Reviews(Dialect):
    """A card is an item. Only the rating 1, "again", is a lapse."""

    name = "flash-cards"
    signs = [
        "card_id review_rating",
        "card_id rating review_datetime",
        "card_id rating review_time",
    ]
    usual = USUAL_NAMES | {
        "item": "card_id",
        "score": "",
        "rating": "review_rating rating",
        "time": "review_time review_datetime",
        "milliseconds": "review_duration",
    }
    needed = ("score rating", "item")

    def survey(self) -> None:
        if "rating" in self.positions:
            self.columns.setdefault("score", self.header[self.positions["rating"]])
        if "learner" not in self.positions and not self.options.learner:
            remedy = "to keep people apart, pass --as-learner ID"
            self.remarks.append(f"it names no learner, so all reviews are by 'me'; {remedy}")

    def adapt(self, rows: RowBatch) -> None:
        if "learner" not in rows:
            rows.set(learner=pl.lit("me"))
        own_skill(rows)
        if "score" not in rows:
            rows.parse("score", _score, "rating")


def _score(cell: str) -> str:
    rating = _RATINGS.index(word) if (word := cell.lower()) in _RATINGS else read_number(word)
    if rating not in range(len(_RATINGS)):
        raise InvalidArgument(f"{quote(cell)} is not a rating; expected 1 to 4")
    if not rating:
        raise Skip("for being a change of schedule, and not a review")
    return "0" if rating == 1 else "1"


class Revlog(Reviews):
    """Anki's own table, in which a review's id is its time, and `time` is how long it took."""

    name = "anki"
    signs = ["id cid ease last_ivl"]
    usual = Reviews.usual | {"item": "cid", "rating": "ease", "time": "id", "milliseconds": "time"}
