// One stage's numerical error, time and memory, across stacks.

function errorFigure(stacks, some) {
  const depthsOf = (own) => [...new Set(own.flatMap((stack) => casesOf(stack, some).map((one) => depthIn(stack, one))))];
  const rows = stacks.flatMap((stack) => {
    const label = [stack.title, ...(depthsOf(stacks).length > 1 ? depthsOf([stack]) : [])].join(", ");
    const shares = some.map((one) => stack.used[one.at]).filter((used) => used !== null);
    const value = Math.max(...shares);
    return shares.length ? { label, value, over: value > 1, text: short(value) + (value > 1 ? " over" : "") } : [];
  });
  const body = rows.length ? rowPlot(rows, { budget: true }) : html("p", {}, "No comparison of numbers ran here.");
  return figure("Numerical error", "The largest share of its budget that a case used, against float64.", body, "card");
}

// The stacks on which some of the cases passed, and the cases that passed on all of those.
function passedInCommon(stacks, some) {
  const passes = (stack, one) => statusIn(stack, one) === "pass";
  const passing = stacks.filter((stack) => some.some((one) => passes(stack, one)));
  return [passing, some.filter((one) => passing.every((stack) => passes(stack, one)))];
}

function timeFigure(stacks, some, stage, target) {
  const [timed, common] = passedInCommon(stacks, some);
  const mixed = ["hardware", "depth"].filter((key) => timed.some((stack) => stack[key] !== timed[0][key]));
  const rows = timed.map((stack) => {
    const value = common.reduce((sum, one) => sum + stack.seconds[one.at], 0);
    const slow = data.slowdowns.find((one) => one.stack === stack.title && one.stage === stage && one.target === target);
    const label = [stack.title, ...mixed.map((key) => stack[key])].join(", ");
    return { label, value, over: !!slow, text: `${value.toFixed(2)} s${slow ? `, ${slow.ratio}× slower` : ""}` };
  });
  const caption = `Of the ${counted(common.length, "case")} that all of these passed. `
    + (mixed.length ? `They differ in ${mixed.join(" and ")}; only like runs are ever flagged.` : "");
  return rows.length && common.length
    ? figure("Time", caption, rowPlot(rows, { budget: false }), "card")
    : figure("Time", "", html("p", {}, "No case passed on all of these stacks."), "card");
}

function memoryFigures(stacks, some, stage, target) {
  const [passing, common] = passedInCommon(stacks, some);
  return ["host", "device"].flatMap((place) => {
    const rows = passing.filter((stack) => Object.keys(stack.memory[place]).length).map((stack) => {
      const value = Math.max(0, ...common.map((one) => stack.memory[place][one.at] ?? 0));
      const over = data.memoryGrowth.some((one) =>
        one.stack === stack.title && one.stage === stage && one.target === target && one.place === place);
      return { label: stack.title, value, over, text: `${value} MiB${over ? ", has grown" : ""}` };
    });
    const caption = `The highest peak in the ${counted(common.length, "case")} that all of these passed.`;
    return rows.some((row) => row.value) ? figure(`Memory on the ${place}`, caption, rowPlot(rows, { budget: false }), "card") : [];
  });
}

// A stage or target that was asked for is never swapped for another: if it has no data, the page says so.
function drawTrends({ stacks, onTarget }) {
  const form = byId("trend-choice"), stages = byStage(cases), isSelected = new Set(onTarget);
  const ran = (one) => isSelected.has(one) && stacks.some((stack) => ranIn(stack, one));
  const usual = onTarget.find((one) => one.stage !== "import" && ran(one)) ?? onTarget.find((one) => one.stage !== "import");
  const stage = stages.has(state.get("plot")) ? state.get("plot") : usual?.stage ?? data.stages[0];
  const groups = byTarget(onTarget.filter((one) => one.stage === stage)), targets = [...groups.keys()];
  const target = targets.find((one) => one.name === state.get("on")) ?? targets.find((one) => groups.get(one).some(ran)) ?? targets[0];
  setOptions(form.elements.plot, [...stages.keys()].map((one) => [one, one]), stage);
  setOptions(form.elements.on, targets.map((one) => [one.name, one.label]), target?.name);
  const some = groups.get(target) ?? [];
  if (some.some(ran)) {
    return byId("plots").replaceChildren(
      errorFigure(stacks, some), timeFigure(stacks, some, stage, target.name), ...memoryFigures(stacks, some, stage, target.name));
  }
  const where = target?.label ?? state.get("target");
  const words = `There is nothing to plot: ${stage ?? "a stage"} did not run${where ? ` on ${where}` : ""} in any of these stacks.`;
  byId("plots").replaceChildren(html("p", { class: "card" }, words));
}
