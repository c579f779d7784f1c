"""SVG, DOT and HTML, as a browser and Graphviz show them."""

import shutil
import subprocess
from io import BytesIO
from itertools import combinations
from xml.etree import ElementTree

import numpy as np
import pytest
from playwright.sync_api import expect
from pypdf import PdfReader

import fasttree as ft
import workloads
from fasttree.display.values import show
from tests.conftest import ROOT, read_real, real_sets
from tests.export.pictures import words_in
from tests.strategies import AWKWARD

BOXES = """() => [...document.querySelectorAll('.node, .label')].map(group =>
    [group.querySelector('rect'), ...group.querySelectorAll('text')].map(part => {
        const box = part.getBBox();
        return [box.x, box.y, box.x + box.width, box.y + box.height];
    }))"""


def melons():
    return ft.ID3Classifier().fit(ft.datasets.watermelon("3.0"), "好瓜").tree_


def awkward():
    X = {"</script>\\N $x": AWKWARD, "WWWWW " * 9: range(len(AWKWARD))}
    return ft.ID3Classifier().fit(X, AWKWARD).tree_


def check_layout(browser, tree):
    svg, page = tree.to_svg(), browser.new_page()
    page.set_content(svg)
    groups, size = page.evaluate(BOXES), ElementTree.fromstring(svg).attrib
    page.close()
    assert len(groups) >= min(tree.n_nodes, 50)
    for (left, top, right, bottom), *texts in groups:
        assert 0 <= left < right <= int(size["width"])
        assert 0 <= top < bottom <= int(size["height"])
        assert all(left <= text[0] and text[2] <= right for text in texts)
    for (a, *_), (b, *_) in combinations(groups, 2):
        assert a[2] <= b[0] or b[2] <= a[0] or a[3] <= b[1] or b[3] <= a[1]


@pytest.mark.parametrize(
    "make",
    [
        melons,
        awkward,
        lambda: ft.CARTRegressor(max_leaf_nodes=200).fit(*workloads.numeric(2000, 8, None)).tree_,
        lambda: ft.CARTClassifier().fit([[0]], ["one leaf"]).tree_,
    ],
)
def test_nothing_overlaps_or_is_cut_off(browser, make):
    check_layout(browser, make())


@pytest.mark.parametrize(
    "info", [own for own in real_sets() if own.id in (None, "soybean", "credit-g")]
)
def test_nor_on_real_sets(browser, info):
    for learner in (ft.C45Classifier, ft.CARTClassifier):
        check_layout(browser, learner().fit(read_real(info), info["target"]).tree_)


def test_text_stays_text_in_svg_and_dot():
    pictures = [awkward().to_svg(), awkward()._repr_svg_()]
    if shutil.which("dot"):
        pictures.append(
            subprocess.check_output(["dot", "-Tsvg"], input=awkward().to_dot().encode())
        )
    for picture in pictures:
        for word in [*AWKWARD, "</script>\\N $x"]:
            assert show(word).replace(" ", "") in words_in(picture)


def test_png_and_pdf_keep_chinese_text():
    tree = melons()
    assert "纹理" in PdfReader(BytesIO(tree.to_pdf())).pages[0].extract_text()
    # Without a font for them, all characters would be drawn as the same box.
    one, other = (tree.to_png(title=title) for title in ("好瓜", "坏果"))
    assert one.startswith(b"\x89PNG")
    assert one != other


def test_a_fitted_estimator_draws_its_tree_in_a_notebook():
    model = ft.CARTClassifier()
    assert "image/svg+xml" not in model._repr_mimebundle_()
    assert model.fit([[0], [1]], [0, 1])._repr_mimebundle_()["image/svg+xml"].startswith("<svg")


def test_the_picture_in_the_readme_is_current():
    assert (ROOT / "docs" / "watermelon.svg").read_text("utf-8") == melons().to_svg()


@pytest.fixture
def opened(browser, tmp_path):
    page, errors, requests = browser.new_page(), [], []
    page.on("console", lambda message: errors.append(message.text))
    page.on("pageerror", lambda error: errors.append(error))
    page.on("request", lambda request: requests.append(request.url))

    def open_(tree):
        (tmp_path / "tree.html").write_text(tree.to_html(), "utf-8")
        page.goto((tmp_path / "tree.html").as_uri())
        return page

    yield open_
    page.close()
    assert errors == []
    assert requests == [(tmp_path / "tree.html").as_uri()]


def box(page, number):
    return page.locator(".node").filter(has=page.locator(f"small:text-is('node {number}')"))


def test_the_page_sorts_rules_and_shows_their_paths(opened):
    page, rules = opened(tree := melons()), melons().to_rules()

    def column(position):
        cells = page.locator(f".rule > span:nth-child({position})").all()
        return [float(cell.get_attribute("data-value")) for cell in cells]

    for position, name in enumerate(rules.figures, 2):
        page.locator("#sort button").nth(position - 1).click()
        assert column(position) == sorted((getattr(rule, name) for rule in rules), reverse=True)
    page.locator("#sort button").last.click()
    assert column(position) == sorted(rule.lift for rule in rules)

    page.get_by_text("Fold to the top").click()
    deepest = max(rules, key=lambda rule: len(rule.conditions))
    page.locator(".rule").nth(column(1).index(deepest.node)).click()
    path = [deepest.node, tree.parents[deepest.node], 0]
    expect(page.locator(".node.on-path")).to_have_count(len(path))
    for number in path:
        expect(box(page, number)).to_contain_class("on-path")
    assert deepest.conditions[-1] in box(page, deepest.node).locator("button").get_attribute(
        "title"
    )


def test_the_page_folds_pans_and_zooms(opened):
    page = opened(melons())
    expect(page.locator(".node")).to_have_count(8)
    box(page, 1).click()
    expect(page.locator(".node")).to_have_count(6)
    root = box(page, 0)
    before = root.bounding_box()
    page.mouse.move(before["x"] + 5, before["y"] + 5)
    page.mouse.down()
    page.mouse.move(before["x"] + 55, before["y"] + 5)
    page.mouse.up()
    page.wait_for_timeout(300)
    assert root.bounding_box()["x"] == pytest.approx(before["x"] + 50, abs=1)
    expect(page.locator(".node")).to_have_count(6)
    page.mouse.wheel(0, 200)
    page.wait_for_timeout(300)
    assert root.bounding_box()["width"] < before["width"]
    expect(page.locator(".rule")).to_have_count(5)
    expect(page.locator("polyline")).to_have_count(1)


def test_text_stays_text_on_the_page(opened):
    page = opened(awkward())
    expect(page.locator(".node").first).to_be_visible()
    assert page.locator("img").count() == 0
    for word in AWKWARD:
        assert show(word) in page.locator("#legend").text_content()


def test_a_page_of_5000_nodes_holds_only_those_in_view(opened):
    tree = ft.CARTClassifier(max_leaf_nodes=2501).fit(*workloads.numeric(40_000, 8)).tree_
    page = opened(tree)
    page.get_by_text("Unfold all").click()
    assert page.evaluate("shown.length") == 5001
    expect(box(page, 0)).to_be_visible()
    assert page.locator(".node").count() < 300
    box(page, 0).click()
    expect(page.locator(".node")).to_have_count(1)


def test_the_page_has_the_cross_validated_curve_after_saving(tmp_path):
    X = np.arange(60.0)[:, None]
    ft.CARTClassifier(prune="cv").fit(X, X[:, 0] // 20).save(tmp_path / "model.json")
    assert "error rate on held-out rows" in ft.load(tmp_path / "model.json").to_html()
