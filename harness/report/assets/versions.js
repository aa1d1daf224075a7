// The version filter. It reads "torch 2", "torch2", "torch=2.1" and "torch>=2,<2.10", and says how it read them.

const PACKAGES = [...new Set(data.stacks.flatMap(packagesOf))].sort((one, other) => other.length - one.length);
const VERSION = /^v?(\d+(?:\.\d+)*(?:\.?(?:a|b|rc|dev|post)\d+)*(?:\+[\w.]+)?)(?:\.[*x]?)?$/;
const numbersOf = (version) => version.match(/^\d+(\.\d+)*/)?.[0].split(".").map(Number) ?? [];

// The series 2.1 holds 2.1.0 and 2.1.0+cu118, but not 2.13.
const inSeries = (version, series) => version.startsWith(series) && !/\d/.test(version[series.length] ?? "");

function order(version, other) {
  const [left, right] = [version, other].map(numbersOf);
  const gaps = Array.from({ length: Math.max(left.length, right.length) }, (_, at) => (left[at] ?? 0) - (right[at] ?? 0));
  return gaps.find(Boolean) ?? 0;
}

const OPERATORS = {
  "=": (version, wanted) => inSeries(version, wanted) || (/^[\d.]+\.0$/.test(wanted) && order(version, wanted) === 0),
  "!=": (version, wanted) => !OPERATORS["="](version, wanted),
  "~=": (version, wanted) => order(version, wanted) >= 0 && inSeries(version, wanted.replace(/\.[^.]*$/, "")),
  ">=": (version, wanted) => order(version, wanted) >= 0,
  "<=": (version, wanted) => order(version, wanted) <= 0,
  ">": (version, wanted) => order(version, wanted) > 0,
  "<": (version, wanted) => order(version, wanted) < 0,
};

function packageNamed(word) {
  const name = word === "pytorch" ? "torch" : word.replace(/_/g, "-");
  return PACKAGES.includes(name) ? name : undefined;
}

// Splits "torch2.1" into its package and its version.
function splitWord(word) {
  if (packageNamed(word)) return [word];
  const name = ["pytorch", ...PACKAGES].find((one) => word.startsWith(one) && VERSION.test(word.slice(one.length)));
  return name ? [name, word.slice(name.length)] : [word];
}

function versionCondition(name, operator, wanted) {
  const holds = (stack) => {
    const version = (importedIn(stack, name) ?? installedIn(stack).get(name))?.toLowerCase();
    return version !== undefined && (!wanted || OPERATORS[operator](version, wanted));
  };
  if (!wanted) return { words: name, holds };
  const series = /^\d+(\.\d+)?$/.test(wanted) ? `${wanted}.x` : wanted;
  return { words: operator === "=" ? `${name} ${series}` : `${name} ${operator} ${wanted}`, holds };
}

function wordCondition(word) {
  const series = word.match(VERSION)?.[1], versions = (stack) => Object.values(stack.versions);
  if (series) {
    return { words: `any main version ${series}.x`, holds: (stack) => versions(stack).some((one) => inSeries(one, series)) };
  }
  const holds = (stack) => stack.title.toLowerCase().includes(word) || versions(stack).some((one) => one.endsWith(`+${word}`))
    || packagesOf(stack).some((name) => name.split("-").includes(word));
  return { words: `“${word}” in the name, a build or a package`, holds };
}

// Gives the conditions that a stack must all meet: each has a test, and words for the reader.
function readVersionFilter(text) {
  const whole = text.trim().toLowerCase();
  const tokens = (whole.match(/[<>=!~]+|[^\s,<>=!~]+/g) ?? []).flatMap(splitWord);
  const isOperator = (token = "") => /^[<>=!~]/.test(token);
  const conditions = [];
  let name;
  while (tokens.length) {
    const isPackage = packageNamed(tokens[0]) || (!isOperator(tokens[0]) && isOperator(tokens[1]));
    if (!isPackage && !isOperator(tokens[0])) {
      conditions.push(wordCondition(tokens.shift()));
      continue;
    }
    if (isPackage) {
      const word = tokens.shift();
      name = packageNamed(word) ?? PACKAGES.findLast((known) => known.startsWith(`${word}-`)) ?? word;
    }
    const operator = isOperator(tokens[0]) ? tokens.shift().replace(/^=+$/, "=") : "=";
    const wanted = tokens[0]?.match(VERSION)?.[1];
    if (wanted) tokens.shift();
    if (name && operator in OPERATORS) conditions.push(versionCondition(name, operator, wanted));
    else conditions.push(wordCondition(operator));
  }
  const isName = (stack) => stack.title.toLowerCase() === whole;
  const isMisread = data.stacks.some((stack) => isName(stack) && !conditions.every((one) => one.holds(stack)));
  return isMisread ? [wordCondition(whole)] : conditions;
}
