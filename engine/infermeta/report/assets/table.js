// The table of values. Only the rows in sight exist, so its cost does not grow with the model.

const ROW_HEIGHT = 24;
const SPARE_ROWS = 8;

class ValueTable {
  constructor(values, rowOf) {
    this.rowOf = rowOf;
    this.values = this.shown = values;
    this.texts = values.map((value) =>
      [value.name, value.role, value.producer?.name ?? "", value.meta.text].join("\n").toLowerCase(),
    );
    byId("search").addEventListener("input", () => this.search(byId("search").value));
    byId("scroller").addEventListener("scroll", () => this.draw());
    window.addEventListener("resize", () => this.draw());
  }

  search(query) {
    const words = query.toLowerCase().split(/\s+/);
    this.shown = this.values.filter((_, at) => words.every((word) => this.texts[at].includes(word)));
    byId("scroller").scrollTop = 0;
    this.draw();
  }

  reveal(value) {
    const [scroller, at] = [byId("scroller"), this.shown.indexOf(value)];
    const offset = at * ROW_HEIGHT - scroller.scrollTop;
    if (at >= 0 && (offset < 0 || offset > scroller.clientHeight - ROW_HEIGHT)) {
      scroller.scrollTop = at * ROW_HEIGHT - scroller.clientHeight / 2;
    }
    this.draw();
  }

  draw() {
    const [scroller, rows] = [byId("scroller"), byId("rows")];
    const first = Math.max(Math.floor(scroller.scrollTop / ROW_HEIGHT) - SPARE_ROWS, 0);
    const count = Math.ceil(scroller.clientHeight / ROW_HEIGHT) + 2 * SPARE_ROWS;
    rows.style.height = `${this.shown.length * ROW_HEIGHT}px`;
    rows.style.paddingTop = `${first * ROW_HEIGHT}px`;
    rows.replaceChildren(...this.shown.slice(first, first + count).map(this.rowOf));
    const [shown, all] = [this.shown, this.values].map((list) => list.length.toLocaleString("en"));
    byId("count").textContent = shown === all ? all : `${shown} of ${all}`;
  }
}
