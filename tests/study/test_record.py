from renata.study.record import changes_since, write_record


def test_a_run_that_came_or_went_is_named_once(tmp_path):
    kept = {"runs.s-ad.method": "ad"}
    gone = {"studies.s.methods.crm.method": "crm", "studies.s.methods.crm.data": "real"}
    write_record(tmp_path / "aggregates", kept | gone)
    new = {"runs.s-ad.beta": 2, "runs.s-graft.method": "baseline", "runs.s-graft.data": "grafted"}
    assert changes_since(tmp_path, kept | new) == [
        "studies.s.methods.crm (removed)",
        "runs.s-ad.beta (was not set, is 2)",
        "runs.s-graft (added)",
    ]
