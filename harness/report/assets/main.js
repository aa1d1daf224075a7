// Wiring: every control changes the URL, and the page is drawn from the URL.

const filters = byId("filters");
const FILTERS = ["version", "gpu", "target", "status", "differences"];
const NO_CELL = { stack: "", stage: "" };
let drawnFor;

function draw() {
  // Opening a cell leaves the grid as it is, so that the focus can return to it.
  const key = JSON.stringify([...FILTERS, "page", "expand"].map((name) => state.get(name))), view = filtered();
  if (key !== drawnFor) drawGrid(view);
  drawnFor = key;
  drawTrends(view);
  drawPanel();
}

function show(values, options) {
  change(values, options);
  draw();
}

function drawFilters() {
  const { version, gpu, target, status, differences } = filters.elements;
  const any = ["", "any"], same = (name) => [name, name];
  const gpus = [...new Set(data.stacks.map((stack) => stack.gpu || "none"))].sort();
  version.value = state.get("version") ?? "";
  differences.checked = !!state.get("differences");
  setOptions(gpu, [any, ...gpus.map(same)], state.get("gpu"));
  setOptions(target, [any, ...data.targets.map((one) => [one.name, one.label])], state.get("target"));
  setOptions(status, [any, ["failed", "any failure"], ...Object.keys(marks).map(same)], state.get("status"));
}

function reveal(hash) {
  const element = byId(hash.slice(1));
  const details = element?.matches("article") ? element.querySelector("details") : element;
  if (details?.matches("details")) details.open = true;
  element?.scrollIntoView();
}

function followLink(event) {
  const href = event.target.closest("a")?.getAttribute("href") ?? "";
  if (!/^[?#]/.test(href) || event.ctrlKey || event.metaKey || event.shiftKey) return;
  const { searchParams, hash } = new URL(href, "file:///");
  event.preventDefault();
  // A link adds to the filters; it does not replace them.
  show({ ...NO_CELL, ...Object.fromEntries(searchParams) }, { push: !hash });
  if (hash) location.hash = hash;
  reveal(hash);
}

for (const form of document.forms) {
  form.addEventListener("submit", (event) => event.preventDefault());
  form.addEventListener("input", ({ target }) => {
    const value = target.type === "checkbox" ? target.checked && "1" : target.value;
    show({ [target.name]: value, ...(form === filters && { page: "" }) });
  });
}
filters.addEventListener("reset", () => show(Object.fromEntries([...FILTERS, "page"].map((name) => [name, ""]))));
byId("panel").addEventListener("close", ({ target }) => target.open || change(NO_CELL));
byId("panel").addEventListener("click", ({ target }) => target.id === "panel" && target.close());
document.addEventListener("click", followLink);
addEventListener("popstate", () => {
  state = new URLSearchParams(location.search);
  drawFilters();
  draw();
});

document.documentElement.classList.add("has-script");
document.querySelectorAll(".command").forEach(withCopyButton);
drawLegend();
drawFilters();
draw();
reveal(location.hash);
