"""The concept teachers by name, and putting one together with its model."""

from collections.abc import Callable, Mapping

from tutelage.concepts.course import TeacherSettings
from tutelage.concepts.defaults import ROBUST
from tutelage.concepts.models.hypothesis import HypothesisModel
from tutelage.concepts.models.mixture import MixtureModel
from tutelage.concepts.parameters import Parameters
from tutelage.concepts.space import HypothesisSpace
from tutelage.concepts.teachers.baselines import (
    BalancedRandomPicker,
    MedoidPicker,
    RandomPicker,
    SetCoverPicker,
)
from tutelage.concepts.teachers.expected_error import ExpectedErrorTeacher
from tutelage.concepts.teachers.mastery import AnswerBasedTeacher
from tutelage.concepts.teachers.picks import Picker
from tutelage.concepts.teachers.robust import RobustPicker
from tutelage.concepts.teachers.submodular import SubmodularPicker
from tutelage.core.courses import validate
from tutelage.core.releases import Bundle

PICKERS: Mapping[str, Callable[[HypothesisModel, TeacherSettings], Picker]] = {
    ROBUST: RobustPicker,
    "submodular": SubmodularPicker,
    "medoids": MedoidPicker,
    "balanced-random": BalancedRandomPicker,
    "set-cover": SetCoverPicker,
    "random": RandomPicker,
}

_BY_CLASS = (ROBUST, "medoids", "balanced-random")  # they must cover what no hypothesis fits


def teacher_parts(
    space: HypothesisSpace, bundle: Bundle, name: str | None = None
) -> tuple[HypothesisModel, TeacherSettings, Picker]:
    """Build a release's model, settings and picker. `name` replaces the release's teacher."""
    values = bundle.teacher | {"name": name or bundle.teacher["name"]}
    if values["name"] == ROBUST:
        values["stop"] = "answers"
    if values["name"] in _BY_CLASS:
        values["skip_exceptions"] = False
    settings = validate(TeacherSettings, values)
    kind = MixtureModel if settings.stop == "answers" else HypothesisModel
    model = kind(space, Parameters.from_model(bundle.model), settings)
    return model, settings, PICKERS[values["name"]](model, settings)


def make_teacher(
    model: HypothesisModel, settings: TeacherSettings, picker: Picker, tests: bool = True
) -> AnswerBasedTeacher:
    kind = AnswerBasedTeacher if settings.stop == "answers" else ExpectedErrorTeacher
    return kind(model, settings, picker, tests)
