"""The teachers of skills courses, the default first."""

from collections.abc import Mapping

from tutelage.skills.teachers.base import SkillsTeacher
from tutelage.skills.teachers.planner import GreedyTeacher, PlannerTeacher
from tutelage.skills.teachers.review import ReviewTeacher
from tutelage.skills.teachers.rules import (
    LowestTeacher,
    MasteryTeacher,
    RandomTeacher,
    StreakTeacher,
)

TEACHERS: Mapping[str, type[SkillsTeacher]] = {
    "mastery": MasteryTeacher,
    "planner": PlannerTeacher,
    "review": ReviewTeacher,
    "greedy": GreedyTeacher,
    "lowest": LowestTeacher,
    "streak": StreakTeacher,
    "random": RandomTeacher,
}
