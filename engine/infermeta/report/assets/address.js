// The view is kept after the "#" of the address, so that a reload, a link and the Back button bring it back.

function nodeFields(node) {
  const nth = nodesByName.get(node.name).indexOf(node);
  return [["node", node.name], ...(nth ? [["nth", nth]] : [])];
}

function itemFields(item) {
  if (item.kind === "value") return [["value", item.name]];
  if (item.kind === "node") return nodeFields(item);
  return [...(item.holder ? nodeFields(item.holder) : []), ["graph", item.name]];
}

function addressOf(item) {
  const fields = new URLSearchParams(itemFields(item));
  for (const { name, example } of sizeFields) {
    if (typed.get(name) || example) fields.set(`size.${name}`, typed.get(name));
  }
  if (byId("search").value) fields.set("search", byId("search").value);
  if (byId("numbers").checked) fields.set("numbers", "1");
  if (byId("reach").value) fields.set("reach", byId("reach").value);
  return `#${fields}`;
}

function itemIn(fields) {
  if (fields.has("value")) return values.find(({ name }) => name === fields.get("value"));
  if (!fields.has("node")) return fields.has("graph") ? mainGraph : undefined;
  const node = nodesByName.get(fields.get("node"))?.[Number(fields.get("nth"))];
  return node?.subGraphs.find(({ name }) => name === fields.get("graph")) ?? node;
}

// Sets the controls, and gives the item that the address names. `missing` is what it names that the model lacks.
function readAddress() {
  const fields = new URLSearchParams(location.hash.slice(1));
  for (const { name, example } of sizeFields) typed.set(name, fields.get(`size.${name}`) ?? example ?? "");
  byId("search").value = fields.get("search") ?? "";
  byId("numbers").checked = fields.has("numbers");
  byId("reach").value = fields.get("reach");
  if (!byId("reach").value) byId("reach").selectedIndex = 0;
  const item = itemIn(fields);
  const missing = [...fields].flatMap(([key, text]) => {
    if (key.startsWith("size.")) return typed.has(key.slice(5)) ? [] : [`size ${key.slice(5)}`];
    return !item && (key === "node" || key === "value") ? [`${key} ${text}`] : [];
  });
  return { item, missing };
}
