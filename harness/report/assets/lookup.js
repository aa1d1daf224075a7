// The reader's own versions: their verdict, the bugs that apply, and the nearest combination that is sound.

const { tables = [], bugs = [], marks: cellMarks = {} } = data.lookup ?? {};
const WORST_FIRST = ["broken", "not-installable", "not-run", "caveats", "works"];
const BUGS_NAMED = 5;
const axes = new Map(tables.flatMap((table) => table.axes).reverse().map((axis) => [axis.package, axis]).reverse());
const KNOWN_NAMES = new Set([
  ...axes.keys(), ...tables.flatMap((table) => table.packages), ...data.important,
  ...bugs.flatMap((bug) => bug.affected.flatMap(({ when }) => when.map(([name]) => name))),
]);
const seriesOf = (version) => numbersOf(version).slice(0, 2).join(".") || version;
const inWords = (versions) => [...versions].map((pair) => pair.join(" ")).join(", ");
const isSound = (cell) => ["works", "caveats"].includes(cell?.verdict);
const cellPill = (verdict, words) => html("span", { class: `pill ${verdict}` }, `${cellMarks[verdict]} ${words}`);

// Reads `pip freeze`, `pip list`, `conda list`, torch's `collect_env` and plain "torch 2.4, numpy 2".
function readVersions(text) {
  const found = new Map();
  const pattern = /(?<![\w./-])([a-z][\w.-]*?)(?:\[[\w,]*\])?(?:[ \t]+version)?(?:[ \t]*(?:={1,3}|:)[ \t]*|[ \t]+)v?(\d+(?:\.\d+)*|cpu\b)/g;
  for (const [, word, version] of text.toLowerCase().matchAll(pattern)) {
    const name = word === "pytorch" ? "torch" : word.replace(/[_.]+/g, "-");
    if (KNOWN_NAMES.has(name) && !found.has(name)) found.set(name, version);
  }
  return found;
}

// The release on an axis that stands for a version: itself, or else the last of its series.
const standIn = (axis, version) =>
  axis.versions.find((release) => release === version) ?? axis.versions.findLast((release) => seriesOf(release) === seriesOf(version));

function cellOf(table, releases) {
  const keyOf = (read) => table.axes.map((axis) => read(axis.package)).join(" ");
  table.byKey ??= new Map(table.cells.map((cell) => [keyOf((name) => cell.versions[name]), cell]));
  return table.byKey.get(keyOf((name) => releases.get(name)));
}

// The tables that speak of these packages. One of a single axis and another package is about that package.
function tablesFor(names) {
  const isAsked = (table) => table === tables[0] || table.axes[1] || !table.packages[0] || names.has(table.packages[0]);
  return tables.filter((table) => isAsked(table) && table.axes.every((axis) => names.has(axis.package)));
}

function answerOf(table, have) {
  const releases = new Map(table.axes.map((axis) => [axis.package, standIn(axis, have.get(axis.package))]));
  const cell = cellOf(table, releases) ?? { verdict: "not-run", summary: "not measured" };
  const ran = new Map(Object.entries({ ...cell.installed, ...cell.versions }));
  const about = [...releases.keys(), ...table.packages.slice(0, 1)].filter((name) => have.has(name) && ran.has(name));
  const others = about.filter((name) => !inSeries(ran.get(name), have.get(name)));
  const notes = [
    cell.verdict !== "not-run" && others.length > 0 && `This is the cell of ${inWords(others.map((name) => [name, ran.get(name)]))}, and not of your own release.`,
    cell.like && `Inferred from ${inWords(Object.entries(cell.like))}.`,
    cell.channel && `Run on the builds of ${cell.channel}.`,
    !isSound(cell) && cell.reason !== cell.summary && cell.reason?.slice(0, 300),
  ];
  return { verdict: cell.verdict, line: html("li", {}, cellPill(cell.verdict, cell.summary), " ",
    html("b", { title: `It runs ${table.subject}.` }, table.title), " ", html("span", { class: "dim" }, notes.filter(Boolean).join(" "))) };
}

// No table varies k2 or CUDA, so the stacks answer for whatever of the main versions the tables leave out.
function stackAnswer(have, covered) {
  const main = ["torch", "k2", "cuda", "numba", "numpy"].filter((name) => have.has(name));
  const left = main.filter((name) => !covered.has(name));
  if (!left.length) return [];
  const asked = main.filter((name) => name === "torch" || left.includes(name));
  const matches = data.stacks.filter((stack) =>
    !stack.label && asked.every((name) => seriesOf(stack.versions[name] ?? "") === seriesOf(have.get(name))));
  const words = inWords(asked.map((name) => [name, have.get(name)]));
  if (!matches.length) return [{ verdict: "not-run", line: html("li", {}, cellPill("not-run", "not measured"), ` ${words}`) }];
  return matches.slice(0, 3).map((stack) => ({
    verdict: stack.verdict,
    line: html("li", {}, verdictOf(stack), ` ${words}, in `, html("a", { href: stackAnchor(stack) }, stack.title)),
  }));
}

// Says on what evidence a bug applies, or nothing. A probe's result on the reader's series comes before the catalogue.
function evidenceFor(bug, have) {
  const within = ({ when }) => when.every(([name, operator, wanted]) =>
    have.has(name) && OPERATORS[operator.replace(/^=+$/, "=")](have.get(name), wanted.replace(/\.\*$/, "")));
  const isAlone = bug.affected.every(({ when }) => when.every(([name]) => name === bug.axis));
  const release = isAlone && have.has(bug.axis) && standIn({ versions: Object.keys(bug.releases) }, have.get(bug.axis));
  if (release && inSeries(release, have.get(bug.axis))) return bug.releases[release] === "affected" && "measured";
  if (bug.good.some(within)) return false;
  const range = bug.affected.find(within);
  if (range) return `catalogue: ${range.evidence}`;
  return release && bug.releases[release] === "affected" && `measured on ${release}`;
}

function bugList(have) {
  const found = bugs.map((bug) => [bug, evidenceFor(bug, have)]).filter(([, evidence]) => evidence);
  const lines = found.map(([bug, evidence]) => html("li", {}, html("a", { href: `#known-${bug.id}` }, bug.title), " ",
    html("span", { class: "dim" }, [evidence, bug.gpu && "on a GPU", bug.note && "note"].filter(Boolean).join(", "))));
  return [
    html("h3", {}, `${counted(found.length, "known bug")}`), html("ul", { class: "applying" }, lines.slice(0, BUGS_NAMED)),
    lines.length > BUGS_NAMED && html("details", {}, html("summary", { class: "more" }, "The others"),
      html("ul", { class: "applying" }, lines.slice(BUGS_NAMED))),
  ];
}

function pythonsFor(releases) {
  const lists = [...releases].map(([name, release]) => (name === "python" ? [release] : axes.get(name).pythons[release])).filter(Boolean);
  return lists[0]?.filter((python) => lists.every((list) => list.includes(python)));
}

// Finds the fewest steps along the axes to releases that are sound in every table. NumPy is chosen even if unnamed.
function nearestSound(have) {
  const named = [...axes.keys()].filter((name) => have.has(name));
  const names = new Set([...have.keys(), ...(axes.has("numpy") && named.length > 1 ? ["numpy"] : [])]);
  for (const table of tables) {
    if (!tablesFor(names).length && table.axes.some((axis) => have.has(axis.package))) table.axes.forEach((axis) => names.add(axis.package));
  }
  const relevant = tablesFor(names), moved = [...new Set(relevant.flatMap((table) => table.axes.map((axis) => axis.package)))];
  const releases = new Map();
  let best = { cost: Infinity };
  const visit = (depth, cost) => {
    const isRuledOut = (table) => table.axes.every((axis) => releases.has(axis.package)) && !isSound(cellOf(table, releases));
    if (cost >= best.cost || relevant.some(isRuledOut) || pythonsFor(releases)?.length === 0) return;
    if (depth === moved.length) return void (best = { cost, releases: new Map(releases), relevant });
    const name = moved[depth], { versions } = axes.get(name), own = have.get(name);
    const exact = versions.indexOf(own && standIn({ versions }, own));
    const position = exact >= 0 ? exact : own && versions.filter((release) => order(release, own) < 0).length - 0.5;
    for (let at = versions.length - 1; at >= 0; at--) {
      releases.set(name, versions[at]);
      visit(depth + 1, cost + (own ? Math.abs(at - position) * (depth ? 1 : 1.5) : 0));  // the first axis is the dearest to move
    }
    releases.delete(name);
  };
  if (moved.length) visit(0, 0);
  return best;
}

// Takes the command of a cell that ran all of these releases, and otherwise writes one of them.
function installFor({ releases, relevant }) {
  const cells = relevant.map((table) => cellOf(table, releases));
  const extras = relevant.flatMap((table) => (table.axes[1] ? [] : table.packages));
  const whole = cells.find((cell) => cell.install && Object.keys(cell.versions).length === releases.size
    && extras.every((name) => name in cell.installed));
  if (whole) return [whole.install, `This very stack was run${/=cpu/.test(whole.install) ? ", and is a build for the CPU alone" : ""}.`];
  const ran = relevant.map((table, at) => (cells[at].like ? cellOf(table, new Map(Object.entries(cells[at].like))) : cells[at]));
  const pythons = pythonsFor(releases) ?? [], used = ran.map((cell) => seriesOf(cell.installed?.python ?? ""));
  const python = used.find((series) => pythons.includes(series)) ?? pythons.at(-1) ?? used[0];
  const pins = new Map([...releases].filter(([name]) => !["python", "cuda"].includes(name)));
  for (const cell of ran) {
    // Old releases import pkg_resources, which today's setuptools lacks.
    const needed = [...extras, ...(order(cell.installed?.setuptools ?? "70", "70") < 0 ? ["setuptools"] : [])];
    for (const name of needed) if (cell.installed?.[name]) pins.set(name, cell.installed[name]);
  }
  const words = [...pins].map(([name, version]) => quoted(`${name}==${version.split("+")[0]}`));
  if (releases.has("cuda")) words.push(quoted(`--torch-backend=${releases.get("cuda").replace(/^(\d+)\.(\d)$/, "cu$1$2")}`));
  const command = `uv venv --python ${quoted(python)} && uv pip install --python .venv ${words.join(" ")}`;
  return [command, "It is put together from the tables, and was not run as a whole."];
}

const quoted = (word) => (/^[\w.=+-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

function nearestView(have) {
  const nearest = nearestSound(have);
  if (!nearest.releases) return html("p", { class: "dim" }, "The tables have no sound combination of these packages.");
  const [command, basis] = installFor(nearest);
  return [
    html("h3", {}, nearest.cost ? "Nearest sound combination" : "Install it"),
    html("p", { class: "nearest" }, html("b", { class: "versions" }, inWords(nearest.releases)), " ",
      html("span", { class: "dim" }, basis, have.has("k2") && " It has no k2: see the stacks that are recommended.")),
    withCopyButton(html("div", { class: "command" }, html("pre", {}, command))),
  ];
}

function drawLookup() {
  if (!byId("lookup")) return;
  const have = readVersions(state.get("have") ?? ""), output = byId("lookup-answer");
  for (const select of byId("lookup").querySelectorAll("select")) {
    const { versions } = axes.get(select.name), own = have.get(select.name);
    const options = [...new Set([...versions, ...(own ? [own] : [])])].sort(order).reverse();
    setOptions(select, [["", "any"], ...options.map((version) => [version, version])], own);
  }
  output.replaceChildren();
  if (!have.size) {
    const hint = byId("pasted").value.trim() ? "No version of a package in this report was found in that." : "Nothing that you paste leaves this page.";
    return fill(output, {}, [html("p", { class: "dim small" }, hint)]);
  }
  const relevant = tablesFor(have), covered = new Set(relevant.flatMap((table) => table.axes.map((axis) => axis.package)));
  const answers = [...relevant.map((table) => answerOf(table, have)), ...stackAnswer(have, covered)];
  const verdict = WORST_FIRST.find((name) => answers.some((answer) => answer.verdict === name)) ?? "not-run";
  fill(output, {}, [
    html("p", { class: "verdict" }, cellPill(verdict, verdict === "not-run" ? "not all measured" : verdict), ` ${inWords(have)}`),
    html("ul", {}, answers.map((answer) => answer.line)), nearestView(have), bugList(have),
  ]);
}

// Only the versions go into the address, and never the rest of a paste.
function onLookupInput({ target }) {
  const have = readVersions(target.id === "pasted" ? target.value : state.get("have") ?? "");
  if (target.id !== "pasted") target.value ? have.set(target.name, target.value) : have.delete(target.name);
  show({ have: inWords(have) }, { amend: target.id === "pasted" });
  drawLookup();
}

function startLookup() {
  const form = byId("lookup")?.querySelector("form");
  form?.prepend(...[...axes.keys()].map((name) => html("label", {}, name, html("select", { name }))));
  form?.addEventListener("input", onLookupInput);
}
