"""Checks a page in the browser with axe-core."""

from axe_playwright_python.sync_playwright import Axe

_COLOURS_SETTLED = "() => !document.getAnimations().some((each) => each instanceof CSSTransition)"


def serious_violations(page):
    """A line for each element that breaks a rule of serious or critical impact."""
    page.wait_for_function(_COLOURS_SETTLED)
    violations = Axe().run(page).response["violations"]
    return [
        f"{rule['id']}: {node['html'][:200]}: {node['failureSummary']}"
        for rule in violations
        if rule["impact"] in ("serious", "critical")
        for node in rule["nodes"]
    ]
