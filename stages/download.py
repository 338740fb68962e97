"""Find or fetch a data set's files, and record them in data/sources/<data set>.json."""

import json
from pathlib import Path

from renata.datasets.archives import data_folder
from renata.datasets.fetch import obtain
from renata.datasets.reader import load_reader
from renata.study.fingerprint import listing_digest
from renata.study.stage import running


def main() -> None:
    with running("download") as stage:
        reader = load_reader(stage.settings["dataset"], f"datasets.{stage.key}")
        folder = data_folder(reader.reader, stage.root)
        found = obtain(reader, folder)
        for entry in found:
            if entry["matches_published_checksum"] is False:
                print(f"{entry['source']} is not the published file. It is read as your own copy.")
        if any("sha256" not in entry for entry in found):  # a picture's edit may keep its size
            found.append({"names_sizes_and_times": listing_digest(folder)})
        record = Path("data/sources") / f"{stage.key}.json"
        record.parent.mkdir(parents=True, exist_ok=True)
        record.write_text(json.dumps(found, indent=1) + "\n")


if __name__ == "__main__":
    main()
