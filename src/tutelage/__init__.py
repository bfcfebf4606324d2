"""Tutelage tells a tutoring platform what a learner should do next.

The names exported here are the public Python API. Every other module is private.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tutelage.client import Client
    from tutelage.core.actions import (
        Ask,
        Content,
        Decision,
        Homework,
        Options,
        Practice,
        ShowExample,
        Stop,
        StopCause,
        Teach,
        Test,
        Turn,
    )
    from tutelage.core.changes import ChangeKind, TopicChange
    from tutelage.core.classes import FormerClass
    from tutelage.core.errors import (
        Aborted,
        AlreadyExists,
        DeadlineExceeded,
        FailedPrecondition,
        InvalidArgument,
        NotFound,
        PermissionDenied,
        ResourceExhausted,
        TutelageError,
        Unauthenticated,
        Unavailable,
    )
    from tutelage.core.events import (
        UNTIMED,
        Answer,
        ClassChange,
        Event,
        ExampleShown,
        Mark,
        PlacementRequest,
        Receipt,
        Reset,
        Response,
        Seed,
        SeededSkill,
        SkillAnswer,
        TestTaken,
        View,
        Void,
        WordAsked,
        WordTaught,
    )
    from tutelage.core.experiment_report import ArmReport, ExperimentReport, Measure
    from tutelage.core.experiments import Arm, Experiment
    from tutelage.core.export import ExportedEvent
    from tutelage.core.intervals import Estimate
    from tutelage.core.items import ItemStatistics, Suspicion
    from tutelage.core.keys import ApiKey
    from tutelage.core.learners import (
        ClassState,
        Erasure,
        ExpectedScore,
        Learner,
        LearnerSummary,
        MasteryBasis,
        Merge,
        SkillState,
        WordState,
    )
    from tutelage.core.metrics import Bin, MasteryScores, Scores
    from tutelage.core.releases import (
        Applied,
        Bundle,
        Change,
        Comparison,
        CourseInfo,
        Model,
        Promotion,
        Provenance,
        Refit,
        RefitOutcome,
        RefitState,
        Release,
    )
    from tutelage.core.summary import ClassSummary, LearnerMarks, TopicSummary
    from tutelage.core.trace import Move, Trace, TraceStep
    from tutelage.formats.courses.convert import Conversion, convert_course
    from tutelage.offline.skills.cross_validation import CrossValidation
    from tutelage.offline.skills.notebook import (
        FittedModel,
        Log,
        cross_validate,
        fit,
        load,
        suggest,
    )
    from tutelage.skills.diagnostics import SkillDiagnosis
    from tutelage.skills.suggestions import Prerequisite, SimilarSkills, Suggestions

__all__ = [
    "UNTIMED",
    "Aborted",
    "AlreadyExists",
    "Answer",
    "ApiKey",
    "Applied",
    "Arm",
    "ArmReport",
    "Ask",
    "Bin",
    "Bundle",
    "Change",
    "ChangeKind",
    "ClassChange",
    "ClassState",
    "ClassSummary",
    "Client",
    "Comparison",
    "Content",
    "Conversion",
    "CourseInfo",
    "CrossValidation",
    "DeadlineExceeded",
    "Decision",
    "Erasure",
    "Estimate",
    "Event",
    "ExampleShown",
    "ExpectedScore",
    "Experiment",
    "ExperimentReport",
    "ExportedEvent",
    "FailedPrecondition",
    "FittedModel",
    "FormerClass",
    "Homework",
    "InvalidArgument",
    "ItemStatistics",
    "Learner",
    "LearnerMarks",
    "LearnerSummary",
    "Log",
    "Mark",
    "MasteryBasis",
    "MasteryScores",
    "Measure",
    "Merge",
    "Model",
    "Move",
    "NotFound",
    "Options",
    "PermissionDenied",
    "PlacementRequest",
    "Practice",
    "Prerequisite",
    "Promotion",
    "Provenance",
    "Receipt",
    "Refit",
    "RefitOutcome",
    "RefitState",
    "Release",
    "Reset",
    "ResourceExhausted",
    "Response",
    "Scores",
    "Seed",
    "SeededSkill",
    "ShowExample",
    "SimilarSkills",
    "SkillAnswer",
    "SkillDiagnosis",
    "SkillState",
    "Stop",
    "StopCause",
    "Suggestions",
    "Suspicion",
    "Teach",
    "Test",
    "TestTaken",
    "TopicChange",
    "TopicSummary",
    "Trace",
    "TraceStep",
    "Turn",
    "TutelageError",
    "Unauthenticated",
    "Unavailable",
    "View",
    "Void",
    "WordAsked",
    "WordState",
    "WordTaught",
    "convert_course",
    "cross_validate",
    "fit",
    "load",
    "suggest",
]

_HOMES = (
    "core.errors",
    "core.events",
    "core.changes",
    "core.actions",
    "core.items",
    "core.keys",
    "core.classes",
    "core.learners",
    "core.export",
    "core.releases",
    "core.experiments",
    "core.experiment_report",
    "core.metrics",
    "core.summary",
    "core.trace",
    "skills.suggestions",
    "client",
    "formats.courses.convert",
    "offline.skills.notebook",
)

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        """Load on first use, so that `tutelage --help` does not wait for gRPC."""
        if name in __all__:
            modules = (import_module(f"tutelage.{home}") for home in _HOMES)
            return next(getattr(module, name) for module in modules if hasattr(module, name))
        raise AttributeError(f"module 'tutelage' has no attribute {name!r}")
