// Holds the typed sizes against the contract, the data needs and the assumptions, and says how they fare.

const MARKS = new Map([
  [true, ["good", "✓", "met"]],
  [false, ["bad", "✗", "broken"]],
  [null, ["open", "?", "depends on a size that is not given"]],
]);
const NOT_ASSUMED = ["open", "!", "not met, so these sizes were not checked"];

// The guards that refuse the typed sizes, one for each broken line.
let refusals = [];

function conditionItem([state, sign, meaning], text, ...below) {
  const mark = html("span", { class: `mark ${state}`, role: "img", "aria-label": meaning, title: meaning }, sign);
  return [html("div", { class: "condition" }, mark, html("div", {}, html("p", { class: "code" }, text), ...below))];
}

// The lines speak only of sizes that meet the assumptions.
const brokenLines = () =>
  report.assumptions.some(isBroken) ? [] : [...report.contract, ...report.dataContract].filter(isBroken);

// A line merges what several nodes ask. Each of them took those before it for granted, so the first to fail refuses.
function refuserOf(line) {
  const failing = report.guards.filter((guard) => isBroken(guard) && guard.names.some((n) => line.names.includes(n)));
  // Where two lines on one size are broken, each keeps to its own nodes.
  const others = brokenLines().filter((other) => other !== line).flatMap(({ nodes }) => nodes);
  return failing.find(({ node }) => line.nodes.includes(node) || !others.includes(node)) ?? failing[0] ?? line;
}

const nodesNote = (text, names) => html("div", { class: "quiet" }, text, nodeLinks(names));
const reasonOf = (guard) => (guard.reason ? note(partsAtSizes(guard.reason).join("")) : "");

function lineItem(line) {
  const isRefused = isBroken(line) && refusals.length > 0;
  const asker = isRefused ? refuserOf(line) : line;
  const others = line.nodes.filter((node) => node !== asker.node);
  return conditionItem(
    MARKS.get(truthOf(line)),
    line.expr,
    note(isRefused ? "refused by " : "", nodeLink(asker), ` [${asker.check}]`),
    isRefused ? reasonOf(asker) : "",
    others.length ? nodesNote("also asked by ", others) : "",
  );
}

function assumptionItem(one) {
  const why = one.dtype ? nodesNote(`to pass through ${one.dtype} at `, one.nodes) : "";
  return conditionItem(isBroken(one) ? NOT_ASSUMED : MARKS.get(truthOf(one)), one.expr, why);
}

function outsideAssumption({ expr, notEmpty }) {
  const flags = [code("--allow-empty"), ", or with ", code(`--assume '${notEmpty} >= 0'`), " for this size alone."];
  const hint = notEmpty ? [" To admit 0, check again with ", ...flags] : [];
  return ["These sizes were not checked: the check assumed ", code(expr), ".", ...hint];
}

function refusal(title, line) {
  const condition = html("p", { class: "code" }, line.expr);
  return [`These sizes break ${title}: `, condition, " refused by ", nodeLink(refuserOf(line))];
}

// Why the shapes at these sizes do not hold, as the banner's class and its content.
function misfit() {
  let found;
  if ((found = report.assumptions.find(isBroken))) return ["open", ...outsideAssumption(found)];
  if ((found = report.contract.find(isBroken))) {
    return ["bad", ...refusal("the contract", found), ...nearestHints(found)];
  }
  if ((found = report.dataSizes.find(isBroken))) return ["bad", "No data gives these sizes: ", code(found.bounds), "."];
  if ((found = report.dataContract.find(isBroken))) return ["bad", ...refusal("a data need", found)];
  return null;
}

function fit() {
  const lacking = sizeFields.find(isMistyped) ?? report.dims.find(({ name }) => !sizes.has(name));
  if (lacking) return ["open", "Give ", code(lacking.name), " as a whole number."];
  if (!report.ok) return ["open", "These sizes meet the contract, but the model has errors."];
  if (!report.complete) return ["open", "These sizes meet what was checked, but the check is partial."];
  const open = report.dataContract.filter((line) => truthOf(line) === null).length;
  if (open) return ["open", `These sizes meet the contract. The data may still break ${counted(open, "data need")}.`];
  return ["good", "These sizes meet the contract"];
}

function showContract() {
  refusals = [...new Set(brokenLines().map(refuserOf))];
  const wrong = misfit();
  const [state, ...content] = wrong ?? fit();
  filled(byId("fit"), { class: state }, []).replaceChildren(...content);
  byId("fit").hidden = !sizeFields.length;
  document.body.classList.toggle("broken", wrong !== null);
  fillSection("contract", report.contract, lineItem);
  fillSection("data-contract", report.dataContract, lineItem);
  fillSection("assumptions", report.assumptions, assumptionItem);
}
