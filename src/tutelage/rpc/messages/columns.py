"""Packed logs to and from their message."""

from tutelage.core.columns import Labels, PackedLogs
from tutelage.v1.logs_pb2 import ReadLogsResponse


def write_logs(logs: PackedLogs, truncated: bool) -> ReadLogsResponse:
    return ReadLogsResponse(
        lengths=logs.lengths,
        truncated=truncated,
        distinct_interactions=logs.distinct,
        interactions=logs.interaction,
        times=logs.time,
        durations=logs.duration,
        **logs.labels._asdict(),
    )


def read_logs(message: ReadLogsResponse) -> PackedLogs:
    return PackedLogs(
        message.lengths[:],
        message.distinct_interactions,
        message.interactions,
        message.times,
        message.durations,
        Labels._make(getattr(message, name)[:] for name in Labels._fields),
    )
