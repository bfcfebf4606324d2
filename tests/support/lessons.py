"""One learner of a skills course, taught with no service."""

from datetime import timedelta

import pytest

from tests.support.courses import START, engine
from tutelage import Answer, Event, Options, Practice
from tutelage.core.replay import advance, pack, replay, unpack
from tutelage.skills.teachers import TEACHERS

STOP_RULES = ("whole-learner", "threshold", "streak", "similarity", "stability")
every_teacher = pytest.mark.parametrize("name", TEACHERS)
every_stop_rule = pytest.mark.parametrize("stop", STOP_RULES)


def items_for(*skills, each=4):
    return {f"{skill}{n}": [skill] for skill in skills for n in range(each)}


class Lesson:
    """It takes the arguments of `course`. Events are a minute apart, unless `now` is moved."""

    def __init__(self, *arguments, **settings):
        self.engine = engine(*arguments, **settings)
        self.model, self.log, self.now = self.engine.model, [], START
        self.state = replay(self.model, "ada", ())

    def do(self, *interactions):
        for done in interactions:
            self.log.append(Event(str(len(self.log)), done, self.now))
            self.now += timedelta(minutes=1)
            state = advance(self.model, self.state, self.log[-1:])
            state = state or replay(self.model, "ada", self.log)
            self.state = unpack(self.model, "ada", pack(self.model, state))

    def drill(self, skill, scores, each=4):
        for score in scores:
            self.do(Answer(f"{skill}{len(self.log) % each}", score))

    def choice(self, **options):
        state, belief = self.state, self.model.as_of(self.state.belief, self.now)
        return self.engine.teacher.decide(
            belief, state.progress, Options(**options), state.randomness
        )

    def next(self, **options):
        return self.choice(**options).action

    def teach(self, score, most=400, **options):
        """The actions until a stop. `score` is a number, or gives one for an action."""
        actions = []
        while isinstance(action := self.next(**options), Practice):
            assert len(actions) < most
            actions.append(action)
            self.do(action.answered(float(score(action) if callable(score) else score)))
        return actions

    @property
    def skills(self):
        return self.model.describe(self.model.as_of(self.state.belief, self.now), ()).skills

    def replays_alike(self):
        return pack(self.model, replay(self.model, "ada", self.log)) == pack(self.model, self.state)
