import pytest

from aggplan.report.findings import Case, Figures, summarize
from tests.clusters import figure_1, rack_tree

from .samples import shipped

BASELINE = Figures(100, 100, 100)


def summary(*planned, topology=None, baseline=BASELINE):
    cases = [Case("", Figures(*figures), baseline) for figures in planned]
    return summarize(topology or rack_tree(), cases)


@pytest.mark.parametrize(
    ("planned", "headline"),
    [
        ((25, 50, 40), "The plan takes 75% less time and moves 50% less data across racks."),
        ((100, 50, 40), "The plan moves 50% less data across racks."),
        ((120, 50, 40), "The plan moves 50% less data across racks, but takes 20% more time."),
        ((50, 100, 130), "The plan takes 50% less time, but has 30% more link cost."),
        ((100, 100, 60), "The plan has 40% less link cost."),
        ((100, 100, 100), "The plan saves nothing here."),
        ((99.9, 100.1, 100), "The plan saves nothing here."),
        ((300, 100, 100), "The plan loses here: it takes 200% more time."),
        ((0.01, 100, 100), "The plan takes over 99% less time."),
    ],
)
def test_the_headline_says_gains_and_losses_plainly(planned, headline):
    assert summary(planned).headline == headline


@pytest.mark.parametrize(
    ("times", "change"),
    [
        ((20, 60), "40% to 80% less"),
        ((60, 20), "40% to 80% less"),
        ((20, 100), "0% to 80% less"),
        ((20, 20), "80% less"),
        ((20, 110), "from 10% more to 80% less"),
        ((100, 110), "0% to 10% more"),
        ((110, 150), "10% to 50% more"),
        ((100, 100), "no change"),
    ],
)
def test_two_cases_give_a_range(times, change):
    assert summary(*((time, 100, 100) for time in times)).findings[0].change == change


def test_a_range_that_reaches_a_loss_is_not_called_a_gain():
    headline = summary((20, 100, 100), (110, 100, 100)).headline
    assert headline == "The plan may win or lose here: it takes from 10% more to 80% less time."


def test_a_baseline_of_nothing_gives_no_percentage():
    found = summary((0, 5, 0), baseline=Figures(0, 0, 0))
    assert [finding.change for finding in found.findings] == ["no change", "more", "no change"]
    assert found.headline == "The plan loses here: it moves more data across racks."


@pytest.mark.parametrize(
    ("costs", "money"),
    [
        ((40,), "Saves $60.00 a run."),
        ((99.25,), "Saves $750.00 in 1,000 runs."),
        ((130,), "Adds $30.00 a run."),
        ((40, 100), "Saves $0.00 to $60.00 a run."),
        ((100,), None),
        ((40, 130), None),
    ],
)
def test_money_where_links_are_priced(costs, money):
    planned = [(100, 100, cost) for cost in costs]
    assert summary(*planned, topology=shipped("two-zones.yaml")).money == money
    assert summary(*planned).money is None


def test_a_topology_without_racks_is_not_said_to_have_any():
    headline = summary((100, 50, 50), topology=figure_1()[0]).headline
    assert headline == "The plan moves 50% less data between hosts."
