// The results, and the questions that the page asks of them.

const data = JSON.parse(document.getElementById("data").textContent);
const LANES = ["CPU", "GPU", "stand-in"];
const FAILURES = ["crash", "timeout", "error", "mismatch", "flaky"];
const LOADING = ["import", "collection"];
const ABSENT = " ";
const marks = Object.fromEntries(data.statuses);

// A status is stored as a letter; an earlier letter is worse.
const statusOf = (code) => data.statuses[code.charCodeAt(0) - 97]?.[0];
const codeOf = (status) => String.fromCharCode(97 + data.statuses.findIndex(([name]) => name === status));
const NOT_RUN = codeOf("not-run");

// A case's label is its id, or for a probe the id of its issue.
const cases = data.cases.map(([name, label, target, stage], at) => ({
  at, name: data.texts[name], label: data.texts[label], target: data.targets[target], stage: data.stages[stage],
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

function byStage(some) {
  const groups = groupBy(some, (one) => one.stage);
  return new Map(data.stages.filter((stage) => groups.has(stage)).map((stage) => [stage, groups.get(stage)]));
}

function byTarget(some) {
  const groups = groupBy(some, (one) => one.target);
  return new Map(data.targets.filter((target) => groups.has(target)).map((target) => [target, groups.get(target)]));
}

const stackNamed = (title) => data.stacks.find((stack) => stack.title === title);
const statusIn = (stack, one) => statusOf(stack.codes[one.at]);
const reasonIn = (stack, one) => data.texts[stack.reasons[one.at]];
const ranIn = (stack, one) => stack.codes[one.at] !== ABSENT && stack.codes[one.at] !== NOT_RUN;
const casesOf = (stack, some) => some.filter((one) => stack.codes[one.at] !== ABSENT);

function worst(stack, some) {
  let found = "~";
  for (const { at } of some) if (stack.codes[at] !== ABSENT && stack.codes[at] < found) found = stack.codes[at];
  return statusOf(found);
}

// An import or a file of cases has a result only while it fails, so that there its absence is an outcome too.
const hasOutcome = (stack, one) => ranIn(stack, one) || (stack.codes[one.at] === ABSENT && LOADING.includes(one.stage));

const depthIn = (stack, one) => stack.depths[one.at] ?? stack.depth;

// Whether the stacks that ran a case disagree on its status, fail it for different causes, or pass with other numbers.
function differs(stacks, one) {
  let first;
  return stacks.some((stack) => {
    if (!hasOutcome(stack, one)) return false;
    first ??= stack;
    return stack.codes[one.at] !== first.codes[one.at] || stack.details[one.at]?.cause !== first.details[one.at]?.cause
      || stack.otherNumbers[one.at] !== first.otherNumbers[one.at];
  });
}

function installedIn(stack) {
  stack.installed ??= new Map(data.texts[stack.packages].split("\n").filter(Boolean).map((pin) => pin.split("==")));
  return stack.installed;
}

const importedIn = (stack, name) => (Object.hasOwn(stack.versions, name) ? stack.versions[name] : undefined);
const packagesOf = (stack) => [...Object.keys(stack.versions), ...installedIn(stack).keys()];
