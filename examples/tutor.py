"""Take one of the bundled courses in a terminal. Start `tutelage serve` first, then:

python examples/tutor.py animals    # or fractions, or insects
"""

import argparse
import time
from collections.abc import Sequence
from contextlib import suppress
from importlib.resources import files
from typing import Any

from tutelage import Answer, Ask, Client, Practice, ShowExample, Stop, Teach, Test, TutelageError


def choose(question: str, options: Sequence[str]) -> int:
    menu = "".join(f"  {number}. {option}\n" for number, option in enumerate(options, 1))
    numbers = [str(number + 1) for number in range(len(options))]
    while (reply := input(f"\n{question}\n{menu}> ").strip()) not in numbers:
        print(f"Type a number from 1 to {len(options)}.")
    return numbers.index(reply)


def present(action: Practice | ShowExample | Teach | Ask | Test, course: dict[str, Any]) -> Any:
    """Put an action before the learner, and return what to record."""
    names = course.get("classes") or course.get("concepts") or []
    match action:
        case Practice():  # the course holds no answers, so the learner marks their own
            verdict = choose(f"{action.payload}   Can you do it?", ["yes", "no"])
            return Answer(action.item, score=1.0 - verdict)
        case ShowExample():
            guess = names[choose(f"{action.payload}. What is it?", names)]
            print("Yes," if guess == action.label else "No,", action.label, action.explanation)
            if guess != action.label and action.contrast:
                print(action.contrast)
            return action.shown(guess)
        case Teach():
            verb = "does not show" if action.negative else "shows"
            input(f"\nPicture {action.image.payload}. It {verb} '{action.word.id}'. (Enter) ")
            return action.taught()
        case Ask():
            pictures = [image.payload for image in action.images]
            chosen = choose(f"Which fits '{action.word.id}' better?", pictures)
            return action.answered(action.images[chosen].id)
        case Test():
            asked = {q.id: f"Test: what is '{q.payload or q.id}'?" for q in action.questions}
            return action.taken({key: names[choose(text, names)] for key, text in asked.items()})


def take(client: Client, course_id: str, learner: str) -> None:
    if course_id not in {course.id for course in client.list_courses()}:
        client.apply_course(str(files("tutelage") / "samples" / f"{course_id}.yaml"))
    _, course = client.get_course(course_id)
    decision = client.next_action(course_id, learner)
    while not isinstance(decision.action, Stop):
        start = time.monotonic()
        done = present(decision.action, course)
        seconds = time.monotonic() - start
        decision = client.step(course_id, learner, done, duration=seconds, decision_id=decision.id)
    print(f"\n{decision.reason}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Take a bundled course. Ctrl-C keeps your place.")
    parser.add_argument("course", choices=["fractions", "insects", "animals"])
    parser.add_argument("--learner", default="me")
    parser.add_argument("--address", default="127.0.0.1:50051")
    arguments = parser.parse_args()
    try:
        with suppress(EOFError, KeyboardInterrupt), Client(arguments.address) as connection:
            take(connection, arguments.course, arguments.learner)
    except TutelageError as error:
        raise SystemExit(f"error: {error}") from None
