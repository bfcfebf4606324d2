"""Taking data out, correcting it and erasing it."""

from tutelage.client.connection import Connection


class DataCalls(Connection):
    pass
