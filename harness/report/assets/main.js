// Wiring: every control changes the URL, and the page is drawn from the URL.

const filters = byId("filters");
const FILTERS = ["version", "stages", "gpu", "target", "status", "differences"];
const drawnFor = new Map();
let typingIn;

// Draws a part only if its parameters have changed, so that it keeps its focus and whatever is open in it.
function redraw(drawPart, parameters, view) {
  const key = JSON.stringify(parameters.map((name) => state.get(name)));
  if (key !== drawnFor.get(drawPart)) drawPart(view);
  drawnFor.set(drawPart, key);
}

function draw() {
  const view = select();
  redraw(drawFilters, FILTERS);
  redraw(drawGrid, [...FILTERS, "page", "expand", "all"], view);
  redraw(drawComparison, ["a", "b", "target"], view);
  redraw(drawTrends, [...FILTERS, "page", "plot", "on"], view);
  redraw(drawLookup, ["have"]);
  drawPanel(view);
  return view;
}

function show(values, options) {
  typingIn = undefined;
  change(values, options);
  draw();
}

function drawFilters() {
  const { version, stages, gpu, target, status, differences } = filters.elements;
  const any = ["", "any"], same = (name) => [name, name];
  const gpus = [...new Set(data.stacks.map((stack) => stack.gpu || "none"))].sort();
  version.value = state.get("version") ?? "";
  stages.value = state.get("stages") ?? "";
  differences.checked = !!state.get("differences");
  setOptions(gpu, [any, ...gpus.map(same)], state.get("gpu"));
  setOptions(target, [any, ...data.targets.map((one) => [one.name, one.label])], state.get("target"));
  setOptions(status, [any, ["failed", "any failure"], ...Object.keys(marks).map(same)], state.get("status"));
}

function reveal(hash) {
  const element = byId(hash.slice(1));
  const details = element?.matches(".issue") ? element.querySelector("details") : element;
  if (details?.matches("details")) details.open = true;
  document.querySelector(".revealed")?.classList.remove("revealed");
  element?.classList.add("revealed");
  element?.setAttribute("tabindex", -1);
  element?.focus({ preventScroll: true });
  element?.scrollIntoView();
}

// An address with no hash leads to the section that its parameters belong to.
function sectionOfState() {
  if (state.has("have")) return "#lookup";
  if (state.has("a") || state.has("b")) return "#compare";
  if (state.has("plot") || state.has("on")) return "#trends";
  return [...FILTERS, "stack", "expand", "page"].some((name) => state.has(name)) ? "#grid" : "";
}

function onClick(event) {
  const shortened = event.target.closest(".abridged > button")?.parentElement;
  shortened?.classList.add("open");
  const link = event.target.closest("a"), href = link?.getAttribute("href") ?? "";
  if (!/^[?#]/.test(href) || event.ctrlKey || event.metaKey || event.shiftKey) return;
  const { searchParams, hash } = new URL(href, "file:///");
  event.preventDefault();
  // A link adds to the filters; it does not replace them.
  const here = link.closest("main [id]:is(section, details)");
  show({ ...NO_CELL, ...Object.fromEntries(searchParams) }, { hash: hash || (here ? `#${here.id}` : location.hash) });
  if (hash) reveal(hash);
}

function onInput({ target }) {
  const value = target.type === "checkbox" ? target.checked && "1" : target.value;
  const hash = `#${target.closest("section").id}`;
  // What is typed in one go is one step of the history.
  show({ [target.name]: value, ...(target.form === filters && { page: "" }) }, { hash, amend: typingIn === target });
  if (target.type === "search") typingIn = target;
}

for (const form of document.forms) {
  form.addEventListener("submit", (event) => event.preventDefault());
  if (form.id) form.addEventListener("input", onInput);
  form.addEventListener("change", () => { typingIn = undefined; });
}
filters.addEventListener("reset", (event) => {
  event.preventDefault();
  show(Object.fromEntries([...FILTERS, "page"].map((name) => [name, ""])), { hash: "#grid" });
});
byId("matrix").addEventListener("focusin", moveTabStop);
byId("matrix").addEventListener("keydown", moveFocus);
byId("panel").addEventListener("close", ({ target }) => target.open || change(NO_CELL));
byId("panel").addEventListener("click", ({ target }) => target.id === "panel" && target.close());
document.addEventListener("click", onClick);
addEventListener("popstate", () => {
  state = new URLSearchParams(location.search);
  typingIn = undefined;
  draw();
});

document.documentElement.classList.add("has-script");
document.querySelectorAll(".command").forEach(withCopyButton);
drawLegend();
startLookup();
const firstView = draw(), firstSection = location.hash || sectionOfState();
reveal(firstSection);
if (firstSection === "#grid") revealOpenCell(firstView);
