"""The demo's skills lesson."""

from tutelage.cli.demos.platform import Platform
from tutelage.cli.output import say, table
from tutelage.core.actions import Practice
from tutelage.core.events import Answer
from tutelage.core.randomness import Dice
from tutelage.core.words import count
from tutelage.skills.model import BktModel
from tutelage.skills.parameters import Parameters, SkillParameters
from tutelage.skills.simulation import SkillsPupil

SAMPLE = "fractions"

_CLASS_SIZE = 500
_TRUTH = {
    "equivalent": SkillParameters(init=0.65, learn=0.35, guess=0.10, slip=0.05, forget=0.0),
    "add": SkillParameters(init=0.10, learn=0.12, guess=0.35, slip=0.10, forget=0.0),
    "multiply": SkillParameters(init=0.50, learn=0.30, guess=0.15, slip=0.08, forget=0.0),
    "divide": SkillParameters(init=0.10, learn=0.15, guess=0.30, slip=0.15, forget=0.0),
}


def run(platform: Platform, seed: int) -> None:
    first = platform.live()
    model = first.model
    assert isinstance(model, BktModel)
    content = f"{len(_TRUTH)} skills, {len(model.course.items)} items"
    say(f"Applied the skills course {platform.course}: {content}.", "")

    def pupil(name: str) -> SkillsPupil:
        return SkillsPupil(model, _TRUTH, Dice(f"{seed} {name}", 0))

    def class_of(year: str) -> dict[str, SkillsPupil]:
        return {name: pupil(name) for name in (f"{year}-{n}" for n in range(_CLASS_SIZE))}

    _tell_story(platform, "learner-1", pupil("learner-1"))
    before = _teach(platform, class_of("first"))
    say("", f"Taught {_CLASS_SIZE:,} more simulated learners on default parameters.")
    platform.refit(seed, "bkt")  # the learners' own model, so that parameters can be compared
    _show_parameters(*(Parameters.from_model(e.bundle.model) for e in (first, platform.live())))

    after = _teach(platform, class_of("second"))
    header = (f"{_CLASS_SIZE:,} simulated learners", "questions each", "masteries that were false")
    say("", *table(header, [("before the refit", *before), ("after it (a new class)", *after)]))


def _tell_story(platform: Platform, name: str, pupil: SkillsPupil) -> None:
    rows = []
    for action, answer in platform.tutor(name, pupil.respond):
        if isinstance(action, Practice) and isinstance(answer, Answer):
            skills = platform.client.get_learner(platform.course, name).skills
            mastery = skills[action.skill].mastery
            outcome = "right" if answer.score else "wrong"
            bar = f"{mastery:.2f} {'#' * round(mastery * 20)}"
            rows.append((action.skill, action.payload, f"{action.p_correct:.2f}", outcome, bar))
    say(
        "One simulated learner's story:",
        *table(("skill", "question", "P(correct)", "answer", "mastery after"), rows),
        f"Stopped after {count(len(rows), 'question')}, {action.reason}.",
    )


def _teach(platform: Platform, pupils: dict[str, SkillsPupil]) -> tuple[str, str]:
    """Teach a class to the end, and return its questions each and its false masteries."""
    questions = platform.teach(pupils, lambda name, action: pupils[name].respond(action))
    truths = [
        pupil.known[skill]
        for name, pupil in pupils.items()
        for skill, state in platform.client.get_learner(platform.course, name).skills.items()
        if state.mastered
    ]
    return f"{questions / len(pupils):.1f}", f"{truths.count(False) / len(truths):.1%}"


def _show_parameters(old: Parameters, new: Parameters) -> None:
    names = ("init", "learn", "guess", "slip")
    rows = []
    for skill, truth in _TRUTH.items():
        values = zip(old.skills[skill].values, new.skills[skill].values, truth.values, strict=True)
        cells = [f"{was:.2f} → {now:.2f} ({true:.2f})" for was, now, true in values]
        rows.append((skill, *cells[: len(names)]))
    say("Parameters before → after, and the (truth) that the simulation hid:")
    say(*table(("skill", *names), rows))
