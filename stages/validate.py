"""Check all of params.yaml, then write each stage's stamp."""

from renata.study.fingerprint import sources_digest
from renata.study.params import load
from renata.study.project import check_setup
from renata.study.stage import plain_errors
from renata.study.stamps import write_stamps


def main() -> None:
    with plain_errors():
        sources = sources_digest()
        check_setup()
        params = load()
        write_stamps(params, sources)
        print(f"params.yaml is valid: {len(params.studies)} studies, {len(params.runs)} runs")


if __name__ == "__main__":
    main()
