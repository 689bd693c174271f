import airsift
from tests.support.stores import locate
from tests.support.synthetic import write_archive


def test_a_bucket_gives_what_a_disk_gives(bucket, tmp_path):
    found = []
    for place in (f"{bucket}/a [1]", str(tmp_path)):
        out = write_archive(f"{place}/out", stations=2, days=1, hour_s=3500.5)
        shares = airsift.query(out, "FROM shares_by_hour", timezone="Asia/Kolkata")
        names = airsift.export(out, f"{place}/labels", format="vtt", station="city-talk")
        airsift.report(out, f"{place}/report.html")
        fs, root = locate(place)
        files = [f"{root}/labels/{names[-1]}", f"{root}/report.html"]
        found.append((shares.to_pylist(), names, [fs.cat_file(path) for path in files]))
    assert len(found[0][0]) == 50
    assert found[0] == found[1]


def test_a_second_query_sees_new_parts(bucket):
    for stations in (1, 2):
        write_archive(bucket, stations=stations, days=1)
        assert len(airsift.query(bucket, "SELECT DISTINCT station FROM segments")) == stations
