"""Check all of params.yaml, then write each stage's stamp."""

from renata.pipeline.fingerprint import sources_digest
from renata.pipeline.params import load
from renata.pipeline.project import check_setup
from renata.pipeline.stage import plain_errors
from renata.pipeline.stamps import write_stamps


def main() -> None:
    with plain_errors():
        sources = sources_digest()
        check_setup()
        params = load()
        write_stamps(params, sources)
        print(f"params.yaml is valid: {len(params.studies)} studies, {len(params.runs)} runs")


if __name__ == "__main__":
    main()
