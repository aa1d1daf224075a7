// An opened cell: how it ended on each target, each cause once, and then every case.

const NO_CELL = { stack: "", stage: "", at: "", case: "" };
const CASES_LISTED = 200;

function remedyOf(id) {
  const issue = data.issues[id];
  if (!issue) return null;
  const href = byId(`known-${id}`) ? `#known-${id}` : issue.link;
  return html("p", { class: "remedy" }, html("b", {}, "Known issue "), html("a", { href }, issue.title), `. ${issue.workaround}`);
}

function causeView(stack, some) {
  const [first] = some, detail = stack.details[first.at];
  const log = data.texts[detail.log];
  const others = some.length > 1 ? `, and ${counted(some.length - 1, "more case")} with this signature` : "";
  return html("section", { class: "cause" },
    html("p", {}, pill(statusIn(stack, first)), " ", html("code", {}, first.name), ` on ${first.target.label}${others}`),
    html("p", {}, html("b", {}, reasonIn(stack, first))),
    remedyOf(detail.known),
    detail.mismatch && mismatchView(detail.mismatch),
    html("h3", {}, "Rerun"),
    withCopyButton(html("div", { class: "command" }, html("pre", {}, data.texts[detail.rerun]))),
    html("h3", {}, "Signature"), html("pre", {}, data.texts[detail.signature]),
    log && [html("h3", {}, "Log"), html("pre", { class: "log", tabindex: 0 }, log)]);
}

function caseTable(stack, some) {
  const hasBudget = some.some((one) => stack.used[one.at] !== null);
  const row = (one) => {
    const status = statusIn(stack, one), used = stack.used[one.at], ran = status !== "not-run";
    const name = one.stage === data.suite ? one.label : one.label.split("::").pop();
    // A cause above gives the command for its first case only, so each failure leads to its own.
    const own = stack.details[one.at] && some.length > 1 && linkTo({ stack: stack.title, stage: one.stage, case: one.name }, "", name);
    return [
      [own || name, !ran && html("div", { class: "dim" }, reasonIn(stack, one))],
      html("span", { class: "whole" }, one.target.label), pill(status),
      ...(hasBudget ? [used === null ? "" : short(used)] : []), ran && stack.seconds[one.at].toFixed(2),
    ];
  };
  const headings = ["Case", "Target", "Status", ...(hasBudget ? ["Budget used"] : []), "Seconds"];
  return html("section", { class: "scroll cases" }, table(headings, some.map(row), CASES_LISTED));
}

function targetLine(stack, target, some) {
  const reasons = new Set(some.filter((one) => !ranIn(stack, one)).map((one) => reasonIn(stack, one)));
  const why = reasons.size > 2 ? `${reasons.size} reasons, given below` : [...reasons].join("; ");
  return html("li", {}, outcomeOf(stack, some), ` on ${target.label}`,
    why && html("span", { class: "dim" }, ` · ${some.some((one) => ranIn(stack, one)) ? "some did not run: " : ""}${why}`));
}

function drawPanel(view) {
  const panel = byId("panel"), stack = stackNamed(state.get("stack"));
  const [stage, at, name] = ["stage", "at", "case"].map((key) => state.get(key));
  const whole = stack ? casesOf(stack, cases.filter((one) => one.stage === stage)) : [];
  if (!whole.length) return panel.close();
  const some = casesOf(stack, view.selected)
    .filter((one) => one.stage === stage && (!at || one.target.name === at) && (!name || one.name === name))
    .sort((one, other) => stack.codes.charCodeAt(one.at) - stack.codes.charCodeAt(other.at));
  const causes = groupBy(some.filter((one) => stack.details[one.at]), (one) => {
    const { signature, known } = stack.details[one.at];
    return `${signature} ${known}`;
  });
  const targets = [...byTarget(some)], everything = { stack: stack.title, stage, target: "", status: "", differences: "" };
  const plots = { plot: stage, on: targets.length === 1 ? targets[0][0].name : "" };
  panel.replaceChildren(html("div", {},
    html("button", { class: "close", click: () => panel.close() }, "Close"),
    html("h2", { id: "panel-title" }, `${stage} in ${stack.title}`),
    html("ul", { class: "targets" }, targets.map(([target, own]) => targetLine(stack, target, own))),
    html("p", { class: "dim" }, `${stack.hardware}. `,
      some.length < whole.length && [
        `This is ${some.length} of the stage's ${counted(whole.length, "case")}. `, linkTo(everything, "", "Show them all"), ". ",
      ],
      linkTo(plots, "#trends", "This stage across stacks")),
    [...causes.values()].map((own) => causeView(stack, own)),
    some.length > 0 && caseTable(stack, some)));
  if (!panel.open) panel.showModal();
}
