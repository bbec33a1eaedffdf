from pathlib import Path

from sidecar.wire.efforts import BUDGETS


def test_the_manual_gives_the_budget_of_each_effort():
    page = (Path(__file__).parents[3] / "docs/translation.md").read_text()
    budgets = {effort: tokens for effort, tokens in BUDGETS.items() if tokens}
    assert " | ".join(f"`{effort}`" for effort in budgets) in page
    assert " | ".join(f"{tokens:,}" for tokens in budgets.values()) in page
