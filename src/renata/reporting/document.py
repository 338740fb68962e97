"""Every study's tables and figures, as one LaTeX document."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from renata.files import write_whole
from renata.reporting.captions import pictures
from renata.reporting.latex import GLYPH, PACKAGES, latex
from renata.reporting.study import StudyResults, Supplement

FILE = "paper.tex"


def write_document(reports: Path, studies: Sequence[StudyResults], supplement: Supplement) -> Path:
    """Their tables and figures must have been written."""
    lines = [
        r"\documentclass{article}",
        PACKAGES,
        r"\usepackage[margin=0.7in]{geometry}",
        r"\IfFileExists{lmodern.sty}{\usepackage{lmodern}}{}",
        GLYPH,
        rf"\graphicspath{{{{./}}{{{reports.name}/}}}}",
        r"\renewcommand{\topfraction}{1}\renewcommand{\textfraction}{0}\sloppy",
        r"\begin{document}",
        *(line for study in sorted(studies, key=supplement.place) for line in _section(study)),
        r"\end{document}",
    ]
    write_whole(reports / FILE, "\n".join(lines) + "\n")
    return reports / FILE


def _section(study: StudyResults) -> Iterator[str]:
    yield rf"\section[]{{\raggedright {latex(study.title)}}}"
    yield from (path.read_text("utf-8") for path in sorted(study.folder.glob("tables/*.tex")))
    figures = [
        "\n".join(
            [
                r"\begin{minipage}[b]{.48\linewidth}",
                rf"\includegraphics[width=\linewidth]{{{study.folder.name}/{stem}.pdf}}",
                rf"\caption[]{{{latex(f'{picture.title}. {picture.caption}')}}}",
                r"\end{minipage}",
            ]
        )
        for picture in pictures(study)
        if (study.folder / f"{(stem := picture.path.rpartition('.')[0])}.pdf").is_file()
    ]
    for first in range(0, len(figures), 2):
        pair = "\\hfill\n".join(figures[first : first + 2])
        yield f"\\begin{{figure}}[!htbp]\n{pair}\n\\end{{figure}}"
    yield r"\clearpage"
