import math

import pytest

from renata.evaluation.estimates import Figure
from renata.reporting.papers.claim import UNTESTED, Claim
from renata.reporting.papers.page import findings_page
from renata.reporting.papers.renata_claims import claims_of
from renata.reporting.published import paper_tables
from renata.reporting.study import StudyResults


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
    claim = Claim("", "", "acc", (), print, theirs)
    assert claim.standing(Figure((low + high) / 2, low, high)) == expected


def test_each_claim_holds_in_the_papers_own_table():
    claims = {(n, c.text): c.theirs for n, t in paper_tables().items() for c in claims_of(t)}
    assert min(claims.values()) > 0
    assert claims[5, "renata_filter beats baseline"] == pytest.approx(0.0723)
    assert claims[6, "baseline beats renata"] == pytest.approx(0.0154)


def test_the_page_judges_what_was_run_and_no_more(eyes, adult):
    sections = findings_page([eyes, adult]).sections
    verdicts = {
        (table.title.partition(":")[0], row.cells[0].text): row.cells[-1].text
        for table in [*sections[0].blocks, *sections[1].blocks]
        for row in table.rows
    }
    assert verdicts["Table 3", "renata_filter beats baseline"] == "reproduced"
    assert verdicts["Table 3", "ia beats baseline"] == UNTESTED
    assert verdicts["Table 5", "ad beats baseline"] == UNTESTED
    assert verdicts["Figure 3", "groupmixnorm is fairer than baseline on EOP"] == "reproduced"
    assert verdicts["Figure 3", "groupmixnorm is fairer than fair_mixup_dp on EOP"] == (
        "not reproduced"
    )


def test_only_the_papers_studies_get_the_page(reports):
    assert findings_page([StudyResults.load(reports / "awkward", [0.5])]) is None
    assert 'href="paper-findings/index.html"' in (reports / "index.html").read_text("utf-8")
    assert 'href="../eyes/index.html"' in (reports / "paper-findings/index.html").read_text("utf-8")
