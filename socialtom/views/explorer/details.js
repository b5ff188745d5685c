// The side panel: an agent, or a tie with its posterior, its course and its telling encounters.

const MOST_LISTED = 40;

const agentLink = (agent) => link("agent", agent, data.names[agent]);

function link(kind, number, text) {
  const element = make("a", { href: "#" }, text);
  element.dataset[kind] = number;
  return element;
}

function table(headings, rows) {
  const cells = (row) => row.cells.map((cell, k) => make(k ? "td" : "th", {}, cell));
  return make(
    "table", {},
    make("tr", {}, headings.map((heading) => make("th", {}, heading))),
    rows.map((row) => make("tr", { className: row.marked ?? "" }, cells(row))),
  );
}

const signed = (value) => make("span", { className: signClass(value) }, rhoText(value));
const note = (...words) => make("p", { className: "small" }, ...words);

function tieTable(heading, ties, name) {
  if (!ties.length) return [];
  const rows = ties.slice(0, MOST_LISTED).map(({ tie, mean, help, n }) => ({
    cells: [link("tie", tie, name(tie)), signed(mean), ...(n === undefined ? [] : [percent(help), String(n)])],
  }));
  const headings = ["", "rho", ...(ties[0].n === undefined ? [] : ["helps", "choices"])];
  const more = ties.length > MOST_LISTED && note(`and ${count(ties.length - MOST_LISTED, "weaker tie")}`);
  return [make("h3", {}, heading), table(headings, rows), more];
}

/** The ties that were surely helpful at one time and surely hostile at another, widest swing first. */
function turned(layer) {
  const spans = new Map();
  for (const { tie, mean, help } of [...layer.past, layer.now]) {
    tie.forEach((each, k) => {
      const [low, high] = spans.get(each) ?? [0, 0];
      if (Math.max(help[k], 1000 - help[k]) >= look.sure) spans.set(each, [Math.min(low, mean[k]), Math.max(high, mean[k])]);
    });
  }
  const swings = [...spans].filter(([, [low, high]]) => low < 0 && high > 0);
  return swings.sort(([, a], [, b]) => b[1] - b[0] - (a[1] - a[0])).map(([tie]) => tie);
}

function welcome(passing) {
  const { layer } = state;
  const shown = new Map(passing.map((each) => [each.tie, each]));
  const turns = layer.changes ? (layer.turned ??= turned(layer)).flatMap((tie) => shown.get(tie) ?? []) : [];
  return [
    make("h2", {}, "Who cares for whom"),
    make("p", {}, "Click an arrow to see the evidence for it, or an agent to see its ties. Drag to pan and scroll to zoom."),
    ...[...document.querySelectorAll(".warning")].map((warning) => warning.cloneNode(true)),
    ...tieTable("The widest changes of sign", turns.slice(0, 8), tieName),
    ...tieTable("The strongest ties shown", passing.slice(0, 15), tieName),
  ];
}

function agentDetails(agent, ties) {
  const facts = [];
  if (data.faction[agent]) facts.push(`In faction ${data.faction[agent]}, with certainty ${percent(data.loyalty[agent])}.`);
  for (const { name, theta } of data.layers) {
    if (theta?.[agent] != null) facts.push(`theta (${name}): ${theta[agent].toFixed(2)}.`);
  }
  const conduct = data.conduct[agent];
  if (conduct) facts.push(`Kindness, from 0 to 1, is ${conduct[0].toFixed(2)} in public and ${conduct[1].toFixed(2)} in private.`);
  const byRegard = (role) => ties.filter(({ tie }) => role[tie] === agent);
  return [
    make("h2", {}, data.names[agent]),
    make("p", {}, facts.join(" ")),
    data.views && make("p", {}, link("witness", agent, "See the network as this agent saw it")),
    ...tieTable("Its regard for others", byRegard(data.actor), (tie) => data.names[data.partner[tie]]),
    ...tieTable("Others' regard for it", byRegard(data.partner), (tie) => data.names[data.actor[tie]]),
  ];
}

function tieDetails(tie, ties) {
  const rows = data.layers.flatMap((layer) => {
    const { now } = layer;
    const k = now.tie.indexOf(tie);
    if (k < 0) return [];
    const doubt = layer.isTruth ? ["", ""] : [`${rhoText(now.low[k])} to ${rhoText(now.high[k])}`, percent(now.help[k])];
    return [{ cells: [layer.name, signed(now.mean[k]), ...doubt], marked: layer === state.layer && "current" }];
  });
  const shown = ties.find((candidate) => candidate.tie === tie);
  const when = state.witness !== null ? `As ${data.names[state.witness]} saw it` : isPast() && `By ${timeText()}`;
  const evidence = shown?.n === undefined ? "" : `, from ${count(shown.n, "choice")}`;
  const back = data.actor.findIndex((actor, k) => actor === data.partner[tie] && data.partner[k] === data.actor[tie]);
  return [
    make("h2", {}, agentLink(data.actor[tie]), " → ", agentLink(data.partner[tie])),
    make("p", { id: "estimate" }, when ? `${when}: ` : "", shown ? ["rho = ", signed(shown.mean), evidence] : "no choice was seen", "."),
    table([when ? "at the end" : "", "rho", "90% interval", "helps"], rows),
    back >= 0 && note(link("tie", back, `The other way: ${tieName(back)}`)),
  ];
}

function encounterCard({ encounter, before, after }, rank) {
  const seen = data.encounters[encounter];
  const others = seen.watchers - seen.witnesses.length;
  const audience = seen.witnesses.flatMap((agent, k) => [k ? ", " : "watched by ", agentLink(agent)]);
  const payoff = (value) => String(value).replace("-", "−");
  const options = () =>
    seen.menu.map(([k, own, other]) => ({
      cells: [(seen.labels?.[k] ?? `${k + 1} of ${seen.options}`) + (k === seen.chosen ? " (chosen)" : ""), payoff(own), payoff(other)],
      marked: k === seen.chosen && "chosen",
    }));
  return make(
    "div", { className: "encounter" },
    make("p", {}, make("b", {}, `${rank + 1}. ${seen.when}: `), signed(before), " to ", signed(after)),
    note(seen.watchers ? audience : "unwatched", others > 0 && ` and ${others} more`),
    seen.setting && note(seen.setting),
    seen.tracks ? replay(seen) : table(["option", "to actor", "to partner"], options()),
  );
}

let charts = null;

async function drawCharts(tie, layer, detail) {
  const [posterior, course] = await (charts ??= Promise.all([posteriorFigure(), courseFigure()]));
  const truth = data.layers.find(({ isTruth }) => isTruth)?.now;
  const truths = truth?.tie.includes(tie) ? [{ n: 0, rho: toRho(truth.mean[truth.tie.indexOf(tie)]) }] : [];
  const dashed = truths.length ? "; dashed: truth" : "";
  const { grid } = layer;
  const spacing = grid[1] - grid[0];
  const colour = (rho) => (Math.abs(rho) < spacing / 100 ? look.neutral : rho > 0 ? look.help : look.hinder);
  byId("posterior-title").textContent = `Final posterior (${layer.name}${dashed})`;
  fill(posterior.bars, grid.map((rho, k) => ({ rho, chance: detail.posterior[k] / 1000, width: 0.85 * spacing, colour: colour(rho) })));
  fill(posterior.truth, truths);
  const span = { start: grid[0] - spacing, end: grid.at(-1) + spacing };
  posterior.plot.x_range.setv(span);
  posterior.plot.y_range.end = (1.05 * Math.max(...detail.posterior)) / 1000;

  byId("course").hidden = !detail.n;
  byId("course-title").textContent = detail.n ? "How it grew: the mean and its 90% interval" : "";
  if (!detail.n) return;
  const points = detail.n.map((n, k) => ({ n, mean: toRho(detail.mean[k]), low: toRho(detail.low[k]), high: toRho(detail.high[k]) }));
  fill(course.points, points);
  fill(course.marks, detail.telling.map(({ n, after }, k) => ({ n, mean: toRho(after), text: String(k + 1) })));
  fill(course.truth, truths.flatMap(({ rho }) => detail.n.map((n, k) => ({ n, rho: detail.truth ? toRho(detail.truth[k]) : rho }))));
  course.plot.x_range.setv({ start: -0.03 * detail.n.at(-1), end: 1.03 * detail.n.at(-1) });
  course.plot.y_range.setv(span);
}

let evidenceShown = null;

async function showDetails(all, passing) {
  const { tie, agent } = state;
  const parts = tie !== null ? tieDetails(tie, all) : agent !== null ? agentDetails(agent, all) : welcome(passing);
  byId("details").replaceChildren(...parts.filter(Boolean));

  // The evidence is that of the whole log, so moving through time leaves a replay running.
  const layer = state.layer.isTruth ? data.layers[0] : state.layer;
  if (evidenceShown === `${tie} ${layer.name}`) return;
  evidenceShown = `${tie} ${layer.name}`;
  const detail = layer.details[tie];
  byId("charts").hidden = !detail;
  const other = data.layers.find(({ details }) => details?.[tie]?.telling);
  const advice = other ? `Show the ${other.name} observer to see one.` : "The summary says what is left out.";
  const cards = detail?.telling
    ? [make("h3", {}, "The encounters that moved it most"), ...detail.telling.map(encounterCard)]
    : tie === null ? []
    : !layer.now.tie.includes(tie) ? [note("The log has no choice by this pair.")]
    : [note(`The page has no course of this tie for the ${layer.name} observer. ${advice}`)];
  byId("encounters").replaceChildren(...cards);
  if (detail) await drawCharts(tie, layer, detail);
}
