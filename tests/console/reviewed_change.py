"""A change to a small shop, with a review of it under way."""

from pathlib import Path
from tempfile import TemporaryDirectory

from squad_core.model.comments import Comment, ReviewDraft
from squad_core.model.diffs import Place
from tests.console.crew import Crew
from tests.repositories import repository, write
from tests.runs import step

CART = '''"""A customer's cart."""

from decimal import Decimal

TAX = Decimal("0.19")


def total(items):
    """The price of all items, with tax."""
    net = sum(item.price for item in items)
    return round(net * (1 + TAX), 2)
'''
BEFORE = {
    "shop/cart.py": CART,
    "CHANGES.md": "# Changes\n",
    "web/total.ts": "export const label = '总价';\r\n",
}
AFTER = {
    "shop/cart.py": CART.replace("item.price for", "item.price * item.count for")
    .replace("    return round(net", "    net -= min(discount, net)\n    return round(net")
    .replace("total(items)", "total(items, discount=0)"),
    "shop/coupons.py": "def discount(code):\n    return 5 if code == 'WELCOME' else 0\n",
    "CHANGES.md": "# Changes\n\n- Totals count quantities.\n",
    "web/total.ts": "export const label = '含税总价';\r\n",
}
DRAFT = ReviewDraft(
    comments=(
        Comment(
            text="A negative discount would raise the price. Refuse one.",
            path="shop/cart.py",
            line=11,
            quote="    net -= min(discount, net)",
        ),
    ),
    left_out=(Place("CHANGES.md"),),
)


async def under_review(squad):
    async def mend(assignment):
        write(assignment.project_copy, AFTER)
        return "A total now counts each item's quantity, and takes a discount."

    crew = Crew(squad)
    squad.add_role({"key": "engineer", "tool_profile": "write"}, mend)
    with TemporaryDirectory() as folder:
        project = repository(Path(folder, "shop"), BEFORE)
        await crew.start("Count quantities in the cart's total", [step("fix", "engineer")], project=project)
        await squad.wait(crew.run_id)
    squad.keep_review_draft(crew.run_id, DRAFT)
    return crew
