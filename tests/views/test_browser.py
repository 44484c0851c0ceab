"""The report and the pictures, in headless Chromium."""

import os
import shutil

import numpy as np
import pandas as pd
import pytest
from support.views import AWKWARD, awkward_tree, deep_tree, mixed_table, noisy_tree, penguins

import hornbeam as hb

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs Chromium")

OVERLAPS = """selector => {
  const parts = [...document.querySelectorAll(selector)];
  const boxes = parts.map(part => part.getBoundingClientRect());
  const meet = (a, b) => Math.min(a.right, b.right) > Math.max(a.left, b.left)
    && Math.min(a.bottom, b.bottom) > Math.max(a.top, b.top) + 3;
  return parts.filter((_, i) => boxes.slice(0, i).some(box => meet(box, boxes[i])))
    .map(part => part.textContent);
}"""
SPILLS = """() => [...document.querySelectorAll('.split, .leaf, .fold, .answer')].flatMap(group => {
  const frame = group.querySelector('rect').getBoundingClientRect();
  return [...group.querySelectorAll('text')].filter(text => {
    const box = text.getBoundingClientRect();
    return box.left < frame.left || box.right > frame.right;
  }).map(text => text.textContent);
})"""


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0
    with playwright.sync_playwright() as driver:
        chromium = driver.chromium.launch(
            executable_path=CHROMIUM, args=QUIET, chromium_sandbox=not is_root
        )
        yield chromium
        chromium.close()


@pytest.fixture
def report(browser, tmp_path):
    """Opens a model's report, and fails the test on any console message or further request."""
    page, path = browser.new_page(), tmp_path / "report.html"
    complaints, requests = [], []
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", complaints.append)
    page.on("request", lambda request: requests.append(request.url))

    def open_report(model, **data):
        hb.export_html(model, path, **data)
        page.goto(path.as_uri())
        return page

    yield open_report
    page.close()
    assert complaints == []
    assert requests == [path.as_uri()]


def shown_nodes(page):
    return page.eval_on_selector_all(".node", "cards => cards.map(card => +card.dataset.id)")


def test_folding(report):
    X, y = penguins()
    tree = hb.DecisionTreeClassifier().fit(X, y)
    page = report(tree, X=X, y=y)
    page.locator(".toggle").first.click()
    assert shown_nodes(page) == [0]
    assert page.inner_text(".toggle") == f"+{tree.get_n_leaves()}"
    for _ in range(tree.get_depth()):
        page.click("#unfold")
    assert shown_nodes(page) == list(range(len(tree.nodes_)))
    assert page.evaluate(OVERLAPS, ".node, .answer") == []


def test_moving_and_zooming(report):
    page = report(hb.DecisionTreeClassifier(max_depth=2).fit(*penguins()))
    page.locator("#viewport").scroll_into_view_if_needed()
    root, frame = page.locator(".node").first, page.locator("#viewport").bounding_box()
    before = root.bounding_box()
    page.mouse.move(frame["x"] + 5, frame["y"] + 5)
    page.mouse.down()
    page.mouse.move(frame["x"] + 45, frame["y"] + 35)
    page.mouse.up()
    page.mouse.move(frame["x"] + 90, frame["y"] + 90)
    moved = root.bounding_box()
    assert (moved["x"] - before["x"], moved["y"] - before["y"]) == pytest.approx((40, 30), abs=0.1)
    page.mouse.wheel(0, 200)
    page.wait_for_function("() => view.zoom < 1")
    page.click("#fit")
    page.click("#zoom-in")
    assert root.bounding_box()["width"] == pytest.approx(1.25 * before["width"], abs=0.1)


def test_a_click_or_a_search_shows_the_merged_rule(report):
    tree = noisy_tree(1, mixed_table(1))
    page = report(tree)

    def shown_rule():
        tests = page.locator("#details .test").all_text_contents()
        return [test.replace("≤", "<=").replace("or blank", "or missing") for test in tests]

    page.click(".node[data-id='1']")
    assert shown_rule() == [str(tree.nodes_[1].condition)]
    deepest = max(tree.nodes_, key=lambda node: node.depth)
    page.fill("#search", f"#{deepest.id}")
    assert shown_rule() == list(map(str, deepest.rule))

    splits = [node.id for node in tree.nodes_ if node.column_name == "number"]
    page.fill("#search", "NUMBER")
    assert page.inner_text("#found").startswith(f"1 of {len(splits)}")
    visited = []
    for _ in splits:
        visited.append(int(page.get_attribute(".node.selected", "data-id")))
        page.press("#search", "Enter")
    assert sorted(visited) == splits
    page.fill("#search", "nothing like it")
    assert page.inner_text("#found") == "No match"


def test_rules_sort(report):
    tree = noisy_tree(1, mixed_table(1), min_samples_leaf=3)
    page, rules = report(tree), hb.export_rules(tree)
    page.click("#more")

    def numbers(place):
        return list(map(float, page.locator(f"#rules td:nth-child({place})").all_text_contents()))

    assert numbers(4) == sorted((rule.rows for rule in rules), reverse=True)
    page.click("#rules th >> text=Lift")
    page.click("#rules th >> text=Lift")
    assert numbers(6) == pytest.approx(sorted(rule.lift for rule in rules), abs=0.006)
    first = page.locator("#rules td").first
    first.click()
    assert "#" + page.get_attribute(".node.selected", "data-id") == first.inner_text()


def test_awkward_names_stay_text(report):
    tree = awkward_tree()
    page = report(tree, X=pd.DataFrame(np.eye(len(AWKWARD)), columns=AWKWARD), y=AWKWARD)
    for _ in AWKWARD:
        page.click("#unfold")
    assert page.title() == page.inner_text("h1") == "Predicting <i>$y$"
    for selector in ".node b", ".columns td", ".confusion th":
        assert set(AWKWARD) <= set(page.locator(selector).all_text_contents())
    assert page.locator("script").count() == 2


def test_a_forest_offers_its_trees(report):
    forest = hb.RandomForestClassifier(3, max_depth=2, random_state=0).fit(*penguins())
    page = report(forest)
    for index, tree in enumerate(forest.estimators_):
        page.select_option("#choice", index=index)
        assert (
            page.locator(".node b").first.inner_text()
            == penguins()[0].columns[tree.tree_.feature[0]]
        )
        assert len(shown_nodes(page)) == len(tree.nodes_)


def test_a_deep_tree(report):
    tree = deep_tree()
    page = report(tree)
    page.fill("#search", f"#{max(tree.nodes_, key=lambda node: node.depth).id}")
    assert len(shown_nodes(page)) == 2599


@pytest.mark.parametrize("font", ["Liberation Sans", "DejaVu Sans"])
def test_text_in_pictures_fits_and_is_large_enough(browser, font):
    X = mixed_table(0).add_suffix(" 乘客在船上的兄弟姐妹和配偶的数量 함께 탑승한")
    trees = [awkward_tree(), noisy_tree(0, X), noisy_tree(0, X, 26, max_depth=2)]
    trees += [hb.C45Classifier().fit(*penguins()), hb.DecisionTreeRegressor().fit(X, range(len(X)))]
    page = browser.new_page()
    pictures = "".join(hb.draw(tree).svg for tree in trees)
    page.set_content(f"<style>svg {{ font-family: '{font}' }}</style>{pictures}")
    assert page.evaluate(OVERLAPS, "text") == []
    assert page.evaluate(SPILLS) == []
    sizes = page.eval_on_selector_all("text", "all => all.map(t => getComputedStyle(t).fontSize)")
    assert min(float(size.removesuffix("px")) for size in sizes) >= 11
    page.close()
