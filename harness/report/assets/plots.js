// Plots. Horizontal places are percentages, so that they fit any width and their text keeps its size.

const percent = (share) => `${(100 * share).toFixed(2)}%`;
const short = (value) => {
  if (!Number.isFinite(value) || value === 0) return String(value);
  return Math.abs(value) < 1e-3 || Math.abs(value) >= 1e5 ? value.toExponential(1) : String(+value.toPrecision(3));
};
const figure = (title, caption, body, extra = "") =>
  html("figure", { class: extra }, html("figcaption", {}, html("b", {}, title), caption), body);
const canvas = (height, label, ...children) => svg("svg", { height, role: "img", "aria-label": label }, children);
const upright = (x, name) => svg("line", { class: name, x1: percent(x), x2: percent(x), y1: -1, y2: 19 });

// Over whole decades that hold every value and 1.
function logScale(values) {
  const powers = values.filter((value) => value > 0).map(Math.log10);
  const low = Math.max(-6, Math.floor(Math.min(-1, ...powers))), high = Math.ceil(Math.max(0, ...powers));
  const place = (value) => Math.max(0, (Math.log10(value) - low) / (high - low));
  const step = Math.ceil((high - low) / 4);
  const ticks = Array.from({ length: high - low + 1 }, (_, at) => at + low).filter((power) => power % step === 0);
  return { place, ticks: ticks.map((power) => 10 ** power) };
}

// Each row has a label, a value, its text, and whether it is over a limit. Budgets get dots, and times bars.
function rowPlot(rows, { budget }) {
  const values = rows.map((row) => row.value), most = Math.max(...values, 0.01);
  const { place, ticks } = budget ? logScale(values) : { place: (value) => value / most, ticks: [0] };
  const shape = ({ value, over }) => {
    const style = { class: over ? "over" : "value" };
    return budget
      ? svg("circle", { ...style, cx: percent(place(value)), cy: 9, r: 4 })
      : svg("rect", { ...style, y: 4, height: 10, rx: 2, width: percent(place(value)) });
  };
  const rules = () => ticks.map((tick) => upright(place(tick), tick === 1 ? "limit" : "rule"));
  const axis = ticks.map((tick) =>
    svg("text", { x: percent(place(tick)), y: 13, "text-anchor": "middle" }, tick === 1 ? "budget" : `${short(tick)}×`));
  return html("div", { class: "bars" },
    rows.map((row) => [
      html("span", { class: "label" }, row.label),
      canvas(18, row.text, rules(), shape(row)),
      html("span", { class: row.over ? "over-text" : "dim" }, row.text),
    ]),
    budget && [html("span"), canvas(18, "scale", axis), html("span")]);
}

// The target's values beside the reference's. One that is not finite is written out at the top.
function valuesPlot({ got, want, start }, worstAt) {
  const finite = [...got, ...want].filter(Number.isFinite), low = Math.min(...finite), high = Math.max(...finite);
  const x = (at) => percent(0.14 + (0.85 * (at + 0.5)) / got.length);
  const y = (value) => (high > low ? 122 - (100 * (value - low)) / (high - low) : 70);
  const point = (value, at, name, r) => Number.isFinite(value)
    ? svg("circle", { class: name, cx: x(at), cy: y(value), r }, svg("title", {}, `${start + at}: ${value}`))
    : svg("text", { class: name, x: x(at), y: r > 4 ? 134 : 18, "text-anchor": "middle", "font-size": 8 }, value);
  const digits = high > low ? Math.min(9, 3 + Math.max(0, Math.ceil(Math.log10(Math.abs(high) / (high - low))))) : 3;
  return canvas(138, "values around the worst element",
    [...new Set(finite.length ? [low, high] : [])].map((value) => [
      svg("line", { class: "rule", x1: "14%", x2: "100%", y1: y(value), y2: y(value) }),
      svg("text", { x: 0, y: y(value) + 4 }, Math.abs(value) < 1e-3 ? short(value) : `${+value.toPrecision(digits)}`),
    ]),
    svg("line", { class: "limit", x1: x(worstAt), x2: x(worstAt), y1: 10, y2: 134 }),
    want.map((value, at) => point(value, at, "ring", 4.5)),
    got.map((value, at) => point(value, at, at === worstAt ? "over" : "value", 2.6)),
    svg("text", { x: x(worstAt), y: 7, "text-anchor": "middle" }, "worst"));
}

// The same elements' differences, which are often too small to see among the values.
function differencePlot({ got, want }, worstAt) {
  const gaps = got.map((value, at) => (Number.isFinite(value - want[at]) ? value - want[at] : 0));
  const most = Math.max(...gaps.map(Math.abs)), width = 0.85 / gaps.length;
  return most > 0 && canvas(64, "differences from the reference",
    [[most, 6], [-most, 58]].map(([value, y]) => svg("text", { x: 0, y: y + 4 }, short(value))),
    svg("text", { x: 0, y: 36 }, "off by"),
    svg("line", { class: "rule", x1: "14%", x2: "100%", y1: 32, y2: 32 }),
    gaps.map((gap, at) => svg("rect", {
      class: at === worstAt ? "over" : "value", x: percent(0.14 + width * (at + 0.3)), width: percent(width * 0.4),
      y: 32 - (26 * Math.max(gap, 0)) / most, height: (26 * Math.abs(gap)) / most,
    })));
}

// The worst error in each stretch of the whole output. With no budget, a bar is a stretch that differs.
function profilePlot(profile, budget) {
  const values = profile.map((error) => error / (budget ?? 1));
  const { place, ticks } = budget ? logScale(values) : { place: (value) => value, ticks: [] };
  const y = (value) => 84 - 76 * place(value), width = 0.85 / values.length;
  return canvas(90, "errors over the whole output",
    svg("line", { class: "rule", x1: "14%", x2: "100%", y1: 84, y2: 84 }),
    values.map((value, at) => svg("rect", {
      class: value > (budget ? 1 : 0) ? "over" : "value", x: percent(0.14 + width * (at + 0.1)),
      width: percent(width * 0.8), y: y(value), height: 84 - y(value),
    })),
    ticks.map((tick) => [
      tick === 1 && svg("line", { class: "limit", x1: "14%", x2: "100%", y1: y(1), y2: y(1) }),
      svg("text", { x: 0, y: y(tick) + 4 }, tick === 1 ? "budget" : `${short(tick)}×`),
    ]));
}

function mismatchView(found) {
  const facts = [["Output", found.output + (found.shape ? `, of shape [${found.shape.join(", ")}]` : "")]];
  const plots = [];
  if (found.index) {
    const worstAt = found.index.reduce((flat, at, axis) => flat * found.shape[axis] + at, 0) - found.start;
    const size = found.shape.reduce((product, length) => product * length, 1);
    facts.push(["Place", `[${found.index.join(", ")}]`], ["Got", `${found.got[worstAt]}`]);
    facts.push(["Reference", `${found.want[worstAt]}`]);
    facts.push([found.worst ? "Over budget" : "Different", `${found.wrong.toLocaleString("en")} of ${counted(size, "element")}`]);
    const span = `Elements ${found.start} to ${found.start + found.got.length - 1} of the flattened output.`;
    const near = [valuesPlot(found, worstAt), differencePlot(found, worstAt)];
    plots.push(figure("Values", `${span} Rings are the reference, and dots the target.`, near));
    if (size > 1) {
      const caption = "The worst error of each stretch, from the first element to the last.";
      plots.push(figure("Where it is wrong", caption, profilePlot(found.profile, found.worst?.[1])));
    }
  }
  if (found.worst) {
    const rows = ["worst", "mean"].map((label) => {
      const [error, allowed] = found[label], value = Math.min(Number(error) / allowed || 0, 1e30);
      return { label, value, over: value > 1, text: `${short(error)}, ${short(value)}× its budget` };
    });
    plots.unshift(figure("Size against the reference", "", rowPlot(rows, { budget: true })));
  }
  const list = facts.map(([name, value]) => html("div", {}, html("dt", {}, name), html("dd", {}, value)));
  return [html("dl", { class: "facts" }, list), plots];
}
