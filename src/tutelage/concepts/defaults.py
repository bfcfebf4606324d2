"""The settings whose defaults depend on whether a course lists its own hypotheses.

An author who lists hypotheses vouches for them, and gets the published teacher and stop. Generated
hypotheses are only a guess at what people believe, so their courses get the robust teacher, and
stop by the learner's answers.
"""

from tutelage.concepts.course import ConceptCourse, TeacherSettings
from tutelage.concepts.parameters import rules_digest
from tutelage.core.courses import CourseError

ROBUST = "robust"

_EPSILON = 0.05


def lists_hypotheses(course: ConceptCourse) -> bool:
    """Whether the hypotheses are the author's own, which includes edited generated ones."""
    stamp = course.generated
    return bool(course.hypotheses) and not (stamp and stamp.startswith(rules_digest(course)))


def teaching(course: ConceptCourse) -> TeacherSettings:
    """The course's teacher, with its name and stop filled in."""
    name, stop = course.teacher.name, course.teacher.stop
    # Synthesised examples are labelled by the hypotheses, so asking for them vouches for those too.
    vouched = lists_hypotheses(course) or course.synthesis is not None
    stop = stop or ("expected" if vouched and name != ROBUST else "answers")
    name = name or ("submodular" if vouched or stop != "answers" else ROBUST)
    return course.teacher.model_copy(update={"name": name, "stop": stop})


def check_teaching(course: ConceptCourse) -> None:
    """Refuse settings that the course's teacher and stop cannot follow."""
    settings = teaching(course)
    if settings.stop == "answers":
        return
    if settings.name == ROBUST:
        raise CourseError("the robust teacher needs the stop 'answers'", "teacher", "stop")
    if settings.test_every and all(e.retired or not e.held_back for e in course.examples):
        raise CourseError("tests need examples that are held_back", "teacher", "test_every")


def epsilon(course: ConceptCourse, settings: TeacherSettings) -> float:
    """The error rate at which a learner counts as having mastered the course."""
    return course.epsilon or (allowed_error(settings) if settings.stop == "answers" else _EPSILON)


def allowed_error(settings: TeacherSettings) -> float:
    return round(1 - settings.pass_mark, 12)
