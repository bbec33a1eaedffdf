import pytest

from sidecar.config.schema import BudgetSettings
from sidecar.core.refusal import Refusal
from sidecar.policy.budget import Ledger, Reservation

TODAY, TOMORROW = "2027-01-31", "2027-02-01"


def test_reserved_money_makes_a_call_wait_and_spent_money_refuses_it():
    ledger, budgets = Ledger(), BudgetSettings(per_day_usd=1)
    first, second = Reservation("a", TODAY, 5), Reservation("b", TODAY, 5)
    assert (ledger.reserve(first, budgets), ledger.reserve(second, budgets)) == (True, False)
    ledger.release(first)
    assert ledger.reserve(second, budgets)
    ledger.release(second)
    for _ in range(10):
        ledger.spend("b", TODAY, 0.1)
    with pytest.raises(Refusal, match="per_day_usd"):
        ledger.reserve(first, budgets)


def test_a_new_day_renews_the_days_budget_but_not_an_owners():
    ledger, budgets = Ledger(), BudgetSettings(per_day_usd=1, per_owner_usd=1)
    ledger.spend("a", TODAY, 1)
    assert ledger.reserve(Reservation("b", TOMORROW, 0.1), budgets)
    with pytest.raises(Refusal, match="per_owner_usd"):
        ledger.reserve(Reservation("a", TOMORROW, 0.1), budgets)
