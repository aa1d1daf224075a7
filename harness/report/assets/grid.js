// The grid: a row per stage, a column per stack, and in each cell a lane per kind of target.

const VERSIONS_SHOWN = ["torch", "cuda", "numba", "k2"];
const expanded = () => new Set((state.get("expand") ?? "").split("|").filter(Boolean));

function columnHead(stack, lanes) {
  const versions = VERSIONS_SHOWN.filter((name) => stack.versions[name]);
  return html("th", { scope: "col" }, html("div", { class: "column" },
    html("a", { href: stackAnchor(stack), title: stack.hardware }, stack.title),
    html("small", {}, versions.map((name) => html("div", {}, `${name} ${stack.versions[name].split("+")[0]}`))),
    stack.gpu && !stack.title.includes(stack.gpu) && html("small", {}, stack.gpu),
    verdictOf(stack),
    html("div", { class: "lanes" }, lanes.map((lane) => html("span", { class: lane }, lane)))));
}

function gridRow(head, stage, some, stacks, lanes, attributes = {}) {
  const byLane = groupBy(some, (one) => one.target.lane);
  const cell = (stack) => {
    const statuses = lanes.map((lane) => worst(stack, byLane.get(lane) ?? []));
    if (!statuses.some(Boolean)) return html("td");
    const words = lanes.flatMap((lane, at) => (statuses[at] ? `${lane}: ${statuses[at]}` : [])).join(", ");
    const title = `${stage} in ${stack.title}. ${words}`;
    const open = () => show({ stack: stack.title, stage }, { push: true });
    return html("td", {}, html("button", { title, "aria-label": title, click: open },
      lanes.map((lane, at) => mark(statuses[at], lane))));
  };
  return html("tr", attributes, html("th", { scope: "row" }, head), stacks.map(cell));
}

function stageRows(stage, some, stacks, lanes) {
  const isOpen = expanded().has(stage);
  const toggle = () => {
    const stages = expanded();
    stages.delete(stage) || stages.add(stage);
    show({ expand: [...stages].join("|") });
    [...byId("matrix").querySelectorAll("th button")].find((one) => one.textContent === stage)?.focus();
  };
  const head = html("button", { "aria-expanded": isOpen, title: "Show each target", click: toggle }, stage);
  const byTarget = groupBy(isOpen ? some : [], (one) => one.target);
  return [
    gridRow(head, stage, some, stacks, lanes),
    ...data.targets.filter((target) => byTarget.has(target)).map((target) =>
      gridRow(html("span", {}, target.label), stage, byTarget.get(target), stacks, lanes, { class: "by-target" })),
  ];
}

function drawGrid({ stacks, total, first, page, pages, rows }) {
  const lanes = LANES.filter((lane) => rows.some(([, some]) => some.some((one) => one.target.lane === lane)));
  const nothing = state.get("differences") && stacks.length
    ? "These stacks agree on every case that they ran." : "Nothing matches these filters.";
  byId("matrix").replaceChildren(
    html("thead", {}, html("tr", {}, html("th", { class: "whole" }, "Stage"), stacks.map((one) => columnHead(one, lanes)))),
    html("tbody", {}, rows.length
      ? rows.map(([stage, some]) => stageRows(stage, some, stacks, lanes))
      : html("tr", {}, html("td", { class: "empty", colspan: stacks.length + 1 }, nothing))));
  const turn = (label, to) => pages > 1 && html("button",
    { type: "button", disabled: to < 1 || to > pages ? "" : undefined, click: () => show({ page: to }) }, label);
  const range = pages > 1 ? `${first + 1} to ${first + stacks.length} of ` : "";
  byId("pager").replaceChildren();
  fill(byId("pager"), {}, [
    `${counted(rows.length, "stage")}, ${range}${counted(total, "stack")}`, turn("Newer", page - 1), turn("Older", page + 1),
  ]);
}

function drawLegend() {
  const entries = [
    ["pass", "pass"], ["error", "error, crash or timeout"], ["mismatch", "wrong value"], ["flaky", "flaky"],
    ["affected", "affected by a known issue"], ["note", "affected by a note"], ["not-run", "not run"],
    ["pass", "on a stand-in", "stand-in"],
  ];
  fill(byId("legend"), {}, [
    entries.map(([status, words, lane]) => html("span", {}, mark(status, lane), ` ${words}`)),
    "A mark is the worst of its cases.",
  ]);
}
