"""Which keys may make which call. A server does not start with an RPC that is missing here."""

from tutelage.core.keys import ADMIN, AUTHOR, FIT, SERVICE, TEACH

_OPEN_TO = {
    (TEACH, AUTHOR, FIT, ADMIN): (
        "GetCaller ListCourses GetCourse GetRelease GetCourseReport DiagnoseItems TryCourse"
    ),
    (TEACH, ADMIN): (
        "MergeLearners NextAction Step BatchNextAction BatchStep AdvanceLearners "
        "RecordEvent BatchRecordEvents StreamEvents GetLearner SummariseClass TraceLearner"
    ),
    (TEACH, FIT, ADMIN): "ListLearners GetClassReport",
    (AUTHOR, ADMIN): "ApplyCourse StartExperiment EndExperiment",
    (AUTHOR, FIT, ADMIN): (
        "ListReleases PromoteRelease RollbackRelease GetExperiment ListExperiments"
    ),
    (FIT, ADMIN): "ListEvents ReadLogs PublishRelease StartRefit GetRefit ListRefits UpdateRefit",
    (ADMIN,): "DeleteCourse EraseLearner LiftErasure CreateKey ListKeys RevokeKey",
    (SERVICE,): "ListTenants",
}

SCOPES_OF = {rpc: frozenset(scopes) for scopes, rpcs in _OPEN_TO.items() for rpc in rpcs.split()}
"""For each RPC's name, the scopes of which a key needs one."""
