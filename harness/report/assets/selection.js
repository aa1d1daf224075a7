// The state, which lives in the URL, and the stacks and cases that it selects.

const STACKS_PER_PAGE = 16;
let state = new URLSearchParams(location.search);

// Every change is a step that Back undoes, unless it only amends the last one. The hash says where the reader is.
function change(values, { hash = location.hash, amend = false } = {}) {
  for (const [name, value] of Object.entries(values)) value ? state.set(name, value) : state.delete(name);
  const address = Object.assign(new URL(location.href), { search: state.toString(), hash });
  try {
    if (address.href !== location.href) history[amend ? "replaceState" : "pushState"](null, "", address);
  } catch {
    // A sandboxed frame may not change its address. The page works all the same.
  }
}

function select() {
  const [gpu, target, status, differences] = ["gpu", "target", "status", "differences"].map((name) => state.get(name));
  const conditions = readVersionFilter(state.get("version") ?? "");
  let stacks = data.stacks.filter(
    (stack) => (!gpu || (stack.gpu || "none") === gpu) && conditions.every(({ holds }) => holds(stack)),
  );
  const wanted = (state.get("stages") ?? "").trim().toLowerCase();
  const onTarget = cases.filter((one) => !target || one.target.name === target);
  const canCompare = (one) =>
    stacks.some((stack) => ranIn(stack, one)) && stacks.filter((stack) => hasOutcome(stack, one)).length > 1;
  const named = onTarget.filter((one) => one.stage.toLowerCase().includes(wanted) || (one.stage === data.suite && one.label.toLowerCase().includes(wanted)));
  const comparable = differences ? named.filter(canCompare) : [];
  let selected = differences ? comparable.filter((one) => differs(stacks, one)) : named;
  const agree = comparable.length > 0 && selected.length === 0;
  if (status) {
    const codes = (status === "failed" ? FAILURES : [status]).map(codeOf);
    const has = (stack, one) => codes.includes(stack.codes[one.at]);
    stacks = stacks.filter((stack) => selected.some((one) => has(stack, one)));
    selected = selected.filter((one) => stacks.some((stack) => has(stack, one)));
  }
  const pages = Math.max(1, Math.ceil(stacks.length / STACKS_PER_PAGE));
  const page = Math.min(pages, Math.max(1, parseInt(state.get("page")) || 1));
  const first = (page - 1) * STACKS_PER_PAGE;
  const rows = [...byStage(selected)].filter(([, some]) => stacks.some((stack) => worst(stack, some)));
  const scope = [
    wanted && `with “${wanted}” in their stage`,
    target && `on ${data.targets.find((one) => one.name === target)?.label ?? target}`,
    differences && "on which the stacks differ",
    status && (status === "failed" ? "that fail in some stack" : `that are ${status} in some stack`),
  ].filter(Boolean).join(", ");
  return {
    stacks: stacks.slice(first, first + STACKS_PER_PAGE), total: stacks.length, first, page, pages,
    conditions, onTarget, comparable, agree, selected, rows, scope,
  };
}
