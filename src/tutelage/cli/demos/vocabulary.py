"""The demo's vocabulary lesson."""

from tutelage.cli.demos.platform import Platform
from tutelage.cli.output import say, table
from tutelage.core.actions import Teach, Test
from tutelage.core.events import TestTaken
from tutelage.core.randomness import RandomStream

SAMPLE = "animals"

_LISTED = 8


def run(platform: Platform, seed: int) -> None:
    live = platform.live()
    course = live.bundle.course
    content = f"{len(course['words'])} words, {len(course['images'])} ambiguous pictures"
    say(f"Applied the vocabulary course {platform.course}: {content}.", "")
    pupil = live.kind.scenario(live.course, live.bundle, {}, None).pupil(RandomStream(str(seed), 0))
    means = {word["id"]: word["means"] for word in course["words"]}

    rows, teaches = [], 0
    for action, done in platform.tutor("learner-1", pupil.respond):
        if isinstance(action, Teach) and (teaches := teaches + 1) <= _LISTED:
            picture = f"{'not ' if action.negative else ''}{action.image.payload}"
            bar = f"{action.goodness:.2f} {'#' * round(action.goodness * 20)}"
            rows.append(("teach", action.word.id, picture, bar))
        elif isinstance(action, Test) and isinstance(done, TestTaken):
            right = sum(answer.outcome == means[answer.question_id] for answer in done.responses)
            rows.append(
                ("test", "", f"{right} of {len(done.responses)} right, after {teaches} teaches", "")
            )
    say(
        "One simulated learner's first teaches, and their tests:",
        *table(("action", "word", "picture, or result", "belief in the right meaning"), rows),
        f"Stopped after {pupil.score():.0f} simulated seconds, {action.reason}.",
    )
