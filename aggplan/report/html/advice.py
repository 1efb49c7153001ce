"""The page of `aggplan advise`."""

from ...advice.values import Advice
from ...model.wording import count_of
from ..advice import figures, sections
from ..advice.answer import answer
from .rendering import render, render_page

_MOST_SITES, _MOST_CHARTED, _MOST_LISTED = 30, 20, 1000


def advice_page(advice: Advice) -> str:
    applications = [*advice.applications, *advice.planned]
    title = f"advice on {count_of(len(applications) or advice.logs, 'application')}"
    if len(applications) == 1:
        title = f"advice on {applications[0].facts.name or applications[0].facts.id}"
    stages = sorted(advice.total.members, key=lambda stage: -stage.crossed.zones)
    content = {
        "title": title,
        "advice": advice,
        "words": figures,
        "answer": answer(advice),
        "totals": sections.totals(advice),
        "findings": sections.findings(advice, _MOST_SITES),
        "closing": sections.closing(advice),
        "charted": [stage for stage in stages[:_MOST_CHARTED] if stage.crossed.zones],
        "listed": stages[:_MOST_LISTED],
    }
    return render_page(title, render("advice.html", content))
