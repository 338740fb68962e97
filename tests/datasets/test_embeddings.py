"""A user's own embeddings, in each form that they may take."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from renata.datasets.own import UserData, read_user_data
from renata.datasets.store import Dataset
from renata.datasets.writer import write_dataset
from renata.errors import InputError

VECTORS = np.random.default_rng(0).normal(size=(6, 12)).astype("float32")
WIDE = pd.DataFrame(VECTORS.astype(float)).add_prefix("emb_")
ROWS = pd.DataFrame({"person": ["a", "a", None, "b", "c", "d"], "ill": [0, 1] * 3})
BESIDE = {"path": ".", "manifest": "rows.csv"}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ROWS.to_csv("rows.csv", index=False)


def imported(**keys):
    dataset = Dataset(Path("prepared"))
    write_dataset(read_user_data(UserData.parse(keys, "user_data.x"), ["ill"]), dataset)
    return dataset


def test_every_form_gives_the_same_data_set():
    np.save("v.npy", np.asfortranarray(VECTORS, float))
    WIDE.set_axis(list("uvwxyz")).to_parquet("v.parquet")
    ROWS.join(WIDE).to_csv("wide.csv", index=False)
    ROWS.join(WIDE).to_csv("commas.csv", index=False, sep=";", decimal=",")
    ROWS.join(WIDE).to_parquet("wide.parquet")
    ROWS.assign(vector=list(VECTORS)).to_parquet("lists.parquet")
    forms = [BESIDE | {"embeddings": file} for file in ("v.npy", "v.parquet")]
    forms += [
        {"path": f, "embeddings": "EMB_*"} for f in ("wide.csv", "commas.csv", "wide.parquet")
    ]
    for keys in [*forms, {"path": "lists.parquet", "embeddings": "vector"}]:
        dataset = imported(**keys)
        np.testing.assert_array_equal(dataset.vectors(), np.delete(VECTORS, 2, axis=0))
        assert dataset.rows()["ill"].tolist() == [0, 1, 1, 0, 1]
        assert list(dataset.rows()) == ["ill", "id", "person"]
        assert (dataset.facts().kind, list(dataset.facts().skipped)) == ("features", ["row 3"])


def test_identical_vectors_stay_on_one_side_and_a_changed_one_changes_the_digest():
    np.save("v.npy", VECTORS)
    before = imported(**BESIDE, embeddings="v.npy").facts().digest
    np.save("v.npy", VECTORS[[0, 1, 2, 3, 4, 3]])
    people = imported(**BESIDE, embeddings="v.npy").rows()["person"]
    assert pd.factorize(people)[0].tolist() == [0, 0, 1, 2, 1]
    np.save("v.npy", VECTORS * 2)
    assert imported(**BESIDE, embeddings="v.npy").facts().digest != before


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (VECTORS[:5], "has 5 rows, and rows.csv has 6"),
        (VECTORS[:, 0], r"shaped \(6,\)"),
        (VECTORS.astype(str), "Save numbers"),
        (VECTORS.astype(object), "not a whole .npy file of plain numbers"),
        (np.where(VECTORS[3, 1] == VECTORS, np.nan, VECTORS), "data row 4: its embedding holds"),
        (VECTORS.astype(float) * 1e300, "data row 1: its embedding holds a missing or infinite"),
    ],
)
def test_a_faulty_array_is_refused(array, message):
    np.save("v.npy", array)
    with pytest.raises(InputError, match=message):
        imported(**BESIDE, embeddings="v.npy")


def test_a_counter_among_a_files_embeddings_is_refused():
    WIDE.assign(number=range(6)).to_parquet("v.parquet")
    with pytest.raises(InputError, match="mixes columns of double and int64"):
        imported(**BESIDE, embeddings="v.parquet")


def test_a_pickle_or_a_cut_file_is_refused():
    np.save("v.npy", VECTORS)
    for content in (Path("v.npy").read_bytes()[:-8], pickle.dumps(VECTORS), b""):
        Path("v.npy").write_bytes(content)
        with pytest.raises(InputError, match=r"not a whole \.npy file"):
            imported(**BESIDE, embeddings="v.npy")


@pytest.mark.parametrize(
    ("table", "keys", "message"),
    [
        (WIDE, {"embeddings": "x_*"}, "no column that matches 'x_\\*'. Its columns start: person"),
        (WIDE, {"embeddings": "*"}, "'person' names rows or people"),
        (WIDE, {"embeddings": "[ei]*"}, "'ill' is no part of an embedding"),
        (WIDE, {"features": ["emb_*"]}, r"write `embeddings: emb_\*`"),
        (WIDE.assign(emb_3="x"), {"embeddings": "emb_*"}, "row 1, column 'emb_3': 'x' is not a"),
        (WIDE.drop(4), {"embeddings": "emb_*"}, "data row 5: its embedding holds a missing"),
        (pd.DataFrame({"v": [[1, 2], [3], *[[4, 5]] * 4]}), {"embeddings": "v"}, "row 2.*lists 1"),
        (WIDE, {"embeddings": "v.npy"}, "`path` is the folder that holds it"),
        (WIDE, {"embeddings": "emb_*", "size": 64}, "'size' does not apply to `embeddings`"),
        (WIDE, BESIDE | {"embeddings": "../v.npy"}, "`embeddings` must lie inside `path`"),
        (WIDE, BESIDE | {"embeddings": "t.parquet"}, "Keep nothing but the embeddings"),
    ],
)
def test_a_faulty_table_or_entry_is_refused(table, keys, message):
    ROWS.join(table).to_parquet("t.parquet")
    with pytest.raises(InputError, match=message):
        imported(**{"path": "t.parquet"} | keys)
