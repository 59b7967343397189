// All text enters the page through here, as text nodes and never as markup.

const byId = (id) => document.getElementById(id);

function filled(made, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

const html = (tag, attributes, ...children) => filled(document.createElement(tag), attributes, children);

const svg = (tag, attributes, ...children) =>
  filled(document.createElementNS(byId("drawing").namespaceURI, tag), attributes, children);

function clickable(element, action) {
  element.addEventListener("click", action);
  return element;
}

// The end of a name tells it from its neighbours, so that is what stays.
const tail = (text, length) => (text.length <= length ? text : `…${text.slice(1 - length)}`);
