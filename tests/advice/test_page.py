"""The page of `advise --report`."""

from pathlib import Path

import pytest

from tests.report.conftest import browser, show, tab
from tests.report.test_in_browser import assert_legible

from .samples import application, keyed, query, recorded, tree

__all__ = ["browser", "show", "tab"]

NAME = "<script>alert(1)</script>" + "x" * 90
JOBS = [*query("HashAggregate", "HashAggregate", 2000), *keyed("join", 1), *tree(2)]


@pytest.fixture
def page_of(on_log):
    def page(log):
        assert on_log(log, "advise log --prices aws --runs-per-month 900 --report r.html")[0] == 0
        return Path("r.html").read_text()

    return page


def test_the_page_charts_each_shuffle_and_keeps_names_as_text(page_of):
    page = page_of(application(JOBS, name=NAME))
    assert page.count('class="stack"') == 3 and "would save 600 MB to 700 MB" in page
    assert "<script" not in page and "&lt;script" in page


@pytest.mark.browser
@pytest.mark.parametrize(
    "jobs",
    [JOBS, list(keyed("join")), [], [*JOBS, recorded(10**8, 10**9, call_site=NAME)]],
    ids=["mixed", "join", "none", "planned"],
)
def test_the_page_is_legible_on_every_screen(show, page_of, jobs):
    assert_legible(show, page_of(application(jobs, name=NAME)))
