"""Concept courses, as the registry sees them."""

from collections.abc import Callable, Mapping
from importlib import import_module
from typing import Any

import msgspec
import numpy as np

from tutelage.concepts.baselines import RandomPicker, SetCoverPicker
from tutelage.concepts.course import ConceptCourse, TeacherSettings, check_structure
from tutelage.concepts.lesson import Drill, Lesson
from tutelage.concepts.model import HypothesisModel
from tutelage.concepts.parameters import MODEL_NAME, Parameters, rules_digest
from tutelage.concepts.picks import Picker
from tutelage.concepts.simulation import ConceptScenario, PupilTraits
from tutelage.concepts.space import Space
from tutelage.concepts.submodular import SubmodularPicker
from tutelage.concepts.synthesis import Synthesiser
from tutelage.core.courses import check_teacher, validate, with_retired
from tutelage.core.errors import InvalidArgument
from tutelage.core.ids import derive_id
from tutelage.core.protocols import OVERRIDDEN, Fitter, Revision, Spread
from tutelage.core.releases import Bundle, Model
from tutelage.core.words import first_few, quote

PICKERS: Mapping[str, Callable[[HypothesisModel, TeacherSettings], Picker]] = {
    "submodular": SubmodularPicker,
    "set-cover": SetCoverPicker,
    "random": RandomPicker,
}

_RARE = 0.3  # of an equal share


class ConceptsKind:
    """The `Kind` of concept courses."""

    models = (MODEL_NAME,)
    chooser = None
    teachers = tuple(PICKERS)

    def parse(self, values: dict[str, Any]) -> ConceptCourse:
        course = self.load(values)
        check_structure(course)
        check_teacher(course.teacher.name, PICKERS)
        return course

    def load(self, values: dict[str, Any]) -> ConceptCourse:
        return validate(ConceptCourse, values)

    def revise(self, live: Bundle | None, course: ConceptCourse) -> Revision:
        old = self.load(live.course) if live else course
        course = course.model_copy(update={"examples": with_retired(old.examples, course.examples)})
        if not course.hypotheses or (course.generated or "").startswith(rules_digest(course)):
            course = _with_hypotheses(course, old)
        before = Parameters.from_model(live.model) if live else Parameters.declared(course)
        after = before.revised(old, course)
        warnings = _findings(course)
        if before.has_prior_for(old) and not after.has_prior_for(course):
            warnings.append("the hypotheses or classes changed, so the fitted prior is not used")
        if not after.answers and after != Parameters.declared(course):
            warnings.append(f"{OVERRIDDEN} parameters")
        return Revision.of(live, old, course, after.to_model(), after != before, warnings)

    def faults(self, course: ConceptCourse, model: Model) -> list[str]:
        try:
            parameters = Parameters.from_model(model)
        except InvalidArgument as error:
            return [str(error)]
        if not parameters.prior:
            return []
        if not parameters.has_prior_for(course):
            return ["its prior is for other hypotheses or classes"]
        declared = Space(course).declared_prior
        rows, columns = declared.shape
        if [len(row) for row in parameters.prior] != [columns] * rows:
            return [f"its prior must be {rows} by {columns}"]
        prior = np.array(parameters.prior)
        if not np.allclose(prior.sum(1), 1) or ((prior > 0) != (declared > 0)).any():
            return ["its prior must add up to 1, and be 0 just where the course's is"]
        return []

    def clash(self, source: Bundle, target: Bundle) -> str:
        return ""

    def assemble(self, course: ConceptCourse, bundle: Bundle) -> tuple[HypothesisModel, Lesson]:
        model, settings = ingredients(course, bundle)
        return model, Lesson(model, settings, PICKERS[settings.name](model, settings))

    def fitter(
        self,
        course: ConceptCourse,
        model_name: str,
        live: Bundle | None = None,
        spread: Spread = map,
    ) -> Fitter[Any]:
        # By name, so that serving never loads SciPy.
        fitter: Fitter[Any] = import_module("tutelage.concepts.fitting").HypothesisFitter(course)
        return fitter

    def audit(self, model: object) -> None:
        return None

    def scenario(
        self,
        course: ConceptCourse,
        bundle: Bundle,
        traits: Mapping[str, object],
        budget: int | None,
    ) -> ConceptScenario:
        model, settings = ingredients(course, bundle)

        def drill(name: str) -> Drill:
            return Drill(model, settings, PICKERS[name](model, settings))

        return ConceptScenario(model, drill, validate(PupilTraits, traits), budget)


def ingredients(course: ConceptCourse, bundle: Bundle) -> tuple[HypothesisModel, TeacherSettings]:
    """What every teacher of a release is made from."""
    model = HypothesisModel(Space(course), Parameters.from_model(bundle.model))
    return model, validate(TeacherSettings, bundle.teacher)


def _with_hypotheses(course: ConceptCourse, old: ConceptCourse) -> ConceptCourse:
    """Generate hypotheses, or keep those generated from the same examples, and so their prior."""
    examples = msgspec.msgpack.encode(sorted((e.features, e.label) for e in course.taught))
    source = derive_id(*course.classes, examples.hex())
    intact = (c for c in (course, old) if c.generated == rules_digest(c) + source and c.hypotheses)
    if (having := next(intact, None)) is None:
        # By name, so that only a service that needs it loads scikit-learn.
        hypotheses = import_module("tutelage.concepts.hypotheses").generate(course)
        having = course.model_copy(update={"hypotheses": hypotheses})
    update = {"hypotheses": having.hypotheses, "generated": rules_digest(having) + source}
    return course.model_copy(update=update)


def _findings(course: ConceptCourse) -> list[str]:
    space, found = Space(course), []
    if (least := space.overall(space.least_errors)) > course.epsilon:
        worst = course.classes[-space.shape[0] :][space.least_errors.argmax()]
        found.append(
            f"the best hypothesis's error is {least:.3f}, above epsilon ({course.epsilon:g}), "
            f"so lessons will end as unreachable; none sets {quote(worst)} apart well, so raise "
            "epsilon, or add a feature that does"
        )
    if not course.balanced and space.class_shares.min() * len(course.classes) < _RARE:
        rarest = course.classes[space.class_shares.argmin()]
        found.append(
            f"{quote(rarest)} is rare, so a learner could reach epsilon without it; "
            "set balanced to count the classes equally"
        )
    exceptions = [course.examples[i].id for i in np.flatnonzero(space.exceptions & space.taught)]
    if exceptions and not course.teacher.skip_exceptions:
        found.append(
            "the best hypothesis is wrong on some examples, which may mislead; set "
            f"teacher.skip_exceptions to leave out {first_few(exceptions)}"
        )
    if course.synthesis and (classes := Synthesiser(space, course.synthesis).impossible):
        found.append(f"no example clearly of {first_few(classes)} is within the synthesis bounds")
    return found
