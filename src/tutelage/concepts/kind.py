"""Concept courses, as the registry sees them."""

from collections.abc import Mapping
from datetime import datetime
from importlib import import_module
from typing import Any

import numpy as np
from msgspec.structs import replace

from tutelage.concepts import defaults
from tutelage.concepts.course import ConceptCourse, TeacherSettings, check_structure
from tutelage.concepts.models.hypothesis import HypothesisModel
from tutelage.concepts.models.mixture import DECLARED_SHARES
from tutelage.concepts.parameters import MODEL_NAME, Parameters, examples_digest, rules_digest
from tutelage.concepts.reporting import ConceptsReporter
from tutelage.concepts.simulation.scenario import ConceptScenario, PupilTraits
from tutelage.concepts.space import HypothesisSpace
from tutelage.concepts.teachers.assembly import PICKERS, make_teacher, teacher_parts
from tutelage.concepts.teachers.examples import ExampleTeacher
from tutelage.concepts.teachers.mastery import AnswerBasedTeacher, overlap
from tutelage.concepts.teachers.synthesis import Synthesiser
from tutelage.core.callbacks import MapShards
from tutelage.core.courses import check_teacher, validate, with_retired
from tutelage.core.errors import InvalidArgument
from tutelage.core.kind import OVERRIDDEN, Kind, Revision
from tutelage.core.protocols import Fitter
from tutelage.core.releases import Bundle, Model
from tutelage.core.wording import first_few, quote

_RARE = 0.3  # of an equal share


class ConceptsKind(Kind[ConceptCourse]):
    """The `Kind` of concept courses."""

    course_type = ConceptCourse
    models = (MODEL_NAME,)
    chooser = None
    reporter = ConceptsReporter()
    teachers = tuple(PICKERS)

    def parse(self, values: dict[str, Any]) -> ConceptCourse:
        course = self.load(values)
        check_structure(course)
        if course.teacher.name is not None:
            check_teacher(course.teacher.name, PICKERS)
        defaults.check_teaching(course)
        return course

    def revise(
        self,
        live: Bundle | None,
        course: ConceptCourse,
        now: datetime | None = None,
        old: ConceptCourse | None = None,
    ) -> Revision:
        old = old or (self.load(live.course) if live else course)
        course = course.model_copy(update={"examples": with_retired(old.examples, course.examples)})
        if not defaults.lists_hypotheses(course):
            course = _with_hypotheses(course, old)
        before = Parameters.from_model(live.model) if live else Parameters.declared(course)
        after = before.revised(old, course)
        warnings = _findings(course)
        if before.has_prior_for(old) and not after.has_prior_for(course):
            warnings.append("the hypotheses or classes changed, so the fitted prior is not used")
        if not after.answers and after != Parameters.declared(course):
            warnings.append(f"{OVERRIDDEN} parameters")
        # The release names its teacher and stop, while the course keeps what its file left open.
        was, new = (c.model_copy(update={"teacher": defaults.teaching(c)}) for c in (old, course))
        made = Revision.of(live, was, new, after.to_model(), after != before, warnings)
        values = made.bundle.course | {"teacher": course.teacher.model_dump(exclude_none=True)}
        return replace(made, course=course, bundle=replace(made.bundle, course=values))

    def faults(self, course: ConceptCourse, model: Model) -> list[str]:
        try:
            parameters = Parameters.from_model(model)
        except InvalidArgument as error:
            return [str(error)]
        rows, columns = DECLARED_SHARES.shape
        if parameters.shares and [len(row) for row in parameters.shares] != [columns] * rows:
            return [f"its shares must be {rows} by {columns}"]
        if not parameters.prior:
            return []
        if not parameters.has_prior_for(course):
            return ["its prior is for other hypotheses or classes"]
        declared = HypothesisSpace(course).declared_prior
        rows, columns = declared.shape
        if [len(row) for row in parameters.prior] != [columns] * rows:
            return [f"its prior must be {rows} by {columns}"]
        prior = np.array(parameters.prior)
        if not np.allclose(prior.sum(1), 1) or ((prior > 0) != (declared > 0)).any():
            return ["its prior must add up to 1, and be 0 just where the course's is"]
        return []

    def clash(self, source: Bundle, target: Bundle) -> str:
        return ""

    def assemble(
        self, course: ConceptCourse, bundle: Bundle
    ) -> tuple[HypothesisModel, AnswerBasedTeacher]:
        model, *_ = parts = teacher_parts(HypothesisSpace(course), bundle)
        return model, make_teacher(*parts)

    def fitter(
        self,
        course: ConceptCourse,
        model_name: str,
        live: Bundle | None = None,
        map_shards: MapShards = map,
    ) -> Fitter[Any]:
        # Imported on demand, so that serving never loads SciPy.
        fitter: Fitter[Any] = import_module("tutelage.concepts.fitting.fitter").HypothesisFitter(
            course
        )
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
        space, settings = HypothesisSpace(course), validate(TeacherSettings, bundle.teacher)

        def example_teacher(name: str) -> tuple[HypothesisModel, ExampleTeacher]:
            parts = teacher_parts(space, bundle, name)
            return parts[0], ExampleTeacher(*parts)

        plain = HypothesisModel(space, Parameters.from_model(bundle.model), settings)
        usual = "mixed" if settings.stop == "answers" else "hypothesis"
        return ConceptScenario(plain, example_teacher, usual, validate(PupilTraits, traits), budget)


def _with_hypotheses(course: ConceptCourse, old: ConceptCourse) -> ConceptCourse:
    """Generate hypotheses, unless the examples are unchanged and the old ones can be kept.

    Keeping them also keeps the prior that was fitted for them.
    """
    source = examples_digest(course)
    intact = (c for c in (course, old) if c.generated == rules_digest(c) + source and c.hypotheses)
    if (having := next(intact, None)) is None:
        # Imported on demand, so that only a service that needs it loads scikit-learn.
        hypotheses = import_module("tutelage.concepts.fitting.hypotheses").generate(course)
        having = course.model_copy(update={"hypotheses": hypotheses})
    update = {"hypotheses": having.hypotheses, "generated": rules_digest(having) + source}
    return course.model_copy(update=update)


def _findings(course: ConceptCourse) -> list[str]:
    space, settings = HypothesisSpace(course), defaults.teaching(course)
    model, found = HypothesisModel(space, Parameters.declared(course), settings), []
    if settings.stop == "answers":
        if obstacle := overlap(model):
            found.append(f"few learners will pass, since {obstacle}")
    elif (least := space.overall(space.least_errors)) > model.epsilon:
        worst = course.classes[-space.shape[0] :][space.least_errors.argmax()]
        found.append(
            f"the best hypothesis's error is {least:.3f}, above epsilon ({model.epsilon:g}), "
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
    if exceptions and settings.name == "submodular" and not settings.skip_exceptions:
        found.append(
            "the best hypothesis is wrong on some examples, which may mislead; set "
            f"teacher.skip_exceptions to leave out {first_few(exceptions)}"
        )
    looks_generated = course.hypotheses[0].name.endswith("the right rule")
    if looks_generated and defaults.lists_hypotheses(course) and course.teacher.name is None:
        found.append(
            "the hypotheses look generated but count as your own, so the published teacher will "
            "trust them, which can mislead people; set teacher.name to robust, or to submodular "
            "to keep it"
        )
    if course.synthesis and (classes := Synthesiser(space, course.synthesis).impossible):
        found.append(f"no example clearly of {first_few(classes)} is within the synthesis bounds")
    return found
