"""The demo's skills lesson. Its learners follow additive factors, and not BKT."""

from statistics import fmean

from tutelage.cli.demos.platform import Platform
from tutelage.cli.output import say, table
from tutelage.core.actions import Practice
from tutelage.core.events import Answer
from tutelage.core.randomness import RandomStream
from tutelage.core.wording import count
from tutelage.skills.course import SkillsCourse
from tutelage.skills.models.by_skill import BktModel
from tutelage.skills.parameters import Parameters, SkillParameters
from tutelage.skills.simulation.pupils import AdditivePupil, BktPupil, PupilTraits, SkillsPupil

SAMPLE = "fractions"

_CLASS_SIZE = 200
_TRUTH = {  # how easy each skill is at first, and how fast it is learned
    "equivalent": SkillParameters(init=0.85, learn=0.35, guess=0.2, slip=0.05, forget=0.0),
    "add": SkillParameters(init=0.15, learn=0.25, guess=0.2, slip=0.05, forget=0.0),
    "multiply": SkillParameters(init=0.75, learn=0.3, guess=0.2, slip=0.05, forget=0.0),
    "divide": SkillParameters(init=0.3, learn=0.25, guess=0.2, slip=0.05, forget=0.0),
}


def run(platform: Platform, seed: int) -> None:
    course = platform.live().course
    assert isinstance(course, SkillsCourse)
    content = f"{len(course.skills)} skills, {len(course.items)} items"
    say(f"Applied the skills course {platform.course}: {content}.")
    truth = BktModel(course, Parameters(skills=_TRUTH))

    def pupil(name: str) -> SkillsPupil:
        return AdditivePupil(
            truth, RandomStream(f"{seed} {name}", 0), PupilTraits(pupils="additive")
        )

    def class_of(year: str) -> dict[str, SkillsPupil]:
        return {name: pupil(name) for name in (f"{year}-{n}" for n in range(_CLASS_SIZE))}

    before = _teach(platform, truth, class_of("first"))
    say(f"Taught {_CLASS_SIZE:,} simulated learners, with no fit.", "")
    platform.refit(seed)
    after = _teach(platform, truth, class_of("second"))
    header = ("", "questions each", "skills mastered", "masters' true chance of a right answer")
    say(*table(header, [("before the refit", *before), ("after it (a new class)", *after)]), "")

    _tell_story(platform, "learner-1", pupil("learner-1"))
    guesser = BktPupil(
        truth, _TRUTH, RandomStream(f"{seed} guesser", 0), PupilTraits(pupils="guesser")
    )
    _sum_up(platform, "guesser", guesser)


def _teach(platform: Platform, truth: BktModel, pupils: dict[str, SkillsPupil]) -> list[str]:
    """Teach a class to the end, and return its row of the table."""
    questions = platform.teach(pupils, lambda name, action: pupils[name].respond(action))
    chances = [
        pupil.typical_chance(truth.skill_index[skill])
        for name, pupil in pupils.items()
        for skill, state in platform.client.get_learner(platform.course, name).skills.items()
        if state.mastered
    ]
    mastered = len(chances) / len(pupils) / len(_TRUTH)
    return [f"{questions / len(pupils):.1f}", f"{mastered:.0%}", f"{fmean(chances):.2f}"]


def _tell_story(platform: Platform, name: str, pupil: SkillsPupil) -> None:
    rows = []
    for action, answer in platform.tutor(name, pupil.respond):
        if isinstance(action, Practice) and isinstance(answer, Answer):
            state = platform.client.get_learner(platform.course, name).skills[action.skill]
            outcome = "right" if answer.score else "wrong"
            bar = f"{state.mastery:.2f} {'#' * round(state.mastery * 20)}"
            cells = (action.skill, action.payload, f"{action.p_correct:.2f}", outcome)
            rows.append((*cells, bar + " mastered" * state.mastered))
    say(
        "One simulated learner's story:",
        *table(("skill", "question", "P(correct)", "answer", "mastery after"), rows),
        f"Stopped after {count(len(rows), 'question')}, {action.reason}.",
    )


def _sum_up(platform: Platform, name: str, pupil: SkillsPupil) -> None:
    marks = dict.fromkeys(_TRUTH, "")
    for action, answer in platform.tutor(name, pupil.respond):
        if isinstance(action, Practice) and isinstance(answer, Answer):
            marks[action.skill] += "+" if answer.score else "-"
    skills = platform.client.get_learner(platform.course, name).skills
    rows = [(skill, own, f"{skills[skill].mastery:.2f}") for skill, own in marks.items() if own]
    say(
        "",
        "And one who only guesses:",
        *table(("skill", "answers (+ is right)", "mastery"), rows),
        f"Stopped, {action.reason}.",
    )
