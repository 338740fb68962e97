from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from renata.datasets.own import UserData, read_user_data
from renata.datasets.writer import write_dataset
from renata.errors import InputError
from renata.pipeline.paths import dataset_named

TABLE = """Patient,Age,zip,region,ward,sick
007,34.5,02139,NA,1,yes
07,,10001,None,2,no
007,61,02139,na,1,no
,50,10001,EU,2,yes
"""


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def imported(**entry):
    dataset = dataset_named("mine")
    write_dataset(read_user_data(UserData.parse(entry, "user_data.mine")), dataset)
    return dataset


def imported_table(text=TABLE, **entry):
    Path("t.csv").write_text(text, encoding="utf-8")
    return imported(path="t.csv", **entry)


def test_numbers_become_numbers_and_codes_stay_text():
    features = ["age", "zip", "region", "ward"]
    dataset = imported_table(features=features, person="patient", categories=["ward"])
    rows, facts = dataset.rows(), dataset.facts()
    assert facts.features == ["Age", "zip", "region", "ward"]
    np.testing.assert_array_equal(rows["Age"], [34.5, np.nan, 61])
    assert rows["zip"].tolist() == ["02139", "10001", "02139"]
    assert rows["region"].tolist() == ["NA", "None", "NA"]
    assert rows["ward"].tolist() == ["1", "2", "1"]
    assert rows["person"].tolist() == ["007", "07", "007"]
    assert facts.skipped == {"row 4": "no value in 'patient'"}


def test_the_digest_follows_the_values_and_not_the_way_they_were_saved():
    clean = imported_table(features=["age"]).facts().digest
    european = "\ufeff" + TABLE.replace(",", ";").replace(".", ",")
    assert imported_table(european, features=["age"], decimal=",").facts().digest == clean
    assert imported_table(TABLE.replace("61", "62"), features=["age"]).facts().digest != clean


@pytest.mark.parametrize(
    ("text", "entry", "message"),
    [
        (TABLE, {}, "list the model's input columns under `features`"),
        (TABLE, {"features": ["PATIENT"], "person": "patient"}, "a model must not see it"),
        (TABLE, {"features": ["patient"], "id": "patient"}, "a model must not see it"),
        (TABLE.replace("Patient", "ID"), {"features": ["id"]}, "a model must not see it"),
        (
            "name,y\n" + "".join(f"p{n},1\n" for n in range(50)),
            {"features": ["name"]},
            "like an id",
        ),
        (TABLE, {"features": ["age"], "id": "patient"}, "row 3.*row 1.*`person: patient`"),
        (TABLE.replace("61", "6l"), {"features": ["age"]}, "row 3.*'6l'.*`categories`"),
        (TABLE.replace("34.5", '"34,5"'), {"features": ["age"]}, "`decimal: ','`"),
        ("a,b\n,1\n,0\n", {"features": ["a"]}, "column 'a' is empty"),
        (TABLE, {"features": ["age"], "size": 32}, "'size' does not apply to a table"),
        (TABLE, {"feature": ["age"]}, "did you mean 'features'"),
        (TABLE, {"manifest": "../labels.csv"}, "must lie inside `path`"),
        (TABLE, {"manifest": "labels.csv"}, "unpack it first"),
    ],
)
def test_a_fault_is_named_and_nothing_is_written(tmp_path, text, entry, message):
    with pytest.raises(InputError, match=message):
        imported_table(text, **entry)
    assert not (tmp_path / "data").exists()


def test_a_fault_in_a_column_that_is_no_feature_does_not_matter():
    rows = imported_table(TABLE.replace("61", "unknown"), features=["region"]).rows()
    assert rows["Age"][2] == "unknown"


def test_a_column_called_person_is_the_person():
    rows = imported_table(TABLE.replace("Patient", "Person"), features=["age"]).rows()
    assert rows["person"].tolist() == ["007", "07", "007"]


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "eyes" / "left").mkdir(parents=True)
    for shade, name in enumerate(["a.png", "left/B.PNG", "left/003.png", "left/d.png"], start=1):
        Image.new("RGB", (30, 20), (50 * shade, 90, 60)).save(tmp_path / "eyes" / name, "PNG")
    return tmp_path / "eyes"


def imported_images(folder, *names):
    lines = "".join(f"{name},{number}\n" for number, name in enumerate(names))
    (folder / "labels.csv").write_text(f"Image,grade\n{lines}")
    return imported(path="eyes", manifest="labels.csv", size=16)


def test_names_find_their_pictures_however_they_are_written(folder):
    dataset = imported_images(folder, "left\\b.png", "003", " ./a.png", "left/d")
    assert dataset.rows()["id"].tolist() == ["left/B.PNG", "left/003.png", "a.png", "left/d.png"]
    assert dataset.rows()["grade"].tolist() == [0, 1, 2, 3]
    assert dataset.images().shape == (4, 16, 16, 3)
    assert dataset.images()[:, 8, 8, 0].tolist() == [100, 150, 50, 200]


def test_a_truncated_or_absent_picture_is_skipped_named_and_counted(folder):
    noise = np.random.default_rng(0).integers(0, 256, (64, 64, 3), np.uint8)
    Image.fromarray(noise).save(folder / "cut.jpg")
    (folder / "cut.jpg").write_bytes((folder / "cut.jpg").read_bytes()[:900])
    Image.fromarray(noise).save(folder.parent / "outside.png")
    dataset = imported_images(folder, "cut.jpg", "a.png", "gone.png", "../outside.png", "")
    assert dataset.rows()[["id", "grade"]].to_numpy().tolist() == [["a.png", 1]]
    assert set(dataset.facts().skipped) == {"cut.jpg", "gone.png", "../outside.png", "row 5"}


def test_a_name_that_fits_two_pictures_picks_neither(folder):
    Image.new("RGB", (8, 8), "red").save(folder / "left" / "d.jpg")
    assert list(imported_images(folder, "a", "d").facts().skipped) == ["d"]


@pytest.mark.parametrize(
    ("names", "message"), [(["x", "y"], "Set `image`"), (["a.png", "A"], "List each picture once")]
)
def test_a_faulty_manifest_is_refused(folder, names, message):
    with pytest.raises(InputError, match=message):
        imported_images(folder, *names)
