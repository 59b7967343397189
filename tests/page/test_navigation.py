"""The keyboard, small windows and the address."""

import pytest
from onnx.helper import make_node
from playwright.sync_api import expect

from support.command import UNET, save_model
from support.page import banner, drawn, texts, type_sizes

LONG_DIMS = ["batch_size_of_the_request", "attention_heads_in_a_group", "past_sequence_length", "head_size"]


def tab_to(page, selector):
    for _ in range(80):
        page.keyboard.press("Tab")
        if page.locator(selector).and_(page.locator(":focus")).count():
            return
    raise AssertionError(f"the Tab key does not reach {selector}")


def test_the_keyboard_reaches_and_opens_links_nodes_and_rows(open_report):
    page = open_report(UNET)
    tab_to(page, "#inputs button")
    page.keyboard.press("Enter")
    assert page.inner_text("#focus") == "image"
    tab_to(page, "#drawing .node:has-text('onnx.Conv')")
    page.keyboard.press("Space")
    assert page.inner_text("#focus") == "conv (onnx.Conv)"
    assert texts(page, "#drawing :focus .minor") == ["conv"]
    tab_to(page, "#rows .row")
    for key in ("ArrowDown", "ArrowDown", "Enter"):
        page.keyboard.press(key)
    assert page.inner_text("#focus") == "coarse"
    page.keyboard.type("/risen\n\n")
    assert page.inner_text("#focus") == "risen"


def test_the_keys_go_to_rows_that_are_not_built_yet(open_report, tmp_path):
    nodes = [make_node("Relu", [f"v{at}"], [f"v{at + 1}"]) for at in range(500)]
    save_model(tmp_path / "m.onnx", nodes, {"v0": ["n"]}, ["v500"])
    page = open_report(tmp_path / "m.onnx")
    page.focus("#search")
    for key in ("ArrowDown", "End", "PageUp", "Enter"):
        page.keyboard.press(key)
    assert page.inner_text("#focus") == "v490"
    expect(page.locator("#rows .chosen")).to_be_in_viewport()


@pytest.mark.parametrize("width", [1280, 360])
def test_shapes_are_whole_and_a_link_scrolls_to_its_target(open_report, tmp_path, width):
    nodes = [
        make_node("Relu", [f"v{at}"], [f"v{at + 1}"], f"/a/long/path/of/modules/{at}" * 3) for at in range(99)
    ]
    save_model(tmp_path / "m.onnx", nodes, {"v0": LONG_DIMS}, ["v99"])
    page = open_report(tmp_path / "m.onnx", width=width)
    page.click("#outputs button")
    for target in ("#drawing .chosen", "#focus"):
        expect(page.locator(target)).to_be_in_viewport(ratio=0.99)
    shape = f"float32[{', '.join(LONG_DIMS)}]"
    assert " ".join(texts(page, "#drawing .chosen .shape")) == shape == texts(page, "#rows .chosen > span")[2]
    too_wide = "all => all.filter((one) => one.scrollWidth > one.clientWidth + 1).map((one) => one.outerHTML)"
    assert page.eval_on_selector_all("html, aside, #canvas, #details, #scroller, .row > span", too_wide) == []
    page.click("#to-values")
    page.click("#rows .row:has-text('v97')")
    expect(page.locator("#drawing .chosen")).to_be_in_viewport(ratio=0.99)


def test_the_address_keeps_the_node_and_the_sizes(open_report, browser):
    page = open_report(UNET)
    drawn(page, "up").click()
    type_sizes(page, height=33, batch="")
    page.fill("#search", "conv")
    page.select_option("#reach", "1")
    other = browser.new_page()
    other.goto(page.url)
    page.reload()
    for one in (page, other):
        assert one.inner_text("#focus") == "up (onnx.ConvTranspose)" and banner(one)[0] == "bad"
        assert [field.input_value() for field in one.locator("[data-dim]").all()] == ["", "33", "2"]
        assert (one.inner_text("#count"), one.input_value("#reach")) == ("3 of 9", "1")
    other.close()
    drawn(page, "coarse").click()
    page.go_back()
    expect(page.locator("#focus")).to_have_text("up (onnx.ConvTranspose)")


def test_the_address_tells_nodes_of_one_name_apart(open_report, tmp_path):
    nodes = [make_node("Relu", ["x"], ["a"], "same"), make_node("Neg", ["a"], ["y"], "same")]
    save_model(tmp_path / "m.onnx", nodes, {"x": ["n"]})
    page = open_report(tmp_path / "m.onnx")
    page.click("#drawing .node:has-text('onnx.Neg')")
    page.reload()
    assert page.inner_text("#focus") == "same (onnx.Neg)"


def test_a_link_to_what_the_model_lacks_says_so(open_report):
    page = open_report(UNET)
    page.goto(f"{page.url}#node=gone&size.depth=3&size.height=8&reach=many")
    expect(page.locator("#notice")).to_have_text(
        "The link names what this model does not have: node gone, size depth"
    )
    assert page.inner_text("#focus") == "join (onnx.Concat)" and page.input_value("[data-dim=height]") == "8"
