"""The report and the pictures, in headless Chromium."""

import os
import re
import shutil
from collections import Counter
from io import BytesIO

import numpy as np
import pandas as pd
import pytest
from pypdf import PdfReader
from support.views import (
    AWKWARD,
    awkward_tree,
    column,
    deep_tree,
    mixed_table,
    noisy_tree,
    penguins,
)

import hornbeam as hb
from hornbeam._model.model import model_of
from hornbeam._model.nodes import nodes_of
from hornbeam._model.spelling import amount
from hornbeam._views.wording import brief_wording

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
    wording = brief_wording(nodes_of(model_of(tree)))
    assert shown_rule() == [wording.sentence(tree.nodes_[1].condition)]
    deepest = max(tree.nodes_, key=lambda node: node.depth)
    page.fill("#search", f"#{deepest.id}")
    assert shown_rule() == list(map(wording.sentence, deepest.rule))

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


IN_FRAME = """selector => {
  const frame = document.querySelector('#viewport').getBoundingClientRect();
  return [...document.querySelectorAll(selector)].map(part => {
    const box = part.getBoundingClientRect();
    return box.left >= frame.left && box.right <= frame.right
      && box.top >= frame.top && box.bottom <= frame.bottom;
  });
}"""
PAST_THE_EDGE = """selector => [...document.querySelectorAll(selector)].filter(part => {
  const box = part.getBoundingClientRect();
  return box.left < 0 || box.right > document.documentElement.clientWidth;
}).map(part => part.textContent)"""


def large_tree(n_leaves=140):
    return noisy_tree(1, mixed_table(1, 600), max_leaf_nodes=n_leaves)


def are_in_frame(page, ids):
    return page.evaluate(IN_FRAME, ", ".join(f".node[data-id='{id}']" for id in ids)) == [
        True
    ] * len(ids)


@pytest.mark.parametrize("n_leaves", [5, 140])
def test_paper_has_the_whole_tree_and_every_rule(report, n_leaves):
    tree = large_tree(n_leaves)
    page = report(tree)
    page.locator(".toggle").first.click()
    page.click("#zoom-in")
    text = " ".join(
        sheet.extract_text() for sheet in PdfReader(BytesIO(page.pdf(format="A4"))).pages
    )
    leaves = [node.id for node in tree.nodes_ if node.is_leaf]
    assert len(leaves) == n_leaves
    # Each node is in the tree, and each leaf again among the rules.
    printed = Counter(map(int, re.findall(r"#(\d+)", text)))
    assert printed >= Counter([*range(len(tree.nodes_)), *leaves])
    assert shown_nodes(page) == [0]  # The screen is as it was.

    page.set_viewport_size({"width": 703, "height": 1000})
    page.emulate_media(media="print")
    page.wait_for_function("() => view.isPrinting")
    assert all(page.evaluate(IN_FRAME, ".node"))
    assert page.evaluate(PAST_THE_EDGE, "td, #outline i") == []


def chain_of(n_leaves):
    """A tree with one leaf at each level."""
    X = pd.DataFrame({"months in arrears": np.arange(n_leaves).repeat(3 ** np.arange(n_leaves))})
    return hb.DecisionTreeClassifier().fit(X, X.iloc[:, 0] % 2)


def test_a_small_policy_is_whole_on_screen_and_on_paper(report):
    page = report(chain_of(5))
    assert shown_nodes(page) == list(range(9))
    assert are_in_frame(page, range(9))
    page.emulate_media(media="print")
    page.wait_for_function("() => view.isPrinting")
    assert page.locator("#picture .leaf:visible").count() == 5
    assert not page.is_visible("#viewport")
    page.emulate_media(media="screen")
    page.wait_for_function("() => !view.isPrinting")
    assert page.locator("#picture svg").count() == 0


def test_paper_names_every_category_of_a_rule(report):
    towns = [f"town{at}" for at in range(40)]
    X = pd.DataFrame({"town": towns * 50})
    page = report(hb.DecisionTreeClassifier().fit(X, X["town"].isin(towns[::2])))
    assert len(re.findall(r"town\d+", page.inner_text("#rules"))) == 24
    page.emulate_media(media="print")
    page.wait_for_function("() => view.isPrinting")
    assert sorted(re.findall(r"town\d+", page.inner_text("#rules"))) == sorted(towns)


def test_an_outline_that_is_cut_is_not_called_whole(report, monkeypatch):
    monkeypatch.setattr("hornbeam._views.report.page._MOST_ENDS", 50)
    page = report(large_tree(140))
    page.emulate_media(media="print")
    assert page.inner_text("#outline h3").startswith("99 of the tree's 279 nodes")


@pytest.mark.parametrize("width", [390, 1000])
def test_what_opens_is_in_view_and_the_place_is_kept(report, width):
    tree = large_tree()
    page = report(tree)
    page.set_viewport_size({"width": width, "height": 700})
    for _ in range(4):
        last = page.locator(".folded").last
        children = tree.nodes_[int(last.get_attribute("data-id"))].children
        page.locator(".folded + .toggle").last.dispatch_event("click")
        assert are_in_frame(page, children)
    for _ in range(4):
        before = set(shown_nodes(page))
        page.click("#unfold")
        assert page.evaluate("view.zoom") >= 0.8
        assert any(are_in_frame(page, [node]) for node in set(shown_nodes(page)) - before)
    page.fill("#search", f"#{children[0]}")
    for size in (1300, 360):
        page.set_viewport_size({"width": size, "height": 500})
        page.wait_for_function("() => view.lastSize[0] === view.width")
        assert are_in_frame(page, children[:1])


def test_a_phone_shows_every_figure_and_pinches(report):
    X, y = penguins()
    names = [f"{name} penguin" for name in sorted(set(y))]
    page = report(
        hb.DecisionTreeClassifierCV().fit(X, y), X=X, y=y, positive="Adelie", class_names=names
    )
    page.set_viewport_size({"width": 390, "height": 800})
    assert page.evaluate(PAST_THE_EDGE, "td, th, .chart, .test, #legend svg, .tools *") == []
    assert page.evaluate("document.documentElement.scrollWidth") == 390

    page.locator("#viewport").scroll_into_view_if_needed()
    page.wait_for_function("() => view.lastSize?.[0] === view.width")
    zoom, y = page.evaluate("view.zoom"), page.locator("#viewport").bounding_box()["y"] + 100
    fingers = page.context.new_cdp_session(page)
    for kind, reach in ("touchStart", 40), ("touchMove", 60), ("touchMove", 80), ("touchEnd", 0):
        points = [{"x": 195 + side * reach, "y": y} for side in (-1, 1) if reach]
        fingers.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
    assert page.evaluate("view.zoom") == pytest.approx(2 * zoom)


def test_the_keyboard_reaches_cards_that_a_large_tree_does_not_paint(report):
    page = report(hb.DecisionTreeRegressor().fit(column(range(512)), range(512)))
    page.evaluate("view.openOnly(view.tree.nodes.map(node => node.id))")
    page.fill("#search", "#511")  # the last node of the first half
    assert page.locator(".node:visible").count() < 100
    page.focus(".node.selected")
    page.keyboard.press("Tab")
    assert page.get_attribute(":focus", "data-id") == "512"
    assert page.evaluate(IN_FRAME, ":focus") == [True]


def test_the_keyboard_reaches_every_node_and_rule(report):
    page = report(large_tree(30))
    page.set_viewport_size({"width": 600, "height": 500})
    page.click("#unfold")
    page.focus("#viewport")
    reached = []
    for _ in range(page.locator("#canvas button").count()):
        page.keyboard.press("Tab")
        assert page.evaluate(IN_FRAME, ":focus") == [True]
        assert 0 <= page.locator(":focus").bounding_box()["y"] < 500
        reached.append(page.get_attribute(":focus", "data-id"))
    assert [int(node) for node in reached if node] == shown_nodes(page)

    page.press("#skip", "Enter")
    for _ in range(7):  # past the headings and the first rule
        page.keyboard.press("Tab")
    second = page.locator("#rules td:first-child").nth(1).inner_text()
    page.keyboard.press("Enter")
    assert "#" + page.get_attribute(".node.selected:focus", "data-id") == second
    assert page.evaluate(IN_FRAME, ":focus") == [True]


def test_going_back_shows_the_same_tree_of_a_forest(browser, tmp_path):
    forest = hb.RandomForestClassifier(6, max_depth=2, random_state=0).fit(*penguins())
    hb.export_html(forest, tmp_path / "report.html")
    page = browser.new_page()
    page.goto((tmp_path / "report.html").as_uri())
    page.select_option("#choice", index=4)
    drawn = page.inner_text("#canvas")
    page.goto("about:blank")
    page.go_back()
    assert (page.input_value("#choice"), page.inner_text("#canvas")) == ("estimators_[4]", drawn)
    page.close()


def test_values_are_found_as_typed_and_long_names_are_told_apart(report):
    rng = np.random.default_rng(0)
    dishes = ['12" 피자, 大', *(f"dish {at}" for at in range(59))]
    codes = rng.permutation(np.repeat(np.arange(60), np.arange(60) + 10))
    start = "How satisfied were you with the service that you had on your last visit " * 2
    X = pd.DataFrame({"dish": np.take(dishes, codes)})
    X[f"{start}in May"], X[f"{start}in June"] = rng.random((2, len(X))) * 100 / 7
    y = 9 * (codes % 2) + 3 * (X.iloc[:, 1] > 7) + (X.iloc[:, 2] > 7)
    page = report(hb.DecisionTreeRegressor(max_depth=3).fit(X, y))
    names = page.locator(".node:not(.end) b").all_text_contents()
    assert {name.split()[-1] for name in names} == {"dish", "May", "June"}
    assert page.evaluate(OVERLAPS, ".node, .answer") == []
    assert "{dish 57, dish 55, " in page.inner_text("#rules")
    assert not re.search(r"\.\d{7}", page.inner_text("#rules"))
    page.fill("#search", dishes[0])
    assert page.inner_text("#found").startswith("1 of 1")
    page.click("#details summary")
    assert dishes[0] in page.inner_text("#details")


def test_a_category_that_reads_as_a_node_is_found_too(report):
    X = pd.DataFrame({"grade": ["#0", "#007"] * 5})
    page = report(hb.DecisionTreeClassifier().fit(X, ["low", "high"] * 5))
    for query, n_found in ("#007", 1), ("#0", 3), ("#02", 1):
        page.fill("#search", query)
        assert page.inner_text("#found").startswith(f"1 of {n_found}")


def test_parts_of_rows_are_spelled_as_in_python(report):
    page, counts = report(awkward_tree()), [0, 0.034, 0.5, 1, 12.34, 1309.2]
    assert page.evaluate("counts => counts.map(amount)", counts) == list(map(amount, counts))


def test_a_search_redraws_nothing_and_says_why_it_fails(report, monkeypatch):
    monkeypatch.setattr("hornbeam._views.report.page._MOST_ENDS", 20)
    tree = large_tree()
    page = report(tree)
    for _ in range(12):
        page.click("#unfold")
    page.evaluate("window.cards = [...document.querySelectorAll('.node')]")
    page.fill("#search", "number")
    assert page.locator(".match").count() > 0
    assert page.evaluate("cards.every(card => card.isConnected)")
    absent = min(set(range(len(tree.nodes_))) - set(shown_nodes(page)))
    page.fill("#search", f"#{absent}")
    assert page.inner_text("#found").startswith(f"#{absent} is below #{absent - 1}, in a part")
    page.fill("#search", "#279")
    assert page.inner_text("#found") == "This tree has only the nodes #0 to #278"


def test_a_rare_class_shows_its_true_rate_under_given_names(report):
    X, y = (
        np.repeat([[0], [1]], [900, 100], axis=0),
        np.isin(np.arange(1000), [0, *range(971, 1000)]),
    )
    tree = hb.DecisionTreeClassifier(class_weight={True: 2}).fit(X, y)
    page = report(tree, X=X, y=y, feature_names=["arrears"], class_names=["good", "bad"])
    riskiest = page.locator("#rules tbody tr").first.locator("td").all_inner_texts()
    assert riskiest[1:] == [
        "arrears > 0.5",
        "bad 29% (29 of 100)\npredicts good",
        "100",
        "10%",
        "9.67",
    ]
    assert page.locator(".confusion th").all_inner_texts() == ["good", "bad"] * 2
    assert page.inner_text(".columns td") == "arrears"
    fills = page.eval_on_selector_all(".node.end", "all => all.map(card => card.style.background)")
    assert len(set(fills)) == 2
    segment = page.locator("#segments tbody").first.locator("td").all_inner_texts()
    assert segment[1:5] == ["100", "10%", "29", "29%"]
    assert segment[-1] == "arrears > 0.5 → predicts good"


def test_a_notebook_shows_the_page(browser):
    forest = hb.RandomForestClassifier(2, max_depth=1, random_state=0).fit(*penguins())
    page, errors = browser.new_page(), []
    page.on("pageerror", lambda error: errors.append(error))
    page.set_content(f"<div hidden>{hb.export_html(forest)._repr_html_()}</div>")
    page.evaluate("document.querySelector('div').hidden = false")
    [frame] = page.main_frame.child_frames
    frame.select_option("#choice", index=1)
    assert frame.evaluate(IN_FRAME, ".node") == [True] * 3
    assert errors == []
    page.close()
