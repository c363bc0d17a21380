"""The real Dagster UI, in headless Chromium, from a fresh instance."""

import os
import re
from pathlib import Path

import pytest

from ctx_pipeline_tests.support.browser import chromium, tab  # noqa: F401
from ctx_pipeline_tests.support.project import write_project
from ctx_pipeline_tests.support.served import served

pytestmark = [pytest.mark.browser, pytest.mark.services, pytest.mark.timeout(2400)]


def photograph(page, name):
    page.screenshot(path=f"{os.environ.get('CTX_SCREENSHOTS', '.')}/{name}.png")


def launch(page):
    dialog = page.get_by_role("dialog")
    dialog.get_by_role("button", name="All", exact=True).click()
    dialog.get_by_role("button", name="Launch backfill").click()
    dialog.wait_for(state="hidden")


def test_materialize_all_fills_the_tables_and_a_backfill_reuses_them(server, tab):  # noqa: F811
    write_project(scripts=2)
    page = tab.page
    page.set_default_timeout(90_000)
    page.set_viewport_size({"width": 1900, "height": 900})
    with served() as ui:
        page.route(re.compile(rf"^(?!{re.escape(ui.url)})"), lambda route: route.abort())
        try:
            page.goto(f"{ui.url}/asset-groups")
            page.get_by_role("button", name="Materialize all").click()
            launch(page)
            page.goto("about:blank")
            ui.until(lambda: ui.latest("report") and ui.is_idle())
            assert ui.recall() == {"full": 1, "sliding_window@120": 0.25}
            assert ui.latest("significance_tests")["dagster/row_count"] > 0
            assert Path(ui.latest("report")["report"]).is_file()
            assert (ui.replayed(), len(server.calls)) == (["full", "sliding_window@120"], 16)

            page.goto(f"{ui.url}/assets/conversation_runs?view=partitions")
            page.get_by_role("button", name="Materialize").first.click()
            launch(page)
            page.goto("about:blank")
            ui.until(lambda: len(ui.instance.get_backfills()) == 2 and ui.is_idle())
            assert (ui.replayed(), len(server.calls)) == (["full", "sliding_window@120"], 16)

            page.goto(f"{ui.url}/asset-groups")
            page.get_by_role("button", name="Materialize all").wait_for()
            page.keyboard.press("Alt+e")
            page.wait_for_timeout(3000)
        finally:
            photograph(page, "assets")
