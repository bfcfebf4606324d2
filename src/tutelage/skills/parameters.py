"""A release's BKT parameters, and how fitted values combine with those a course file declares."""

from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import asdict, replace

from tutelage.core.releases import Model, read_parameters
from tutelage.core.wording import finding
from tutelage.skills import bkt
from tutelage.skills.course import Skill, SkillsCourse

_Chance = Annotated[float, Meta(ge=0, lt=1)]
_Noise = Annotated[float, Meta(ge=1e-6, lt=1)]

_LONG_RUN = 30
_STABLE_WITHIN = 0.01
_EVEN_ODDS = 0.5


class SkillParameters(Struct, frozen=True):
    """One skill's parameters, and how many answers they were fitted on."""

    init: _Chance
    learn: _Chance
    guess: _Noise
    slip: _Noise
    forget: _Chance
    answers: Annotated[int, Meta(ge=0)] = 0

    @property
    def values(self) -> tuple[float, float, float, float, float]:
        return self.init, self.learn, self.guess, self.slip, self.forget

    @property
    def coherent(self) -> bool:
        """Whether knowing the skill makes a right answer likelier, and also knowing it later."""
        return self.guess + self.slip < 1 and self.learn + self.forget < 1

    def ceiling(self) -> float:
        """The mastery, before forgetting, that a long run of right answers reaches."""
        # Working on unnormalised weights is several times quicker than updating step by step.
        known, unknown = self.init, 1 - self.init
        kept, lost = (1 - self.slip) * (1 - self.forget), (1 - self.slip) * self.forget
        learned, missed = self.guess * self.learn, self.guess * (1 - self.learn)
        for _ in range(_LONG_RUN - 1):
            known, unknown = known * kept + unknown * learned, known * lost + unknown * missed
        posterior = bkt.observe(known / (known + unknown), True, self.guess, self.slip)
        return bkt.transition(posterior, self.learn, 0.0)

    def right_answers_needed(self, threshold: float) -> int | None:
        """How many right answers in a row take a new learner to mastery. None if no run does."""
        mastery, target = self.init, self.target(threshold)
        for answers in range(1, _LONG_RUN + 1):
            posterior = bkt.observe(mastery, True, self.guess, self.slip)
            if bkt.transition(posterior, self.learn, 0.0) >= target:
                return answers
            mastery = bkt.transition(posterior, self.learn, self.forget)
        return None

    def target(self, threshold: float) -> float:
        """The mastery at which the skill counts as mastered.

        It is the threshold, if right answers can reach that. Otherwise it is the point at which
        more right answers would raise P(correct) by less than `_STABLE_WITHIN`. That point is never
        put below even odds, so it too can be out of reach.
        """
        ceiling = self.ceiling()
        if ceiling >= threshold:
            return threshold
        # If answers say little, P(correct) is stable from the start. Still require some progress.
        stable = max(ceiling - _STABLE_WITHIN / (1 - self.guess - self.slip), 0.9 * ceiling)
        return min(threshold, max(stable, _EVEN_ODDS))

    def hopeless(self, threshold: float) -> bool:
        """Whether right answers cannot reach even the `target`."""
        return self.ceiling() < min(threshold, _EVEN_ODDS)


DEFAULTS = SkillParameters(init=0.3, learn=0.15, guess=0.2, slip=0.1, forget=0.0)


class Decay(Struct, frozen=True):
    """Forgetting over time. Each spaced success multiplies the half-life by `growth`."""

    half_life_days: Annotated[float, Meta(ge=1e-6, le=1e9)]
    growth: Annotated[float, Meta(ge=1, le=1e3)]

    def retention(self, seconds: bkt.Value, successes: bkt.Value) -> bkt.Value:
        """The fraction of mastery that is left after so long, and so many spaced successes."""
        days = seconds / bkt.DAY
        share: bkt.Value = 0.5 ** (days / self.half_life_days * self.growth**-successes)
        return share


class Prior(Struct, frozen=True):
    """The values toward which a fit shrinks each skill. No `decay` means none over time."""

    values: list[float]
    decay: Decay | None = None
    decay_deviation: float = 1.0


class Variant(Struct, frozen=True):
    """The values that replace a skill's own on one item or resource."""

    learn: _Chance
    guess: _Noise
    slip: _Noise


class Detail(Struct, frozen=True, omit_defaults=True):
    """What a fit found about a skill, beyond its five parameters."""

    learners: int | None = None
    correct: int | None = None
    at_bound: tuple[str, ...] = ()
    decay: Decay | None = None
    items: dict[str, Variant] = {}
    resources: dict[str, Variant] = {}


class FitGrading(Struct, frozen=True):
    """How a fit graded its log.

    Attributes:
        partial: Whether any score was strictly between 0 and 1. None if that is not known.
    """

    pass_score: Annotated[float, Meta(gt=0, le=1)] | None
    partial: bool | None = None

    def suits(self, pass_score: float | None) -> bool:
        """Whether this pass score would have graded the fit's log in the same way.

        No pass score and a pass score of 1 are taken to differ only if the log is known to have had
        partial scores.
        """
        if self.partial is None:
            return (self.pass_score or 1.0) == (pass_score or 1.0)
        return self.pass_score == pass_score or not self.partial


class Parameters(Struct, frozen=True):
    """Parameters by skill id, and the pooled ones that are used for any other skill.

    Attributes:
        decay: The pooled rate of forgetting over time, if there is any.
        predictor: The parameters of a predictor that supplies P(correct) in place of BKT, as
            `predictors.load` reads them.
        candidates: If `auto` chose the model, the held-out log loss of each model that it tried.
        placement: What a refit learned for placement, as `FactorParameters.read` reads it.
    """

    pooled: SkillParameters = DEFAULTS
    skills: dict[str, SkillParameters] = {}
    details: dict[str, Detail] = {}
    decay: Decay | None = None
    predictor: dict[str, Any] | None = None
    candidates: dict[str, float] = {}
    grading: FitGrading | None = None
    placement: dict[str, Any] | None = None

    @classmethod
    def from_model(cls, model: Model) -> "Parameters":
        return read_parameters(model, cls)

    def to_model(self, name: str) -> Model:
        # Through JSON, so that it equals what comes back from a file or the store.
        values = msgspec.json.decode(msgspec.json.encode(self))
        used = {key: value for key, value in values.items() if value or key == "skills"}
        return Model(kind="skills", name=name, parameters=used)

    def of(self, skill: Skill) -> SkillParameters:
        """A skill's parameters: the fitted ones, or else the declared and pooled ones."""
        return self.skills.get(skill.id) or self._unfitted(skill)

    def variants(self, skill: str, own: SkillParameters) -> list[SkillParameters]:
        """A skill's parameters on each item and resource that has values of its own."""
        detail = self.details.get(skill, Detail())
        found = (*detail.items.values(), *detail.resources.values())
        return [replace(own, **asdict(variant)) for variant in found]

    def weakest(self, skill: Skill) -> SkillParameters:
        """Of a skill's parameters and their variants, those with the lowest `ceiling`."""
        own = self.of(skill)
        variants = self.variants(skill.id, own)
        return min(own, *variants, key=SkillParameters.ceiling) if variants else own

    def revised(self, old: Skill | None, new: Skill) -> SkillParameters:
        """A skill's parameters after its entry in the course file changes from `old` to `new`.

        Fitted values are kept, except for those whose declared value changed.
        """
        current = self.of(old or new)
        if old is None or old.declared == new.declared:
            return current
        if not current.answers:
            return self._unfitted(new)
        merged = replace(current, **dict(new.declared.items() - old.declared.items()))
        return merged if merged.coherent else self._unfitted(new)

    def _unfitted(self, skill: Skill) -> SkillParameters:
        over_pooled = replace(self.pooled, **skill.declared, answers=0)
        return over_pooled if over_pooled.coherent else declared_parameters(skill)

    def unsound(self) -> list[str]:
        """The skills whose parameters break the bounds that every fit obeys."""
        named = [("(pooled)", self.pooled), *self.skills.items()]
        for name in self.details:
            named += [
                (name, own) for own in self.variants(name, self.skills.get(name, self.pooled))
            ]
        return list(dict.fromkeys(name for name, own in named if not bkt.is_sound(*own.values)))


def declared_parameters(skill: Skill) -> SkillParameters:
    """The values that the author gave, with the defaults for the rest."""
    return replace(DEFAULTS, **skill.declared)


def threshold_findings(course: SkillsCourse, parameters: Parameters) -> list[str]:
    """Under `stop: threshold`, name the skills whose threshold right answers cannot reach."""
    if not course.teacher.by_threshold:
        return []
    stable: list[str] = []
    hopeless: list[str] = []
    for skill in course.skills:
        own, threshold = parameters.weakest(skill), course.threshold_of(skill)
        if not skill.retired and own.ceiling() < threshold:
            (hopeless if own.hopeless(threshold) else stable).append(skill.id)
    cause = "right answers cannot reach the threshold"
    return [
        *finding(f"{cause}, so a stable prediction counts as mastery", stable),
        *finding(f"{cause} or even odds, so learners will end stuck", hopeless),
    ]
