"""Reads and works the HTML report in a browser."""


def texts(page, selector):
    return page.locator(selector).all_text_contents()


def type_sizes(page, **sizes):
    for name, size in sizes.items():
        page.fill(f"[data-dim={name}]", str(size))


def banner(page):
    """Its colour, as `good`, `open` or `bad`, and its text."""
    return page.get_attribute("#fit", "class"), page.text_content("#fit")


def listed(page, title, what="button"):
    """From one list of the details."""
    return texts(page, f"#details [aria-label='{title}'] {what}")


def drawn(page, name):
    """The box of a node or a value."""
    return page.locator(f"#drawing g:has(title:text-matches('^{name}[ :]'))")
