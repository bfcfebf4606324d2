"""The demo's placement: of a learner who already knows most of a course, and of a guesser."""

from tutelage.cli.demos.platform import Platform
from tutelage.cli.output import say, table
from tutelage.core.actions import Practice
from tutelage.core.randomness import RandomStream
from tutelage.core.wording import count, first_few
from tutelage.skills.course import SkillsCourse
from tutelage.skills.models.by_skill import BktModel
from tutelage.skills.parameters import Parameters
from tutelage.skills.simulation.pupils import BktPupil, PupilTraits, SkillsPupil

SAMPLE = "arithmetic"


def run(platform: Platform, seed: int) -> None:
    course = platform.live().course
    assert isinstance(course, SkillsCourse)
    say(f"Applied the skills course {platform.course}: {len(course.skills)} skills, and placement.")
    truth = BktModel(course, Parameters())
    parameters = dict(zip(truth.skill_index, truth.parameters, strict=True))

    def pupil(name: str, traits: PupilTraits) -> SkillsPupil:
        return BktPupil(truth, parameters, RandomStream(f"{seed} {name}", 0), traits)

    newcomer = pupil("newcomer", PupilTraits(pupils="partway", known=0.7))
    say(f"A simulated newcomer already knows {sum(newcomer.known.values())} of them.")
    say("Each item is a template, which a platform would fill with new numbers each time.")
    rows = _place(platform, "newcomer", newcomer)
    say(
        *table(("skill", "a question like", "answer"), rows),
        *_verdict(platform, "newcomer", newcomer),
    )

    guesser = pupil("guesser", PupilTraits(pupils="guesser"))
    _place(platform, "guesser", guesser)
    say("", "And one who only guesses:", *_verdict(platform, "guesser", guesser))


def _place(platform: Platform, name: str, pupil: SkillsPupil) -> list[tuple[str, str, str]]:
    """Ask the placement's questions, and return a row for each."""
    rows, action = [], platform.client.next_action(platform.course, name).action
    while isinstance(action, Practice) and action.placement:
        answer = pupil.respond(action)
        rows.append(
            (action.skill, action.payload, "right" if getattr(answer, "score", 0) else "wrong")
        )
        action = platform.client.step(platform.course, name, answer).action
    return rows


def _verdict(platform: Platform, name: str, pupil: SkillsPupil) -> list[str]:
    found = platform.client.get_learner(platform.course, name)
    skipped = [skill for skill, state in found.skills.items() if state.mastered]
    unknown = sum(not pupil.known[skill] for skill in skipped)
    outcome = (
        f"{count(len(skipped), 'skill')}, {unknown} of them wrongly" if skipped else "no skills"
    )
    score = found.expected_score
    assert score
    return [
        f"Placed after {count(found.events, 'question')}. Skipped {outcome}.",
        f"Expected score {score.mean:.0%} ({score.low:.0%} to {score.high:.0%}). "
        f"Ready to learn: {first_few(found.ready)}.",
    ]
