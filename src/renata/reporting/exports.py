"""What the tables stage writes: results.csv, DVC's metrics and plot, and each table twice."""

import json
from pathlib import Path

import pandas as pd

from renata.evaluation.aggregates import CONSTANT
from renata.evaluation.results import results_table
from renata.files import replacing
from renata.reporting.blocks import Table
from renata.reporting.claims import halving_table
from renata.reporting.paper_layout import beside_paper, beside_published_mlp
from renata.reporting.score_tables import headline_table, leading_metrics
from renata.reporting.study import MAIN, StudyResults
from renata.reporting.study_tables import cells_table, lookup_tables, transfer_tables
from renata.reporting.text import latex_table, markdown, markdown_table, spreadsheet

RESULT_DECIMALS, GLANCE_DECIMALS = 6, 4


def write_tables(study: StudyResults) -> None:
    with replacing(study.folder / "tables") as folder:
        for table in all_tables(study):
            text = f"# {markdown(table.title)}\n\n{markdown_table(table)}\n"
            _write(folder / f"{table.name}.md", text)
            _write(folder / f"{table.name}.tex", latex_table(table, f"{study.name}-{table.name}"))
    results = results_table(study.aggregates, study.alphas)
    _write(study.folder / "results.csv", _csv(results, RESULT_DECIMALS))
    _write(study.folder / "plot.csv", _csv(_points(study), GLANCE_DECIMALS))
    _write(study.folder / "metrics.json", json.dumps(_metrics(study), indent=2) + "\n")


def all_tables(study: StudyResults) -> list[Table]:
    return [
        headline_table(study.main),
        *beside_paper(study),
        *beside_published_mlp(study),
        *halving_table(study),
        *transfer_tables(study).values(),
        *lookup_tables(study),
        cells_table(study),
    ]


def _metrics(study: StudyResults) -> dict[str, dict[str, dict[str, float]]]:
    """Keyed by study, so that `dvc exp show` has no need to head each column with a path."""
    main, leading = study.main, leading_metrics(study.main)
    runs = {
        entry.name: {
            metric: round(figures[metric].value, GLANCE_DECIMALS) + 0.0
            for metric in leading
            if metric in figures and figures[metric].defined
        }
        for entry, figures in zip(main.entries, map(main.figures, main.entries), strict=True)
        if entry.name != CONSTANT
    }
    return {study.name: runs}


def _points(study: StudyResults) -> pd.DataFrame:
    metrics = (study.main.quality, study.main.gap)
    rows = [
        (each.run, each.setting, *(each.tests[MAIN].figure(metric).value for metric in metrics))
        for each in study.aggregates.candidates
        if each.run != CONSTANT
    ]
    return pd.DataFrame(rows, columns=["run", "setting", "utility", "gap"]).dropna()


def _csv(table: pd.DataFrame, decimals: int) -> str:
    def written(value: object) -> object:
        if isinstance(value, bool):
            return str(value).lower()
        if isinstance(value, float):
            return round(value, decimals) + 0.0  # −0.0 becomes 0.0
        return spreadsheet(value) if isinstance(value, str) else value

    text = table.map(written)
    return text.to_csv(index=False, lineterminator="\n", float_format=f"%.{decimals}f")


def _write(path: Path, text: str) -> None:
    path.write_text(text, "utf-8", newline="\n")
