// The table of values. Its rows come in blocks, and only those near the window exist, so a large model costs little.
// A row is as high as its whole shape needs, and a block that is not built holds a guess of its height.

const BLOCK_ROWS = 20;
const GUESSED_ROW_HEIGHT = 24;

class ValueTable {
  constructor() {
    // Constants come last, as a reader looks for what the nodes make.
    this.values = [...values.filter((value) => !value.isConstant), ...values.filter((value) => value.isConstant)];
    this.shown = null;
    this.marked = [];
    this.blocks = [];
    const onSight = (entries) => {
      for (const { target, isIntersecting } of entries) isIntersecting ? this.build(target) : this.empty(target);
    };
    this.observer = new IntersectionObserver(onSight, { root: byId("scroller"), rootMargin: "200px 0px" });
    byId("rows").addEventListener("keydown", (event) => this.onKey(event));
    byId("search").addEventListener("keydown", (event) => {
      if (event.key !== "Enter" && event.key !== "ArrowDown") return;
      event.preventDefault();
      this.rowAt(0)?.focus();
    });
  }

  // After a change of the query or of the sizes.
  update() {
    const shown = matching(this.values, byId("search").value);
    const [count, all] = [grouped(shown.length), grouped(this.values.length)];
    byId("count").textContent = count === all ? all : `${count} of ${all}`;
    if (shown.length === this.shown?.length && shown.every((value, at) => value === this.shown[at])) {
      for (const block of this.blocks.filter((one) => one.firstChild)) block.replaceChildren(...this.rowsOf(block));
      return;
    }
    this.shown = shown;
    this.observer.disconnect();
    this.blocks = [];
    byId("rows").replaceChildren(shown.length ? "" : note("No value matches, by name or at these sizes."));
    for (let first = 0; first < shown.length; first += BLOCK_ROWS) {
      const block = html("div", { "data-first": first });
      block.style.height = `${Math.min(BLOCK_ROWS, shown.length - first) * GUESSED_ROW_HEIGHT}px`;
      this.blocks.push(byId("rows").appendChild(block));
      this.observer.observe(block);
    }
    byId("scroller").scrollTop = 0;
    this.rowAt(0);
  }

  rowsOf(block) {
    const first = Number(block.dataset.first);
    return this.shown.slice(first, first + BLOCK_ROWS).map((value, at) => {
      const { name, role, meta } = value;
      const cells = [breakable(name), breakable(role), [meta.text], [sizesText(meta)], [memoryText(meta)]];
      const row = html("div", { class: "row", "data-at": first + at });
      row.append(...cells.map((cell) => html("span", {}, ...cell)));
      row.classList.toggle("chosen", this.marked.includes(value));
      return pressable(row, () => choose(value));
    });
  }

  build(block) {
    if (block.firstChild || !block.isConnected) return;
    block.append(...this.rowsOf(block));
    block.style.height = "";
  }

  empty(block) {
    if (!block.firstChild || block.contains(document.activeElement)) return;
    block.style.height = `${block.offsetHeight}px`;
    block.replaceChildren();
  }

  // Builds the blocks around it too, so that the row stays where it is put.
  rowAt(at) {
    const place = Math.floor(at / BLOCK_ROWS);
    this.blocks.slice(Math.max(place - 1, 0), place + 2).forEach((block) => this.build(block));
    return this.blocks[place]?.children[at % BLOCK_ROWS];
  }

  // Marks the rows of these values, and scrolls to the first.
  mark(marked) {
    this.marked = marked;
    for (const row of byId("rows").querySelectorAll(".row")) {
      row.classList.toggle("chosen", marked.includes(this.shown[row.dataset.at]));
    }
    const [row, scroller] = [this.rowAt(this.shown.indexOf(marked[0])), byId("scroller")];
    if (!row || row === document.activeElement) return;
    const offset = row.getBoundingClientRect().top - scroller.getBoundingClientRect().top;
    const room = Math.max(scroller.clientHeight - row.offsetHeight, 0);
    if (offset < 0 || offset > room) scroller.scrollTop += offset - room / 2;
  }

  onKey(event) {
    const steps = { ArrowDown: 1, ArrowUp: -1, PageDown: 10, PageUp: -10, End: Infinity, Home: -Infinity };
    if (!Object.hasOwn(steps, event.key)) return;
    event.preventDefault();
    const at = Number(event.target.dataset.at) + steps[event.key];
    this.rowAt(Math.max(0, Math.min(at, this.shown.length - 1))).focus();
  }
}
