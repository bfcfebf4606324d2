"""BKT, slowly and obviously. It shares no code with the engine."""

import math
from itertools import product

CAP = 1 - 1e-7
NAMES = ("init", "learn", "guess", "slip", "forget")
WRONG, RIGHT, ASSESSED_WRONG, ASSESSED_RIGHT, INSTRUCTED = range(5)


def trace(parameters, answers):
    """P(correct) before each answer, and mastery after it."""
    mastery, learn, guess, slip, forget = (parameters.get(name, 0.0) for name in NAMES)
    predictions, masteries = [], []
    for right in answers:
        p = mastery * (1 - slip) + (1 - mastery) * guess
        u = mastery * (1 - slip) / p if right else mastery * slip / (1 - p)
        mastery = min(u * (1 - forget) + (1 - u) * learn, CAP)
        predictions.append(p)
        masteries.append(mastery)
    return predictions, masteries


def mastery_after(parameters, answers):
    return [parameters["init"], *trace(parameters, answers)[1]][-1]


def simulate(parameters, length, rng):
    known, answers = rng.random() < parameters["init"], []
    for _ in range(length):
        answers.append(rng.random() < (1 - parameters["slip"] if known else parameters["guess"]))
        known = rng.random() < (1 - parameters["forget"] if known else parameters["learn"])
    return answers


def _coin_flips(steps, path):
    """Each (parameter, came up) that it takes for the hidden `path` to give `steps`."""
    yield "init", path[0]
    for i, (step, known) in enumerate(zip(steps, path, strict=True)):
        if step != INSTRUCTED:
            right = step in (RIGHT, ASSESSED_RIGHT)
            yield ("slip", not right) if known else ("guess", right)
        if i + 1 < len(path):
            changed = path[i + 1] != known
            if step in (ASSESSED_WRONG, ASSESSED_RIGHT):
                yield "never", changed
            else:
                yield "forget" if known else "learn", changed


def enumerate_paths(parameters, steps):
    """A sequence's likelihood, and each parameter's expected successes and trials."""
    chances = {**parameters, "never": 0.0}
    total, successes, trials = 0.0, dict.fromkeys(chances, 0.0), dict.fromkeys(chances, 0.0)
    for path in product((False, True), repeat=len(steps)):
        flips, weight = list(_coin_flips(steps, path)), 1.0
        for name, came_up in flips:
            weight *= chances[name] if came_up else 1 - chances[name]
        total += weight
        for name, came_up in flips:
            successes[name] += weight * came_up
            trials[name] += weight
    return total, [successes[n] / total for n in NAMES], [trials[n] / total for n in NAMES]


def wrong_answers_behave(parameters):
    """No run of them reaches 0.95, and 40 of them bring the cap below it."""

    def before_forgetting(start, count):
        for mastery in [start, *trace({**parameters, "init": start}, [False] * (count - 1))[1]]:
            yield trace({**parameters, "init": mastery, "forget": 0.0}, [False])[1][0]

    return (
        parameters["guess"] + parameters["slip"] < 1
        and max(before_forgetting(parameters["init"], 300)) < 0.95 + 1e-9
        and list(before_forgetting(CAP, 40))[-1] < 0.95 + 1e-9
    )


def log_likelihood(parameters, answers):
    chances = zip(trace(parameters, answers)[0], answers, strict=True)
    return sum(math.log(p if right else 1 - p) for p, right in chances)


def with_everything(skill, items, history, ability=0.0):
    """P(correct) before each (item, right, day) on one skill, whose half-life is in days."""

    def shifted(chance, log_odds):
        return 1 / (1 + (1 - chance) / chance * math.exp(-log_odds))

    mastery, successes, last, predictions = skill["init"], 0.0, None, []
    for item, right, day in history:
        own, gap = skill | items.get(item, {}), 0.0 if last is None else day - last
        mastery *= 2 ** (-gap / (skill["half_life_days"] * skill["growth"] ** successes))
        own |= {"guess": shifted(own["guess"], ability), "slip": shifted(own["slip"], -ability)}
        (p,), (mastery,) = trace({**own, "init": mastery}, [right])
        predictions.append(p)
        successes, last = successes + right * min(gap, 1.0), day
    return predictions
