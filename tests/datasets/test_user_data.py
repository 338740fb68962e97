import errno
import re
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, PngImagePlugin

from renata.datasets.own import UserData, describe_inputs, read_user_data
from renata.datasets.writer import summary, write_dataset
from renata.errors import InputError
from renata.study.outputs import dataset_named

TABLE = """Patient,Age,zip,region,ward,sick
007,34.5,02139,NA,1,yes
07,,10001,None,2,no
007,61,02139,na,1,no
,50,10001,EU,2,yes
"""


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def imported(used=(), **entry):
    dataset = dataset_named("mine")
    write_dataset(read_user_data(UserData.parse(entry, "user_data.mine"), used), dataset)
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
    assert rows["person"].tolist() == ["person 1", "person 2", "person 1"]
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
    rows = imported_table(TABLE.replace("61", "unknown"), features=["region"], used=["age"]).rows()
    assert rows["Age"][2] == "unknown"


def test_a_column_called_person_is_the_person():
    rows = imported_table(TABLE.replace("Patient", "Person"), features=["age"]).rows()
    assert rows["person"].tolist() == ["person 1", "person 2", "person 1"]


def stored_text(dataset):
    return dataset.rows().to_csv() + (dataset.folder / "about.json").read_text()


def test_no_name_or_record_number_is_stored():
    text = "name,mrn,visit,age,sick\nAda,M77,V81,30,1\nBob,,V82,40,0\nAda,M77,V83,50,0\n"
    dataset = imported_table(text, features=["age"], person="mrn", id="visit", used=["SICK"])
    assert list(dataset.rows()) == ["age", "sick", "id", "person"]
    assert not re.search("Ada|Bob|M77|V8", stored_text(dataset))


def test_a_used_column_must_be_there_and_have_one_reading():
    with pytest.raises(InputError, match=r"no column 'sik'\. The nearest is 'sick'"):
        imported_table(features=["age"], used=["sik"])
    twice = TABLE.replace("ward", "sick")
    assert len(imported_table(twice, features=["age"]).rows()) == 4
    with pytest.raises(InputError, match="several columns named 'sick'"):
        imported_table(twice, features=["age"], used=["sick"])


def test_missing_and_blank_reach_features_and_labels():
    entry = {"features": ["age"], "missing": {"age": -999}, "blank": {"edema": 0}}
    dataset = imported_table("age,edema\n05,1.0\n-999,\n40,\n", used=["edema"], **entry)
    rows, facts = dataset.rows(), dataset.facts()
    assert (facts.missing, facts.blank) == ({"age": ["-999"]}, {})
    np.testing.assert_array_equal(rows[["age", "edema"]], [[5, 1], [np.nan, 0], [40, 0]])


def test_seven_and_seven_point_zero_are_one_person():
    rows = imported_table("person,age\n7,1\n7.0,2\n07,3\n", features=["age"]).rows()
    assert rows["person"].tolist() == ["person 1", "person 1", "person 2"]


def test_rows_identical_in_every_column_are_one_person():
    rows = imported_table("age,ward\n1,a\n1,b\n2,a\n1,a\n1,b\n", features=["age"]).rows()
    assert rows["person"].str[-1].tolist() == [*"12312"]


@pytest.mark.parametrize(
    ("name", "cell", "is_id"),
    [
        ("PatientID", "{}", True),
        ("case", "P{:03}", True),
        ("paid", "{}", False),
        ("day", "2024-01-{}", False),
    ],
)
def test_undeclared_repeated_ids_are_people(name, cell, is_id):
    lines = [f"{name},age", *(f"{cell.format(n // 2)},{n}" for n in range(60))]
    Path("t.csv").write_text("\n".join(lines))
    contents = read_user_data(UserData(path="t.csv", features=["age"]), [])
    assert (f"'{name}' looks like repeated ids" in "".join(describe_inputs(contents))) == is_id
    assert contents.rows["person"].nunique() == (30 if is_id else 60)


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "eyes" / "left").mkdir(parents=True)
    for shade, name in enumerate(["a.png", "left/B.PNG", "left/003.png", "left/d.png"], start=1):
        Image.new("RGB", (30, 20), (50 * shade, 90, 60)).save(tmp_path / "eyes" / name, "PNG")
    return tmp_path / "eyes"


def imported_images(folder, *names):
    lines = "".join(f"{name},{number}\n" for number, name in enumerate(names))
    (folder / "labels.csv").write_text(f"Image,grade\n{lines}")
    return imported(["grade"], path="eyes", manifest="labels.csv", size=16)


def test_names_find_their_pictures_however_they_are_written(folder):
    dataset = imported_images(folder, "left\\b.png", "003", " ./a.png", "left/d")
    assert dataset.rows()["grade"].tolist() == [0, 1, 2, 3]
    assert dataset.images().shape == (4, 16, 16, 3)
    assert dataset.images()[:, 8, 8, 0].tolist() == [100, 150, 50, 200]


def test_paths_from_outside_the_folder_and_through_links_are_found(folder):
    (folder / "left").rename(folder.parent / "elsewhere")
    (folder / "left").symlink_to(folder.parent / "elsewhere")
    (folder / "left" / "loop").symlink_to(folder)
    linked = folder.parent / "elsewhere" / "d.png"
    names = [folder / "a.png", "eyes/left/B.PNG", "C:\\data\\Eyes\\left\\003.png", linked]
    dataset = imported_images(folder, *names, "other/a.png")
    assert dataset.images()[:, 8, 8, 0].tolist() == [50, 100, 150, 200]
    assert list(dataset.facts().skipped) == ["row 5"]
    assert "png" not in stored_text(dataset).lower()


def test_a_truncated_or_absent_picture_is_skipped_named_and_counted(folder):
    noise = np.random.default_rng(0).integers(0, 256, (64, 64, 3), np.uint8)
    Image.fromarray(noise).save(folder / "cut.jpg")
    (folder / "cut.jpg").write_bytes((folder / "cut.jpg").read_bytes()[:900])
    Image.fromarray(noise).save(folder.parent / "outside.png")
    dataset = imported_images(folder, "cut.jpg", "a.png", "gone.png", "../outside.png", "")
    assert dataset.rows()[["id", "grade"]].to_numpy().tolist() == [["row 2", 1]]
    assert set(dataset.facts().skipped) == {"row 1", "row 3", "row 4", "row 5"}
    names = read_user_data(UserData(path="eyes", manifest="labels.csv"), []).names
    assert all(name in summary(dataset, names) for name in ("cut.jpg", "gone.png", "outside.png"))


def test_a_name_that_fits_two_pictures_picks_neither(folder):
    Image.new("RGB", (8, 8), "red").save(folder / "left" / "d.jpg")
    assert list(imported_images(folder, "a", "d").facts().skipped) == ["row 2"]


@pytest.mark.parametrize(
    ("names", "message"), [(["x", "y"], "Set `image`"), (["a.png", "A"], "List each picture once")]
)
def test_a_faulty_manifest_is_refused(folder, names, message):
    with pytest.raises(InputError, match=message):
        imported_images(folder, *names)


@pytest.mark.parametrize(("kept", "mask"), [("", "masks/"), ("photos/", "masks/"), ("", "a/b/")])
def test_a_mask_does_not_stand_in_for_a_picture_that_is_gone(kept, mask):
    for start, numbers in {kept: range(1, 6), mask: range(6)}.items():
        Path("eyes", start).mkdir(parents=True, exist_ok=True)
        for number in numbers:
            Image.new("RGB", (20, 20), (40 * number, 90, 60)).save(f"eyes/{start}{number}.png")
    names = ["0.png", *(f"{kept}{number}.png" for number in range(1, 6))]
    assert list(imported_images(Path("eyes"), *names).facts().skipped) == ["row 1"]


@pytest.mark.parametrize("scale", [(1, 1), (1 / 40, 1 / 20)], ids=["pixels", "fractions"])
def test_a_manifests_landmarks_follow_the_crop(scale):
    Path("faces").mkdir()
    Image.new("RGB", (40, 20), (200, 150, 120)).save("faces/a.png")
    points = {
        "LeftEye": (15, 5),
        "righteye": (25, 5),
        "leftmouth": (16, 15),
        "rightmouth": (24, 15),
    }
    header = [f"{name}_{axis}" for name in points for axis in "xy"]
    values = (np.array([*points.values()]) * scale).ravel()
    Path("faces/l.csv").write_text(f"image,{','.join(header)}\na.png,{','.join(map(str, values))}")
    rows = imported(path="faces", manifest="l.csv", size=16).rows()
    found = rows.loc[0, ["lefteye_x", "lefteye_y", "rightmouth_x"]].tolist()
    assert found == pytest.approx([0.25, 0.25, 0.7])


def test_a_format_that_pillow_lacks_is_named_as_the_cause(folder):
    (folder / "phone.HEIC").write_bytes(b"\0\0\0\x18ftypheic" + bytes(200))
    Image.new("RGB", (30, 20), (90, 90, 60)).save(folder / "web.avif")
    dataset = imported_images(folder, "a.png", "phone.HEIC", "web.avif")
    assert dataset.rows()["grade"].tolist() == [0, 2]
    assert "can't read .heic" in dataset.facts().skipped["row 2"]


@pytest.mark.parametrize(
    "failure", [MemoryError(), OSError(errno.EIO, "I/O error"), OSError("out of memory")]
)
def test_a_failure_of_the_machine_skips_no_row(folder, monkeypatch, failure):
    def fail(picture):
        raise failure

    monkeypatch.setattr(PngImagePlugin.PngImageFile, "load", fail)
    with pytest.raises(InputError, match="No row is left out"):
        imported_images(folder, "a.png", "left/d.png")
    assert not (dataset_named("mine").folder / "about.json").exists()
