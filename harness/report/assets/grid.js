// The grid: a row per stage, a column per stack, and in each cell a lane per kind of target.

const VERSIONS_SHOWN = ["torch", "cuda", "numba", "k2"];
const CASES_NAMED = 6, STAGES_WITH_CASES = 12;
const stagesIn = (name) => new Set((state.get(name) ?? "").split("|").filter(Boolean));

function toggleStage(name, stage) {
  const stages = stagesIn(name);
  stages.delete(stage) || stages.add(stage);
  show({ [name]: [...stages].join("|") }, { hash: "#grid" });
}

// The whole stack's verdict stands above its marks only while all of its cases are selected.
function columnHead(stack, view, lanes) {
  const versions = VERSIONS_SHOWN.filter((name) => stack.versions[name]);
  return html("th", { scope: "col" }, html("div", { class: "column" },
    html("a", { href: stackAnchor(stack), title: stack.hardware }, stack.title.split(/(?<=,)/).map((part) => [part, html("wbr")])),
    html("small", {}, versions.map((name) => html("div", {}, `${name} ${stack.versions[name].split("+")[0]}`))),
    stack.gpu && !stack.title.includes(stack.gpu) && html("small", {}, stack.gpu),
    view.scope ? outcomeOf(stack, view.selected) : verdictOf(stack),
    !view.scope && lanes.includes("GPU") && html("small", {}, stack.ranOnGpu ? "with a GPU" : "without a GPU"),
    html("div", { class: "lanes" }, lanes.map((lane) => html("span", { class: lane }, lane)))));
}

// `place` holds the parameters that open this row's cells: a stage, and perhaps a target or a case.
function gridRow(head, place, some, { stacks }, lanes, attributes = {}) {
  const byLane = groupBy(some, (one) => one.target.lane);
  const name = place.case ? some[0].label : [place.stage, place.at].filter(Boolean).join(" on ");
  const cell = (stack) => {
    const statuses = lanes.map((lane) => worst(stack, byLane.get(lane) ?? []));
    if (!statuses.some(Boolean)) return html("td");
    const words = lanes.flatMap((lane, at) => (statuses[at] ? `${lane}: ${statuses[at]}` : [])).join(", ");
    const title = `${name} in ${stack.title}. ${words}`;
    const open = () => show({ ...NO_CELL, stack: stack.title, ...place }, { hash: "#grid" });
    return html("td", {}, html("button", { title, "aria-label": title, click: open },
      lanes.map((lane, at) => mark(statuses[at], lane))));
  };
  const row = html("tr", attributes, html("th", { scope: "row" }, head), stacks.map(cell));
  return Object.assign(row, { place });
}

// Cases get rows of their own where a filter singles them out, and so do the failing tests of a user's suite.
// In a long grid they wait until their stage is opened.
function casesToName(stage, some, { stacks, rows }) {
  if (rows.length > STAGES_WITH_CASES && !stagesIn("expand").has(stage)) return [];
  const status = state.get("status");
  if (state.get("differences") || (status && !["pass", "not-run"].includes(status))) return some;
  const fails = (one) => stacks.some((stack) => FAILURES.includes(statusIn(stack, one)));
  return stage === data.suite ? some.filter(fails) : [];
}

function stageRows(stage, some, view, lanes) {
  const isOpen = stagesIn("expand").has(stage);
  const head = html("button",
    { "aria-expanded": isOpen, title: "Show each target", click: () => toggleStage("expand", stage) }, stage);
  const inner = (label, place, own, name) => gridRow(html("span", {}, label), { stage, ...place }, own, view, lanes, { class: name });
  const named = [...groupBy(casesToName(stage, some, view), (one) => one.name)];
  const shown = stagesIn("all").has(stage) ? named : named.slice(0, CASES_NAMED);
  const more = html("button", { class: "more", click: () => toggleStage("all", stage) }, `and ${named.length - shown.length} more`);
  return [
    gridRow(head, { stage }, some, view, lanes),
    [...byTarget(isOpen ? some : [])].map(([target, own]) => inner(target.label, { at: target.name }, own, "by-target")),
    shown.map(([name, own]) => inner(own[0].label, { case: name }, own, "by-case")),
    shown.length < named.length
      && html("tr", { class: "by-case" }, html("th", {}, more), html("td", { colspan: view.stacks.length })),
  ];
}

function whyEmpty({ total, comparable, agree }) {
  if (agree) return `These stacks agree on the ${counted(comparable.length, "case")} that more than one of them ran.`;
  if (state.get("differences") && total && !comparable.length) {
    return "There is nothing to compare: no selected case ran in more than one of these stacks.";
  }
  return "Nothing matches these filters.";
}

function drawGrid(view) {
  const { stacks, rows } = view, matrix = byId("matrix");
  const lanes = LANES.filter((lane) => view.selected.some((one) => one.target.lane === lane));
  const focused = document.activeElement.closest("#matrix :is(th, td)");
  const [row, column] = [focused?.parentElement.rowIndex, focused?.cellIndex];
  matrix.replaceChildren(
    html("thead", {}, html("tr", {}, html("th", { class: "whole" }, "Stage"), stacks.map((one) => columnHead(one, view, lanes)))),
    html("tbody", {}, rows.length
      ? rows.map(([stage, some]) => stageRows(stage, some, view, lanes))
      : html("tr", {}, html("td", { class: "empty", colspan: stacks.length + 1 }, whyEmpty(view)))));
  for (const control of matrix.querySelectorAll("a, button")) control.tabIndex = -1;
  matrix.querySelector("tbody button")?.setAttribute("tabindex", 0);
  if (focused) (controlAt(row, column) ?? controlAt(row, 1) ?? controlAt(1, 0))?.focus();
  drawPager(view);
  const having = view.conditions.map(({ words }) => words).join(" and ");
  byId("scope").textContent = [
    having && `Stacks with ${having}.`, view.scope && `Marks and counts are only of the cases ${view.scope}.`,
  ].join(" ").trim();
}

function drawPager({ stacks, total, first, page, pages, rows }) {
  const turn = (label, to) => pages > 1 && html("button",
    { type: "button", disabled: to < 1 || to > pages ? "" : undefined, click: () => show({ page: to }, { hash: "#grid" }) }, label);
  const range = pages > 1 ? `${first + 1} to ${first + stacks.length} of ` : "";
  byId("pager").replaceChildren();
  fill(byId("pager"), {}, [
    `${counted(rows.length, "stage")}, ${range}${counted(total, "stack")}`, turn("Newer", page - 1), turn("Older", page + 1),
  ]);
}

const controlAt = (row, column) => byId("matrix").rows[row]?.cells[column]?.querySelector("a, button");

// The grid is one tab stop, which follows the focus, and the arrow keys move within it.
function moveTabStop({ target }) {
  byId("matrix").querySelector("[tabindex='0']")?.setAttribute("tabindex", -1);
  target.tabIndex = 0;
}

function moveFocus(event) {
  const step = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] }[event.key];
  if (!step || event.altKey || event.metaKey) return;
  event.preventDefault();
  const cell = event.target.closest("th, td"), { rows } = byId("matrix");
  let [row, column] = [cell.parentElement.rowIndex, cell.cellIndex];
  do [row, column] = [row + step[0], column + step[1]];
  while (rows[row] && rows[0].cells[column] && !controlAt(row, column));
  // The header and the first column stay in place, so the frame must stop scrolling short of them.
  const corner = rows[0].cells[0].getBoundingClientRect(), control = controlAt(row, column);
  byId("matrix").parentElement.style.scrollPadding = `${row ? corner.height : 0}px 0 0 ${column ? corner.width : 0}px`;
  control?.focus({ preventScroll: true });
  control?.scrollIntoView({ block: "nearest", inline: "nearest" });
}

// Scrolls to the cell that a shared address has opened, so that closing it leaves the reader there.
function revealOpenCell({ stacks }) {
  const isOpen = ({ place }) => place && ["stage", "at", "case"].every((name) => (place[name] ?? null) === state.get(name));
  const row = [...byId("matrix").rows].find(isOpen), column = stacks.indexOf(stackNamed(state.get("stack")));
  if (!row || column < 0) return;
  row.cells[column + 1].scrollIntoView({ block: "center", inline: "center" });
  byId("matrix").parentElement.scrollIntoView({ block: "center" });
}

function drawLegend() {
  const entries = [
    ["pass", "pass"], ["error", "error, crash or timeout"], ["mismatch", "wrong value"], ["flaky", "flaky"],
    ["affected", "affected by a known issue"], ["note", "affected by a note"], ["not-run", "not run"],
    ["pass", "on a stand-in", "stand-in"],
  ];
  fill(byId("legend"), {}, [
    entries.map(([status, words, lane]) => html("span", {}, mark(status, lane), ` ${words}`)),
    "A mark is the worst of its cases. The arrow keys move within the grid.",
  ]);
}
