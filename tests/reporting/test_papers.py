import math
from dataclasses import replace

import pytest
from made_up_reports import CREDITS, Model, make_study

from renata.datasets import celeba, eyepacs
from renata.evaluation.intervals import Interval
from renata.evaluation.verdicts import difference
from renata.study.reports.papers import hook
from renata.study.reports.papers.claims import Claim, claims_of
from renata.study.reports.papers.page import UNTESTED, departures, findings_page
from renata.study.reports.papers.published import paper_tables
from renata.study.reports.study import StudyResults


@pytest.mark.parametrize(
    ("theirs", "low", "high", "expected"),
    [
        (5, 1, 9, ("reproduced", "")),
        (5, 1, 3, ("reproduced", "but smaller")),
        (5, 6, 9, ("reproduced", "and larger")),
        (5, 0, 3, ("not reproduced", "any effect is smaller")),
        (5, -3, -1, ("not reproduced", "the opposite holds")),
        (5, -1, 9, ("inconclusive", "")),
        (math.nan, -1, 1, ("inconclusive", "")),
        (5, math.nan, math.nan, ("inconclusive", "")),
    ],
)
def test_a_verdict_follows_from_the_interval(theirs, low, high, expected):
    claim = Claim("", "acc", (), theirs)
    assert claim.standing(Interval((low + high) / 2, low, high)) == expected


def test_each_claim_holds_in_the_papers_own_table():
    claims = {
        (n, c.text): c.sign * c.theirs for n, t in paper_tables().items() for c in claims_of(t)
    }
    assert min(claims.values()) > 0
    assert claims[5, "renata_filter beats baseline"] == pytest.approx(0.0723)
    assert claims[6, "baseline beats renata"] == pytest.approx(0.0154)


def test_the_excerpt_gives_the_pages_verdicts(eyes, adult):
    table = hook.verdicts_table([eyes, adult])
    under = {
        head.text.lower(): " ".join(row.cells[column].text for row in table.rows)
        for column, head in enumerate(table.header)
    }
    for name, (verdict, _) in summaries(findings_page([eyes, adult])).items():
        assert [head for head in under if f"{name} (" in under[head]] == [verdict.text]


def test_the_excerpt_says_how_large_a_reproduced_part_is(adult):
    figure = comparisons(findings_page([adult]))[-2]
    verdicts = [row.cells[-1].text for row in figure.rows]
    part = f"{verdicts.count('reproduced')} of {len(verdicts) - verdicts.count(UNTESTED)}"
    said = [cell.text for row in hook.verdicts_table([adult]).rows for cell in row.cells]
    assert f"Figure 3 (Adult, by sex): {part} comparisons" in said


def comparisons(page):
    return page.sections[1].blocks[1:-1]


def summaries(page):
    rows = [row.cells for table in page.sections[0].blocks for row in table.rows]
    return {title.text.partition(":")[0]: (verdict, study) for title, verdict, study in rows}


def test_each_experiment_has_one_verdict_or_the_reason_for_none(eyes, adult):
    context = eyes.context.model_copy(update={"paper_tables": [], "protected": ["ITA"]})
    stand_in = replace(eyes, context=context)
    page = findings_page([stand_in, replace(stand_in, folder=eyes.folder.parent / "b"), adult])
    found = summaries(page)
    assert len(found) == len(paper_tables()) + 2
    assert found["Figure 3"][0].text == "partly reproduced"
    verdict, nearest = found["Table 4"]
    assert (verdict.text, nearest.link) == (UNTESTED, "../eyes") and "not public" in verdict.detail
    assert nearest.detail == f"The nearest, on other data. See also “{stand_in.subject}”"
    assert "Burlina" in page.terms["RENATA"] and "Pandey" in page.terms["GroupMixNorm"]


def test_the_baselines_own_gap_reproduces_no_table(tmp_path):
    models = {"baseline": Model(1, 1), "ad": Model(0.6, 2), "noise": Model(1, 1)}
    page = findings_page(
        [make_study(tmp_path / "survey", models, paper_tables=[1], credit=CREDITS["survey"])]
    )
    assert comparisons(page)[0].rows[0].cells[-1].text == "reproduced"
    assert summaries(page)["Table 1"][0].text == "not reproduced"


def test_signs_agree_with_the_studys_page(adult):
    cards = {entry.name: entry.card for entry in adult.main.entries}
    change = difference(cards["groupmixnorm"], cards["baseline"], "eop").value
    tables = comparisons(findings_page([adult]))[:-1]  # the last is CelebA's, with no study
    rows = {row.cells[0].text: row.cells for table in tables for row in table.rows}
    *_, ours, verdict = rows["groupmixnorm is fairer than baseline on EOP"]
    assert ours.value == change < 0 and verdict.text == "reproduced"
    assert rows["baseline beats renata"][1].text == "−1.5"


def test_the_page_judges_what_was_run_and_no_more(eyes, adult):
    page = findings_page([eyes, adult])
    verdicts = {
        (table.title.partition(":")[0].partition("'s ")[2], row.cells[0].text): row.cells[-1].text
        for table in comparisons(page)
        for row in table.rows
    }
    assert verdicts["Table 3", "renata_filter beats baseline"] == "reproduced"
    assert verdicts["Table 3", "ia beats baseline"] == UNTESTED
    assert verdicts["Table 5", "ad beats baseline"] == UNTESTED
    assert verdicts["Figure 3", "groupmixnorm is fairer than baseline on EOP"] == "reproduced"
    assert verdicts["Figure 3", "groupmixnorm is fairer than fair_mixup_dp on EOP"] == (
        "not reproduced"
    )


def test_a_collapsed_rival_decides_no_claim(tmp_path):
    models = {"baseline": Model(1, 1), "groupmixnorm": Model(1, 0.5), "rnf": Model(0, 0)}
    context = {"dataset": "adult", "protected": ["sex"], "excluded": [], "credit": CREDITS["adult"]}
    study = make_study(tmp_path / "adult", models, seeds=1, rule="tradeoff", **context)
    [rows] = [t.rows for t in comparisons(findings_page([study])) if "Figure 3" in t.title]
    assert {
        (row.cells[-1].text, row.cells[-1].detail) for row in rows if "rnf" in row.cells[0].text
    } == {("inconclusive", "rnf collapsed")}


def test_only_the_papers_studies_get_the_page(reports):
    assert findings_page([StudyResults.load(reports / "awkward", [0.5])]) is None
    assert 'href="paper-findings/index.html"' in (reports / "index.html").read_text("utf-8")
    assert 'href="../eyes/index.html"' in (reports / "paper-findings/index.html").read_text("utf-8")


def test_a_users_data_is_no_replication_whatever_it_is_called(eyes, adult):
    for study, name in ((eyes, "eyepacs"), (adult, "adult")):
        own = replace(
            study, context=study.context.model_copy(update={"dataset": name, "credit": "Ours"})
        )
        assert findings_page([own]) is None and findings_page([study])


def test_the_papers_page_does_not_define_its_verdicts_as_a_studys(reports):
    assert "A trade is a clear gain" not in (reports / "paper-findings/README.md").read_text(
        "utf-8"
    )


def test_the_readers_credit_lines_name_the_papers_data():
    assert paper_tables()[3].credit in eyepacs.CREDIT and paper_tables()[5].credit in celeba.CREDIT


def size_lines(study, **context):
    changed = replace(study, context=study.context.model_copy(update=context))
    return hook.sections(changed)["Beside the paper"][0].items


def test_a_study_gives_its_size_beside_the_papers(eyes, adult, reports):
    ours, theirs = size_lines(eyes, gan={"size": 64})
    assert f"{eyes.main.baseline.card.n_test:,} test rows" in ours
    assert ours.endswith("at 64 px.")
    assert theirs.endswith("2,400 test rows, 20,692 training rows, ResNet-50 at 224 px.")
    assert theirs in (reports / "eyes/README.md").read_text("utf-8")
    assert size_lines(adult)[1].startswith("GroupMixNorm's Figure 3")


@pytest.mark.parametrize(("kept", "is_said"), [(0.05, True), (0.4, False)])
def test_edits_that_miss_their_cell_are_named_as_a_departure(tmp_path, kept, is_said):
    shares = {"kept for training": kept, "real test images": 0.5}
    cell = {"label": "ill", "group": "dark"}
    judged = {"verdicts": [cell | {"images": name, "in_cell": s} for name, s in shares.items()]}
    study = make_study(tmp_path / "s", {"baseline": Model(1, 1)}, per_cell=20, judged=judged)
    said = "miss ill / dark: the judge puts 5% of them there, and 50% of real images"
    assert [said in found for found in departures(study)] == [True] * is_said


def test_other_data_is_sized_against_the_nearest_experiment_or_none(eyes):
    _, theirs = size_lines(eyes, paper_tables=[], dataset="fairface", protected=["ITA"])
    assert "on other data, is RENATA's Table 6" in theirs
    assert size_lines(eyes, paper_tables=[], dataset="mine", protected=["ITA"]) == []


def test_the_size_is_the_classifiers_and_not_the_gans(eyes, monkeypatch):
    monkeypatch.setitem(eyes.aggregates.runs["baseline"].recipe, "image_size", 224)
    assert size_lines(eyes, gan={"size": 128})[0].endswith("at 224 px.")
