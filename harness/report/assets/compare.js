// Two stacks side by side: the packages, results, numerical errors and times that differ.

const ROWS_COMPARED = 6;
const ERROR_RATIO = 2, LEAST_SHARE = 0.01, TIME_RATIO = 1.5, LEAST_SECONDS = 0.1;

function comparison(title, summary, headings, rows, ...rest) {
  return html("article", { class: "card" },
    html("h3", {}, title), html("p", { class: "dim" }, summary),
    rows.length > 0 && table(headings, rows, ROWS_COMPARED), rest);
}

// A module may say more than its metadata, so an imported version is only compared with another imported one.
function packagesCard(pair) {
  const rank = (name) => (data.important.includes(name) ? data.important.indexOf(name) : data.important.length);
  const names = [...new Set(pair.flatMap(packagesOf))].sort((one, other) => rank(one) - rank(other) || one.localeCompare(other));
  const rows = names.flatMap((name) => {
    const imported = pair.map((stack) => importedIn(stack, name));
    const versions = imported.every(Boolean) ? imported : pair.map((stack, at) => installedIn(stack).get(name) ?? imported[at]);
    return versions[0] === versions[1] ? [] : [[name, ...versions.map((one) => one ?? html("span", { class: "dim" }, "absent"))]];
  });
  return comparison("Packages", `${rows.length} of ${names.length} differ.`, ["Package", ...pair.map((one) => one.title)], rows);
}

function resultOf(stack, one) {
  const status = statusIn(stack, one);
  if (!status) return html("span", { class: "dim" }, "no such case");
  const cell = { stack: stack.title, stage: one.stage, at: one.target.name, case: one.name, status: "", differences: "" };
  return [linkTo(cell, "", pill(status)), html("div", { class: "dim small" }, reasonIn(stack, one))];
}

function resultsCard(pair, some) {
  const inBoth = some.filter((one) => pair.every((stack) => ranIn(stack, one)));
  const inOne = some.filter((one) => ranIn(pair[0], one) !== ranIn(pair[1], one));
  const severity = (one) => Math.min(...pair.map((stack) => (ranIn(stack, one) ? stack.codes.charCodeAt(one.at) : Infinity)));
  // A failure counts even where the other stack has no result, as with an import, and so does a user's test.
  const counts = (one) => one.stage === data.suite || pair.some((stack) => stack.details[one.at]);
  const changed = [...inBoth.filter((one) => differs(pair, one)), ...inOne.filter(counts)];
  const rows = changed.sort((one, other) => severity(one) - severity(other)).map((one) => [
    [one.label, html("span", { class: "dim" }, ` on ${one.target.label}`)], ...pair.map((stack) => resultOf(stack, one)),
  ]);
  const headings = ["Case", ...pair.map((one) => one.title)], rest = inOne.filter((one) => !counts(one));
  const stages = [...byStage(rest)].map(([stage, own]) => [stage, ...pair.map((stack) => outcomeOf(stack, own))]);
  const summary = inBoth.length || rows.length
    ? `${counted(rows.length, "difference")}. Both ran ${counted(inBoth.length, "case")}.` : "No case ran in both.";
  return comparison("Results", summary, headings, rows,
    rest.length > 0 && html("details", {}, html("summary", {}, `${counted(rest.length, "other case")} ran in only one of them`),
      table(["Stage", ...headings.slice(1)], stages)));
}

// Measures each stage on each target, or each test of a user's suite, in both stacks. The widest gap comes first.
function measured(pair, some, measure) {
  const groups = groupBy(some, (one) => `${one.stage === data.suite ? one.label : one.stage} on ${one.target.label}`);
  return [...groups].map(([name, own]) => {
    const values = pair.map((stack) => measure(stack, own));
    return { name, values, low: Math.min(...values), high: Math.max(...values) };
  }).sort((one, other) => other.high - other.low - (one.high - one.low));
}

const numberRow = ({ name, values, high }, format) =>
  [name, ...values.map((value) => html(value === high ? "b" : "span", { class: "whole" }, format(value)))];

// A deeper run tries more inputs, and so finds larger errors and takes longer.
function atOneDepth(pair, some) {
  const alike = some.filter((one) => depthIn(pair[0], one) === depthIn(pair[1], one)), left = some.length - alike.length;
  return [alike, left ? ` ${counted(left, "case")} ran at different depths, and ${left === 1 ? "is" : "are"} left out.` : ""];
}

function errorsCard(pair, some) {
  const [common, unlike] = atOneDepth(pair, some.filter((one) => pair.every((stack) => stack.used[one.at] !== null)));
  const all = measured(pair, common, (stack, own) => Math.max(...own.map((one) => stack.used[one.at])));
  const rows = all.filter(({ low, high }) => (high >= LEAST_SHARE && high >= ERROR_RATIO * low) || (high > 1 && low <= 1));
  const summary = all.length
    ? `The largest share of its error budget that a case used. ${rows.length} of ${all.length} differ twofold, or cross 1.`
    : "No like comparison of numbers ran in both.";
  return comparison("Numerical errors", summary + unlike, ["Stage", ...pair.map((one) => one.title)], rows.map((row) => numberRow(row, short)));
}

function timesCard(pair, some) {
  const [common, unlike] = atOneDepth(pair, some.filter((one) => pair.every((stack) => statusIn(stack, one) === "pass")));
  const all = measured(pair, common, (stack, own) => own.reduce((sum, one) => sum + stack.seconds[one.at], 0));
  const rows = all.filter(({ low, high }) => high >= TIME_RATIO * low && high - low >= LEAST_SECONDS);
  const summary = all.length
    ? `Of the cases that both passed. ${rows.length} of ${all.length} differ by half or more. `
      + (pair[0].hardware !== pair[1].hardware ? "The runs differ in hardware." : "A busy machine can do that too.")
    : "No case passed in both.";
  const seconds = (value) => `${value.toFixed(2)} s`;
  return comparison("Times", summary + unlike, ["Stage", ...pair.map((one) => one.title)], rows.map((row) => numberRow(row, seconds)));
}

function drawComparison({ onTarget }) {
  const form = byId("compare-choice");
  if (!form) return;
  const only = data.stacks.length === 2 ? [...data.stacks].reverse() : [];
  const pair = ["a", "b"].map((name, at) => stackNamed(state.get(name)) ?? only[at]);
  const options = [...(only.length ? [] : [["", "choose a stack"]]), ...data.stacks.map(({ title }) => [title, title])];
  setOptions(form.elements.a, options, pair[0]?.title);
  setOptions(form.elements.b, options, pair[1]?.title);
  byId("compare-scope").textContent = state.get("target") ? `Only on ${onTarget[0]?.target.label ?? state.get("target")}, as in the grid.` : "";
  const cards = pair.every(Boolean) ? [packagesCard, resultsCard, errorsCard, timesCard] : [];
  byId("comparison").replaceChildren(...cards.map((card) => card(pair, onTarget)));
}
