"""The demo's concept lesson."""

from tutelage.cli.demos.platform import Platform
from tutelage.cli.output import say, table
from tutelage.concepts.parameters import THEORIES
from tutelage.core.actions import ShowExample, Test
from tutelage.core.events import ExampleShown, TestTaken
from tutelage.core.randomness import RandomStream
from tutelage.core.simulation import Pupil, compare
from tutelage.core.wording import count

SAMPLE = "insects"

_CLASS_SIZE = 100
_COMPARED_ON = 30
_BUDGET = 10
_TRUTH = {"alpha": 4.0, "noise": 0.02}


def run(platform: Platform, seed: int) -> None:
    first = platform.live()
    course = first.bundle.course
    content = (
        f"{len(course['examples'])} examples, {len(course['hypotheses'])} generated hypotheses"
    )
    say(f"Applied the concept course {platform.course}: {content}.", "")
    scenario = first.kind.scenario(first.course, first.bundle, _TRUTH | {"answers": True}, None)

    _tell_story(platform, "learner-1", scenario.pupil(RandomStream(str(seed), 0)))
    pupils = {
        f"pupil-{n}": scenario.pupil(RandomStream(f"{seed} {n}", 0)) for n in range(_CLASS_SIZE)
    }
    platform.teach(pupils, lambda name, action: pupils[name].respond(action))
    say("", f"Taught {_CLASS_SIZE} more, who learn by rules, and faster than the course assumes.")
    platform.refit(seed)
    old, new = (engine.bundle.model.parameters for engine in (first, platform.live()))
    changes = (
        f"{key} {old[key]:.2f} → {new[key]:.2f} ({true:.2f})" for key, true in _TRUTH.items()
    )
    say(f"Before → after, and the (truth): {', '.join(changes)}.")
    share = sum(new["shares"][-1]) if new.get("shares") else THEORIES[-1]
    say(f"The share who learn by rules: {THEORIES[-1]:.2f} → {share:.2f} (1.00).", "")

    scenario = first.kind.scenario(first.course, first.bundle, {}, _BUDGET)
    results = compare(scenario, first.kind.teachers, _COMPARED_ON, seed)
    rows = [(name, f"{result.mean:.3f} ± {result.stderr:.3f}") for name, result in results.items()]
    say(f"Compared on {_COMPARED_ON} simulated learners of other theories:")
    say(*table(("teacher", scenario.metric.words), rows))


def _tell_story(platform: Platform, name: str, pupil: Pupil) -> None:
    rows, examples = [], 0
    for action, interaction in platform.tutor(name, pupil.respond):
        if isinstance(action, ShowExample) and isinstance(interaction, ExampleShown):
            examples += 1
            error = f"{action.expected_error:.2f} {'#' * round(action.expected_error * 40)}"
            rows.append((action.payload, interaction.choice, action.label, error))
        elif isinstance(action, Test) and isinstance(interaction, TestTaken):
            rows.append((f"a test on {len(action.questions)} insects", "", "", ""))
    say(
        "One simulated learner's lesson:",
        *table(("example", "guess", "label", "expected error before"), rows),
        f"Stopped after {count(examples, 'example')}, {action.reason}.",
    )
