"""What the page says of typed sizes."""

from support.command import UNET
from support.page import banner, listed, texts, type_sizes

TWO_LEVELS = """g (float[1, 1, h] x) => (float[] y) <float[3] two = {1, 1, 2}> {
  a = MaxPool<kernel_shape = [2], strides = [2]>(x)
  b = MaxPool<kernel_shape = [2], strides = [2]>(a)
  c = Resize(b, , two)
  [inner] d = Concat<axis = 1>(c, a)
  e = Resize(d, , two)
  [outer] y = Concat<axis = 1>(e, x)
}"""
TOP_THREE = """g (float[n] x) => (float[] y) <int64[1] k = {3}> {
  [find] places = NonZero(x)
  [best] y, at = TopK(places, k)
}"""
CACHE = """g (float[past, 4] cache, float[new, 4] x) => (float[] y) { y = Concat<axis = 0>(cache, x) }"""


def test_a_broken_line_leads_to_the_node_that_refuses(open_report):
    page = open_report(TWO_LEVELS)
    for height, node, shapes in (
        (10, "inner", "[1, 1, 4] and [1, 1, 5]"),
        (11, "inner", "[1, 1, 4] and [1, 1, 5]"),
        (9, "outer", "[1, 2, 8] and [1, 1, 9]"),
    ):
        type_sizes(page, h=height)
        colour, text = banner(page)
        assert colour == "bad" and text.startswith(
            f"These sizes break the contract: h % 4 == 0 refused by {node}"
        )
        assert texts(page, "#contract button") == [node, *{"inner", "outer"} - {node}]
        page.click("#contract button")
        assert page.inner_text("#focus") == f"{node} (onnx.Concat)"
        assert shapes in listed(page, "Refuses these sizes", "li")[0]
        assert texts(page, "#drawing .error .minor") == [node]
    type_sizes(page, h=8)
    assert banner(page)[0] == "good" and page.locator("#drawing .error").count() == 0


def test_refused_sizes_get_the_nearest_that_are_not(open_report):
    page = open_report(UNET, "--assume", "height <= 2 * width")
    type_sizes(page, height=33, width=51)
    assert texts(page, "#fit .nearest") == ["try height = 32 or 34"]
    page.click("#fit button:text-is('34')")
    assert page.input_value("[data-dim=height]") == "34"
    assert texts(page, "#fit .nearest") == ["try width = 50 or 52"]
    type_sizes(page, width=17)
    assert texts(page, "#fit .nearest") == ["try width = 18"]


def test_each_dim_shows_its_solved_range(open_report):
    page = open_report(UNET, "--assume", "height <= 2049", "--assume", "batch <= 1")
    assert texts(page, ".range") == ["only 1", "2 to 2,048, in steps of 2", "2 or more, in steps of 2"]
    page = open_report("""g (float[n] x, float[8] table) => (float[] y) <int64[1] zero = {0}> {
      count = Shape(x)  rows = Slice(table, zero, count)  y = Add(x, rows)
    }""")
    type_sizes(page, n=1_000_000)
    assert texts(page, ".range") == ["1 to 8"] and texts(page, "#fit .nearest") == ["try n = 8"]


def test_a_refused_pin_gets_its_hint(open_report):
    page = open_report(UNET, "--input", "image=1,3,33,64")
    assert texts(page, "#hints li") == ["height 33 is refused; 32 and 34 are accepted"]


def test_data_sizes_are_held_to_the_data_needs_and_to_their_bounds(open_report):
    page = open_report(TOP_THREE)
    count = page.get_attribute("#data-sizes input", "data-dim")
    type_sizes(page, n=10)
    assert banner(page) == ("open", "These sizes meet the contract. The data may still break 1 data need.")
    type_sizes(page, **{count: 2})
    assert banner(page) == ("bad", f"These sizes break a data need: {count} >= 3 refused by best")
    type_sizes(page, **{count: 11})
    assert banner(page) == ("bad", f"No data gives these sizes: 0 <= {count} <= n.")
    type_sizes(page, **{count: 10})
    assert banner(page) == ("good", "These sizes meet the contract")
    assert texts(page, "#rows .row:has-text('places') > span")[3] == "[1, 10]"


def test_zero_gets_a_hint_only_where_the_flag_admits_it(open_report):
    page = open_report(CACHE, "--assume", "new >= 2")
    type_sizes(page, past=0)
    colour, text = banner(page)
    assert colour == "open" and "--allow-empty" in text and "--assume 'past >= 0'" in text
    assert page.get_attribute("[data-dim=past]", "aria-invalid") == "false"
    type_sizes(page, past=1, new=0)
    assert banner(page) == ("open", "These sizes were not checked: the check assumed new >= 2.")
    page = open_report(CACHE, "--allow-empty")
    type_sizes(page, past=0)
    assert banner(page)[0] == "good"


def test_sizes_are_read_as_people_type_them(open_report):
    page = open_report(CACHE)
    for text in ("4,096", " 4096 ", "4_096"):
        type_sizes(page, past=text, new=1)
        assert texts(page, "#outputs .at-sizes") == ["= [4097, 4]"]
    for text in ("-1", "1.5", "4,96"):
        type_sizes(page, past=text)
        assert banner(page) == ("open", "Give past as a whole number.")
        assert page.get_attribute("[data-dim=past]", "aria-invalid") == "true"


def test_a_model_with_errors_shows_only_its_own_sizes(open_report):
    page = open_report("""g (float[n, 3] x, float[4, 5] w) => (float[] y, int64[] places) {
      [wrong] a = MatMul(x, w)
      b = Transpose<perm = [1, 0]>(a)
      y = Concat<axis = 0>(b, x)
      places = NonZero(x)
    }""")
    n, count = [field.get_attribute("data-dim") for field in page.locator("[data-dim]").all()]
    assert n == "n" and texts(page, "#data-sizes button") == ["NonZero_3"]
    assert texts(page, "#rows .row > :nth-child(3)")[2:] == [
        "?[...]",
        "?[?, 3]",
        "float32[?, 3]",
        f"int64[2, {count}]",
    ]
    assert "size_" not in page.inner_text("main") and banner(page)[0] == "open"


def test_no_size_is_filled_in_where_none_fits(open_report):
    page = open_report(
        UNET, "--assume", "height * height == 2 * width * width + 2", "--assume", "height <= 99"
    )
    assert "no input sizes fit" in page.inner_text("#diagnostics")
    assert [field.input_value() for field in page.locator("[data-dim]").all()] == ["", "", ""]


def test_a_partial_check_does_not_look_complete(open_report):
    page = open_report("""g (float[n] x) => (float[] y) { [one] a = my.Odd(x)  [two] y = my.Odd(a) }""")
    assert page.get_attribute("#verdict", "class") == "open"
    assert page.inner_text("#verdict").startswith("partial")
    assert texts(page, ".range") == ["1 or more, as far as checked"]
    assert banner(page) == ("open", "These sizes meet what was checked, but the check is partial.")
    assert texts(page, "#diagnostics b") == ["warning, not checked"]
    assert texts(page, "#diagnostics button") == texts(page, "#drawing .warning .minor") == ["one", "two"]


SEARCHES = {
    "384": ["image", "fine", "risen", "both", "mask"],
    "38": [],
    "32": [],
    "[2, 8, 192, 25]": ["coarse"],
    "(2,8,192,25)": ["coarse"],
    "2 x 8 x 192 x 25": ["coarse"],
    "float32[2, 16, 384, 50]": ["both"],
    "int64[2, 16, 384, 50]": [],
    "[2, 8": ["fine", "coarse", "risen"],
    "[8, 192, 25]": [],
    "8, 384 transpose": ["risen"],
    "[batch, 2, height": ["mask"],
}


def test_search_finds_shapes_at_the_typed_sizes(open_report):
    page = open_report(UNET)
    type_sizes(page, height=384, width=50)
    found = {}
    for query in SEARCHES:
        page.fill("#search", query)
        found[query] = texts(page, "#rows .row > :first-child")
    assert found == SEARCHES
    page.fill("#search", "384")
    type_sizes(page, height=768)
    assert texts(page, "#rows .row > :first-child") == ["coarse"]
