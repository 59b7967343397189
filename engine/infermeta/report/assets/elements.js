// All text enters the page through here, as text nodes and never as markup.

const LIST_STEP = 200;

const byId = (id) => document.getElementById(id);

function filled(made, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

const html = (tag, attributes, ...children) => filled(document.createElement(tag), attributes, children);

const svg = (tag, attributes, ...children) =>
  filled(document.createElementNS(byId("drawing").namespaceURI, tag), attributes, children);

const code = (...children) => html("span", { class: "code" }, ...children);
const remark = (text) => html("span", { class: "quiet" }, text);
const note = (...children) => html("p", { class: "quiet" }, ...children);

// A long name wraps at its slashes and dots, and not in the middle of a word.
const breakable = (name) => name.split(/(?<=[^/][/.])(?=[A-Za-z])/).flatMap((word) => [word, html("wbr", {})]);

function button(text, action) {
  const made = html("button", {}, ...breakable(text));
  made.addEventListener("click", action);
  return made;
}

// Makes a button of a row or a shape, for the mouse and the keyboard.
function pressable(element, action) {
  element.addEventListener("click", action);
  element.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" && event.key !== " ") return;
    event.preventDefault();
    action(event);
  });
  return filled(element, { role: "button", tabindex: 0 }, []);
}

// How far each list was expanded, so that it stays so when it is built again.
const expansions = new WeakMap();

// Shows the first `limit` items, and a count of the rest that expands. `itemOf` gives an item's children.
function fillList(list, items, itemOf, limit) {
  const wanted = expansions.get(items) ?? limit;
  const count = items.length <= wanted + 1 ? items.length : wanted;
  list.replaceChildren(...items.slice(0, count).map((item, at) => html("li", {}, ...itemOf(item, at))));
  if (count === items.length) return list;
  const expand = () => {
    expansions.set(items, count + LIST_STEP);
    fillList(list, items, itemOf, limit);
    filled(list.children[count], { tabindex: -1 }, []).focus();
  };
  list.append(html("li", { class: "more" }, button(`and ${grouped(items.length - count)} more`, expand)));
  return list;
}

// A section with nothing to show is hidden.
function fillSection(id, items, itemOf, limit = 12) {
  fillList(byId(id), items, itemOf, limit).parentElement.hidden = !items.length;
}

const grouped = (number) => number.toLocaleString("en");
const counted = (count, noun) => `${grouped(count)} ${noun}${count === 1 ? "" : "s"}`;

// The end of a name tells it from its neighbours, so that is what stays.
const tail = (text, length) => (text.length <= length ? text : `…${text.slice(1 - length)}`);
