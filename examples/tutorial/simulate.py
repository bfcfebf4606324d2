"""Prints the export that docs/tutorial.md starts from: three classes of simulated pupils.

It has the blemishes of a real one: a title, its own column names, day-first dates and a bad row.
"""

import csv
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from random import Random

# One lesson a week on each skill: the chance of knowing it already, and of learning it at a try.
LESSONS = {
    "equivalent": (0.6, 0.25),
    "compare": (0.4, 0.2),
    "add": (0.1, 0.12),
    "mixed numbers": (0.05, 0.06),
}
CLASSES = {"7A": 1.5, "7B": 1.0, "7C": 0.5}  # how fast each learns
GUESS, SLIP = 0.12, 0.06
FIRST_LESSON = datetime(2025, 3, 3, 9, tzinfo=UTC)


def answers(items: list[dict[str, str]], pace: float, chance: Random) -> Iterator[list[str]]:
    """One pupil's. They stop at four right in a row, or at the lesson's last question."""
    for week, (skill, (prior, learn)) in enumerate(LESSONS.items()):
        time, known, streak = FIRST_LESSON + timedelta(weeks=week), chance.random() < prior, 0
        for item in items:
            if item["Skills"].split(";")[0] == skill and streak < 4:
                right = chance.random() < (1 - SLIP if known else GUESS)
                streak = streak + 1 if right else 0
                known = known or chance.random() < learn * pace
                time += timedelta(seconds=20 + int(100 * chance.random()))
                outcome = "Correct" if right else "Incorrect"
                yield [item["Question ID"], f"{time:%d/%m/%Y %H:%M:%S}", outcome]


def main() -> None:
    with Path(__file__).with_name("items.csv").open(encoding="utf-8") as file:
        items = list(csv.DictReader(file))
    chance = Random(0)
    rows = [
        [f"{100 * number + seat:04}", name, *answer]
        for number, (name, pace) in enumerate(CLASSES.items(), 1)
        for seat in range(1, 31)
        for answer in answers(items, pace, chance)
    ]
    rows[40][-1] = "Absent"
    print("Year 7 fractions: question history\n\nRoll no;Form;Question;Answered at;Result")
    print(*map(";".join, rows), sep="\n")


if __name__ == "__main__":
    main()
