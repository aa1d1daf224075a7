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
const pill = (status) => html("span", { class: `pill ${status}` }, `${marks[status]} ${status}`);
const stackAnchor = (stack) => `#stack-${data.stacks.indexOf(stack) + 1}`;
const verdictOf = (stack) => byId(stackAnchor(stack).slice(1)).querySelector(".pill").cloneNode(true);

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
