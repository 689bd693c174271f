"""The files that DuckDB is given."""

from concurrent.futures import ThreadPoolExecutor

from airsift.results.query.part_store import PartStore
from airsift.tables.reading import open_tables
from tests.support.synthetic import Made, write_tables


def test_a_seek_by_another_thread_does_not_move_a_read(tmp_path):
    store = PartStore(open_tables(write_tables(tmp_path, {"/a": Made([("speech", 5)])})))
    [path], [stored] = store.paths("segments"), tmp_path.glob("segments/*")
    file, data = store.open(path), stored.read_bytes()
    with ThreadPoolExecutor(1) as other:
        file.seek(4)
        other.submit(file.seek, 100).result()
        assert file.read(50) == data[4:54]
        assert other.submit(file.read, 50).result() == data[100:150]
    assert file.read(10) == data[54:64]
