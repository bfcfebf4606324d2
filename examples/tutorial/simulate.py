"""Prints the export that docs/getting-started/tutorial.md starts from: simulated pupils.

It has the blemishes of a real one: a title, its own column names, day-first dates and a bad row.
"""

import csv
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from math import exp
from pathlib import Path
from random import Random

# One lesson a week on each skill: the log odds of a right answer at first, and what a try adds.
LESSONS = {
    "equivalent": (1.2, 0.35),
    "compare": (0.6, 0.3),
    "add": (-0.6, 0.25),
    "mixed numbers": (-1.2, 0.15),
}
CLASSES = {"7A": 0.7, "7B": 0.0, "7C": -0.7}  # each one's mean ability, in log odds
FIRST_LESSON = datetime(2025, 3, 3, 9, tzinfo=UTC)


def answers(items: list[dict[str, str]], ability: float, chance: Random) -> Iterator[list[str]]:
    """One pupil's. They stop at four right in a row, or after going through a lesson twice."""
    for week, (skill, (ease, gain)) in enumerate(LESSONS.items()):
        time, odds, streak = (
            FIRST_LESSON + timedelta(weeks=week),
            ease + chance.gauss(ability, 0.5),
            0,
        )
        for item in items * 2:
            if item["Skills"].split(";")[0] == skill and streak < 4:
                right = chance.random() < 1 / (1 + exp(-odds))
                streak = streak + 1 if right else 0
                odds += gain * (1 if right else 0.3)
                time += timedelta(seconds=20 + int(100 * chance.random()))
                outcome = "Correct" if right else "Incorrect"
                yield [item["Question ID"], f"{time:%d/%m/%Y %H:%M:%S}", outcome]


def main() -> None:
    with Path(__file__).with_name("items.csv").open(encoding="utf-8") as file:
        items = list(csv.DictReader(file))
    chance = Random(0)
    rows = [
        [f"{100 * number + seat:04}", name, *answer]
        for number, (name, mean) in enumerate(CLASSES.items(), 1)
        for seat in range(1, 31)
        for answer in answers(items, chance.gauss(mean, 0.8), chance)
    ]
    rows[40][-1] = "Absent"
    print("Year 7 fractions: question history\n\nRoll no;Form;Question;Answered at;Result")
    print(*map(";".join, rows), sep="\n")


if __name__ == "__main__":
    main()
