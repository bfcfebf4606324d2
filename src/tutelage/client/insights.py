"""Seeing what the engine believes, and why."""

from tutelage.client.connection import Connection


class InsightCalls(Connection):
    pass
