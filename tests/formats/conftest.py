import pytest

from tutelage.formats.logs.options import LogOptions
from tutelage.formats.logs.reader import read_log


@pytest.fixture
def read(tmp_path):
    def read(content, name="log.csv", **options):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_log(path, LogOptions(**options))

    return read
