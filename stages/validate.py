"""Check all of params.yaml, then write each stage's stamp."""

import os

from renata.study.fingerprint import sources_digest
from renata.study.params import load
from renata.study.project import check_setup
from renata.study.stage import plain_errors
from renata.study.stamps import write_stamps
from renata.study.tidy import leftovers, make_room, unnamed_stages


def main() -> None:
    with plain_errors():
        sources = sources_digest()
        check_setup()
        params = load()
        write_stamps(params, sources)
        print(f"params.yaml is valid: {len(params.studies)} studies, {len(params.runs)} runs")
        make_room(params)
        if left := [*map(os.path.relpath, leftovers(params))] or unnamed_stages(params):
            print(
                f"warning: params.yaml no longer names what made {', '.join(left)}. "
                "`renata clean` removes them, with their entries in dvc.lock."
            )


if __name__ == "__main__":
    main()
