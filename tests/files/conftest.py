import pytest

from pyrbridge.files.tables import read_table


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        path = tmp_path / "table.CSV"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_table(path, **options)

    return read
