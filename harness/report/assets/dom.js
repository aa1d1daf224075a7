// Elements are built, never parsed from text, so that nothing in the results can become markup.

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value !== undefined) element.setAttribute(name, value);
  }
  for (const child of children) {
    if (Array.isArray(child)) fill(element, {}, child);
    else if (child || child === 0) element.append(child);
  }
  return element;
}

const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const byId = (id) => document.getElementById(id);
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const wordsFor = (status) => ({ note: "affected (note)", "not-run": "not run" })[status] ?? status;
const pill = (status, words = wordsFor(status)) => html("span", { class: `pill ${status}` }, `${marks[status]} ${words}`);
const stackAnchor = (stack) => `#stack-${data.stacks.indexOf(stack) + 1}`;
const verdictOf = (stack) => byId(stackAnchor(stack).slice(1)).querySelector(".pill").cloneNode(true);
const linkTo = (values, hash, ...children) => html("a", { href: `?${new URLSearchParams(values)}${hash}` }, children);

// The worst status of some cases in a stack, and how many of them have it.
function outcomeOf(stack, some) {
  const own = casesOf(stack, some);
  let status = worst(stack, own);
  if (status === "note" && own.some((one) => statusIn(stack, one) === "pass")) status = "pass";  // as in a verdict
  if (!status) return pill("not-run", "no such case");
  const count = own.filter((one) => statusIn(stack, one) === status).length;
  const share = count < own.length ? `${count} of ${own.length}` : count;
  const element = pill(status, `${share} ${wordsFor(status)}`);
  const isEvidence = !stack.label && own.some((one) => ranIn(stack, one) && one.target.lane !== "stand-in");
  element.classList.toggle("limited", status !== "not-run" && !isEvidence);
  return element;
}

// A table whose rows after the first few appear at the press of a button.
function table(headings, rows, most = Infinity) {
  const row = (cells) => html("tr", {}, cells.map((cell) => html("td", {}, cell)));
  const body = html("tbody", {}, rows.slice(0, most).map(row));
  const open = ({ target }) => {
    fill(body, {}, rows.slice(most).map(row));
    target.remove();
  };
  return [
    html("table", { class: "list" }, html("thead", {}, html("tr", {}, headings.map((one) => html("th", {}, one)))), body),
    rows.length > most && html("button", { type: "button", class: "more", click: open }, `and ${rows.length - most} more`),
  ];
}

function mark(status, lane) {
  const element = document.createElement("span");
  element.className = `mark ${status ?? "absent"}${lane === "stand-in" ? " stand-in" : ""}`;
  element.textContent = marks[status] ?? "";
  return element;
}

function setOptions(select, options, chosen) {
  select.replaceChildren(...options.map(([value, label]) => html("option", { value }, label)));
  select.value = chosen ?? "";
}

function withCopyButton(command) {
  const text = command.querySelector("pre");
  // Lines break between words, and not at the hyphens of a flag or a package.
  text.replaceChildren(...text.textContent.split(/( )/).map((word) => (word === " " ? word : html("span", {}, word))));
  const copy = async ({ target }) => {
    getSelection().selectAllChildren(text);
    target.textContent = await Promise.resolve(navigator.clipboard?.writeText(text.textContent) ?? Promise.reject())
      .then(() => "Copied", () => "Selected");
  };
  return fill(command, {}, [html("button", { type: "button", click: copy }, "Copy")]);
}
