"""Chooses the learner model for a release."""

from tutelage.skills.course import WHOLE_LEARNER, SkillsCourse, TeacherSettings
from tutelage.skills.models.base import SkillsModel
from tutelage.skills.models.by_skill import BktModel
from tutelage.skills.models.graph import GraphModel
from tutelage.skills.models.placed import PlacedModel
from tutelage.skills.models.whole_learner import WholeLearnerModel
from tutelage.skills.parameters import Parameters


def model_for(
    course: SkillsCourse, parameters: Parameters, settings: TeacherSettings
) -> SkillsModel:
    """The simplest model that has what the course and the teacher's stop rule need."""
    if settings.stop_rule != WHOLE_LEARNER:
        return BktModel(course, parameters, settings)
    if course.placement:
        return PlacedModel(course, parameters, settings)
    if any(skill.requires for skill in course.skills):
        return GraphModel(course, parameters, settings)
    return WholeLearnerModel(course, parameters, settings)
