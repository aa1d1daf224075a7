// An opened cell: each cause once, and then every case.

function remedyOf(id) {
  const issue = data.issues[id];
  if (!issue) return null;
  const href = byId(`known-${id}`) ? `#known-${id}` : issue.link;
  return html("p", { class: "remedy" }, html("b", {}, "Known issue "), html("a", { href }, issue.title), `. ${issue.workaround}`);
}

function causeView(stack, some) {
  const [first] = some, detail = stack.details[first.at];
  const log = some.map((one) => data.texts[stack.details[one.at].log]).find(Boolean);
  const others = some.length > 1 ? `, and ${counted(some.length - 1, "more case")} with this signature` : "";
  return html("section", { class: "cause" },
    html("p", {}, pill(statusIn(stack, first)), " ", html("code", {}, first.name), ` on ${first.target.label}${others}`),
    html("p", {}, html("b", {}, data.texts[stack.reasons[first.at]])),
    remedyOf(detail.known),
    detail.mismatch && mismatchView(detail.mismatch),
    html("h3", {}, "Rerun"),
    withCopyButton(html("div", { class: "command" }, html("pre", {}, data.texts[detail.rerun]))),
    html("h3", {}, "Signature"), html("pre", {}, data.texts[detail.signature]),
    log && [html("h3", {}, "Log"), html("pre", { class: "log", tabindex: 0 }, log)]);
}

function caseTable(stack, some) {
  const row = (one) => {
    const status = statusIn(stack, one), used = stack.used[one.at];
    const figures = status === "not-run"
      ? [html("td", { colspan: 2, class: "dim" }, data.texts[stack.reasons[one.at]])]
      : [used === null ? "" : short(used), stack.seconds[one.at].toFixed(2)].map((text) => html("td", { class: "whole" }, text));
    return html("tr", {}, html("td", {}, one.name.split("::").pop()), html("td", { class: "whole" }, one.target.label),
      html("td", {}, pill(status)), figures);
  };
  const headings = ["Case", "Target", "Status", "Budget used", "Seconds"].map((text) => html("th", { class: "whole" }, text));
  return html("section", { class: "scroll" },
    html("table", { class: "list" }, html("thead", {}, html("tr", {}, headings)), html("tbody", {}, some.map(row))));
}

function drawPanel() {
  const panel = byId("panel"), stage = state.get("stage");
  const stack = data.stacks.find((one) => one.title === state.get("stack"));
  if (!stack || !casesByStage.has(stage)) return panel.close();
  const some = casesOf(stack, casesByStage.get(stage));
  some.sort((one, other) => stack.codes.charCodeAt(one.at) - stack.codes.charCodeAt(other.at));
  const causes = groupBy(some.filter((one) => stack.details[one.at]), (one) => {
    const { signature, known } = stack.details[one.at];
    return `${signature} ${known}`;
  });
  panel.replaceChildren(html("div", {},
    html("button", { class: "close", click: () => panel.close() }, "Close"),
    html("h2", { id: "panel-title" }, `${stage} in ${stack.title}`),
    html("p", { class: "dim" }, verdictOf(stack), ` ${stack.hardware}. `,
      html("a", { href: `?${new URLSearchParams({ plot: stage })}#trends` }, "This stage across stacks")),
    [...causes.values()].map((own) => causeView(stack, own)),
    caseTable(stack, some)));
  if (!panel.open) panel.showModal();
}
