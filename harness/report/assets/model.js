// The data, the state that lives in the URL, and what the filters leave. No DOM but the data's own element.

const data = JSON.parse(document.getElementById("data").textContent);
const STACKS_PER_PAGE = 16;
const LANES = ["CPU", "GPU", "stand-in"];
const FAILURES = ["crash", "timeout", "error", "mismatch", "flaky"];
const ABSENT = " ";
const marks = Object.fromEntries(data.statuses);

// A status is stored as a letter; an earlier letter is worse.
const statusOf = (code) => data.statuses[code.charCodeAt(0) - 97]?.[0];
const codeOf = (status) => String.fromCharCode(97 + data.statuses.findIndex(([name]) => name === status));
const NOT_RUN = codeOf("not-run");

const cases = data.cases.map(([name, target, stage], at) => ({
  at, name: data.texts[name], target: data.targets[target], stage: data.stages[stage],
}));

function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(item);
  }
  return groups;
}

const inOrder = (groups) => data.stages.filter((stage) => groups.has(stage)).map((stage) => [stage, groups.get(stage)]);
const casesByStage = new Map(inOrder(groupBy(cases, (one) => one.stage)));
const statusIn = (stack, one) => statusOf(stack.codes[one.at]);
const casesOf = (stack, some) => some.filter((one) => stack.codes[one.at] !== ABSENT);

function worst(stack, some) {
  let found = "~";
  for (const { at } of some) if (stack.codes[at] !== ABSENT && stack.codes[at] < found) found = stack.codes[at];
  return statusOf(found);
}

let state = new URLSearchParams(location.search);

function change(values, { push = false } = {}) {
  for (const [name, value] of Object.entries(values)) value ? state.set(name, value) : state.delete(name);
  const address = Object.assign(new URL(location.href), { search: state.toString() });
  try {
    history[push ? "pushState" : "replaceState"](null, "", address);
  } catch {
    // A sandboxed frame may not change its address. The page works all the same.
  }
}

// "torch=2.1" takes 2.1.0 and not 2.13; "k2" takes stacks that have it; any other word is sought in the name.
function hasVersion(stack, word) {
  stack.installed ??= new Map(data.texts[stack.packages].toLowerCase().split(" ").map((pin) => pin.split("==")));
  const [, name, series] = word.match(/^([\w.-]+)==?(.*)$/) ?? [];
  const inSeries = (version, wanted) => `${version}.`.replace("+", ".").startsWith(`${wanted}.`) || version === wanted;
  const version = stack.installed.get(name);
  if (version !== undefined && (!series || inSeries(version, series.replace(/\.\*?$/, "")))) return true;
  if (stack.installed.has(word) || stack.title.toLowerCase().includes(word)) return true;
  return Object.values(stack.versions).some((one) => inSeries(one, word));
}

function differs(stacks, one) {
  let seen;
  return stacks.some(({ codes }) => {
    const code = codes[one.at];
    return code !== ABSENT && code !== NOT_RUN && code !== (seen ??= code);
  });
}

function filtered() {
  const [gpu, target, status] = ["gpu", "target", "status"].map((name) => state.get(name));
  const words = (state.get("version") ?? "").toLowerCase().split(/[\s,]+/).filter(Boolean);
  let stacks = data.stacks.filter(
    (stack) => (!gpu || (stack.gpu || "none") === gpu) && words.every((word) => hasVersion(stack, word)),
  );
  const onTarget = cases.filter((one) => !target || one.target.name === target);
  let wanted = state.get("differences") ? onTarget.filter((one) => differs(stacks, one)) : onTarget;
  if (status) {
    const codes = (status === "failed" ? FAILURES : [status]).map(codeOf);
    const has = (stack, one) => codes.includes(stack.codes[one.at]);
    stacks = stacks.filter((stack) => wanted.some((one) => has(stack, one)));
    wanted = wanted.filter((one) => stacks.some((stack) => has(stack, one)));
  }
  const pages = Math.max(1, Math.ceil(stacks.length / STACKS_PER_PAGE));
  const page = Math.min(pages, Math.max(1, parseInt(state.get("page")) || 1));
  const first = (page - 1) * STACKS_PER_PAGE;
  const kept = new Set(wanted.map((one) => one.stage));
  const rows = inOrder(groupBy(onTarget, (one) => one.stage)).filter(
    ([stage, some]) => kept.has(stage) && stacks.some((stack) => worst(stack, some)),
  );
  return { stacks: stacks.slice(first, first + STACKS_PER_PAGE), total: stacks.length, first, page, pages, rows };
}
