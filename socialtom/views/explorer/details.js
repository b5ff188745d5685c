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
    make("tr", {}, headings.map((heading) => make("th", { scope: "col" }, heading))),
    rows.map((row) => make("tr", { className: row.marked ?? "" }, cells(row))),
  );
}

const estimate = ({ mean, verdict, unmixed }) => make("span", { className: verdict }, unmixed ? "not converged" : rhoText(mean));
const verdictWord = ({ verdict }) => make("span", { className: verdict }, verdict);
const note = (...words) => make("p", { className: "small" }, ...words);
const heading = (...words) => make("h2", { tabIndex: -1 }, ...words);

function tieTable(title, ties, name) {
  if (!ties.length) return [];
  const counted = ties[0].n !== undefined;
  const rows = ties.slice(0, MOST_LISTED).map((row) => ({
    cells: [link("tie", row.tie, name(row.tie)), estimate(row), verdictWord(row), ...(counted ? [String(row.n)] : [])],
  }));
  const more = ties.length > MOST_LISTED && note(`and ${count(ties.length - MOST_LISTED, "more tie")}`);
  return [make("h3", {}, title), table(["tie", "rho", "verdict", ...(counted ? ["choices"] : [])], rows), more];
}

/** The ties that helped at one time and hindered at another, widest swing first. */
function turned(layer) {
  const spans = new Map();
  for (const table of [...layer.past, layer.now]) {
    table.tie.forEach((tie, k) => {
      const [[low, high], { regard }] = [spans.get(tie) ?? [0, 0], tieAt(table, k)];
      spans.set(tie, [Math.min(low, regard), Math.max(high, regard)]);
    });
  }
  const swings = [...spans].filter(([, [low, high]]) => low < 0 && high > 0);
  return swings.sort(([, a], [, b]) => b[1] - b[0] - (a[1] - a[0])).map(([tie]) => tie);
}

/** What an observer says of the whole log. The truth has no doubts. */
function doubts({ name, warnings = [], limits = [] }) {
  const title = make("b", {}, `What the whole log could not show the ${name} observer`);
  return [
    ...warnings.map((warning) => make("p", { className: "warning" }, isPast() && "Of the whole log: ", warning)),
    limits.length && make("div", { className: "warning unshown" }, title, limits.map((limit) => make("p", {}, limit))),
  ];
}

function welcome(passing) {
  const { layer } = state;
  const shown = new Map(passing.map((each) => [each.tie, each]));
  const changes = layer.changes && state.witness === null;
  const turns = changes ? (layer.turned ??= turned(layer)).flatMap((tie) => shown.get(tie) ?? []) : [];
  const strongest = passing.slice(0, 15).filter(({ signed }) => signed);
  const advice = data.network
    ? "Click an arrow to see the evidence for it, or an agent to see its ties. Drag to pan and scroll to zoom."
    : "Click a tie to see the evidence for it.";
  return [
    heading("Who cares for whom"),
    data.lasting && make("p", {}, "Arrows show the regard that lasts. What merely answers the partner in kind is left out of rho."),
    make("p", {}, advice),
    ...(state.witness === null ? doubts(layer) : []),
    ...tieTable("The widest changes of sign", turns.slice(0, 8), tieName),
    ...(strongest.length ? tieTable("The strongest ties shown", strongest, tieName) : tieTable("The ties shown", passing.slice(0, 15), tieName)),
  ];
}

/** The answer to a name that is nobody's, or part of several: each is a link of this `kind`. */
function matchDetails({ text, like }, kind) {
  if (!like.length) return [heading("No such agent"), make("p", {}, `No agent's name contains “${text}”.`)];
  const links = like.slice(0, MOST_LISTED).flatMap((agent, k) => [k ? ", " : "", link(kind, agent, data.names[agent])]);
  const more = like.length > MOST_LISTED && note(`and ${(like.length - MOST_LISTED).toLocaleString("en")} more`);
  return [heading(`${count(like.length, "name")} contain “${text}”`), make("p", { id: "matches" }, links), more];
}

/** What the whole log says of an agent, which no one witness knows. */
function agentFacts(agent) {
  const facts = [];
  if (data.faction[agent]) facts.push(`In faction ${data.faction[agent]}, with certainty ${percent(data.loyalty[agent])}.`);
  for (const { name, theta } of data.layers) if (theta[agent]) facts.push(`theta (${name}): ${theta[agent]}.`);
  const conduct = data.conduct[agent];
  if (conduct) facts.push(`Kindness, from 0 to 1, is ${conduct[0]} in public and ${conduct[1]} in private.`);
  return facts.length && isPast() ? ["Over the whole log:", ...facts] : facts;
}

function agentDetails(agent, all, passing) {
  const whose = (ties, role) => ties.filter(({ tie }) => role[tie] === agent);
  const hidden = whose(all, data.actor).length + whose(all, data.partner).length - passing.length;
  return [
    heading(data.names[agent]),
    state.witness === null && make("p", {}, agentFacts(agent).join(" ")),
    data.views && state.witness !== agent && make("p", {}, link("witness", agent, "Show only what this agent saw")),
    ...tieTable("Its regard for others", whose(passing, data.actor), (tie) => data.names[data.partner[tie]]),
    ...tieTable("Others' regard for it", whose(passing, data.partner), (tie) => data.names[data.actor[tie]]),
    hidden > 0 && note(`The filters hide ${count(hidden, "tie")}.`),
  ];
}

function tieDetails(tie, all, passing) {
  const shown = all.find((candidate) => candidate.tie === tie);
  const cells = (name, row) => [name, estimate(row), row.low === undefined ? "" : intervalText(row), verdictWord(row)];
  const byLayer = (layer) => {
    const k = layer.now.tie.indexOf(tie);
    return k < 0 ? [] : [{ cells: cells(layer.name, tieAt(layer.now, k)), marked: layer === state.layer && "current" }];
  };
  const rows = state.witness === null ? data.layers.flatMap(byLayer) : shown ? [{ cells: cells(state.layer.name, shown) }] : [];
  const when = state.witness !== null ? `As ${data.names[state.witness]} saw it` : isPast() && `At ${timeText()}`;
  const evidence = shown?.n === undefined ? "" : `, from ${count(shown.n, "choice")}`;
  const found = shown ? [verdictWord(shown), shown.unmixed ? ", rho has " : ", rho = ", estimate(shown), evidence] : "no choice to judge by";
  const back = data.actor.findIndex((actor, k) => actor === data.partner[tie] && data.partner[k] === data.actor[tie]);
  return [
    heading(agentLink(data.actor[tie]), " → ", agentLink(data.partner[tie])),
    make("p", { id: "estimate" }, when ? `${when}: ` : "", found, "."),
    shown?.reason && note(shown.reason),
    shown && !passing.includes(shown) && note("The filters hide this tie."),
    rows.length && table([isPast() ? "at the end" : "observer", "rho", "90% interval", "verdict"], rows),
    back >= 0 && note(link("tie", back, `The other way: ${tieName(back)}`)),
  ];
}

/** With a `rank`, it also says how the encounter moved the estimate from the whole log. */
function encounterCard({ encounter, before, after }, rank = null) {
  const seen = data.encounters[encounter];
  const others = seen.watchers - seen.witnesses.length;
  const audience = seen.witnesses.flatMap((agent, k) => [k ? ", " : "watched by ", agentLink(agent)]);
  const options = () =>
    seen.menu.map(([k, ...values]) => ({
      cells: [(seen.labels?.[k] ?? `${k + 1} of ${seen.options}`) + (k === seen.chosen ? " (chosen)" : ""), ...values.map((value) => String(value).replace("-", "−"))],
      marked: k === seen.chosen && "chosen",
    }));
  const title = rank === null ? [make("b", {}, seen.when)] : [make("b", {}, `${rank + 1}. ${seen.when}: `), `${rhoText(before)} to ${rhoText(after)}`];
  return make(
    "div", { className: "encounter" },
    make("p", {}, title),
    data.watched && note(seen.watchers ? audience : seen.public ? "watched" : "unwatched", others > 0 && ` and ${others} more`),
    seen.setting && note(seen.setting),
    seen.tracks ? replay(seen) : table(["option", "to actor", "to partner", ...(seen.features ?? [])], options()),
  );
}

/** Of the encounters that the page carries, only those that the witness saw or heard of. */
function witnessedCards(tie, detail) {
  if (!data.views[state.witness]?.tie.includes(tie)) return [];
  const name = data.names[state.witness];
  const seen = (detail?.telling ?? []).filter(({ encounter }) => data.encounters[encounter].knownTo.includes(state.witness));
  const rest = note(`The page carries only a few encounters of each tie. In Python, Inference.seen_by gives all that ${name} knew of.`);
  return [seen.length && make("h3", {}, `Encounters that ${name} saw or heard of`), ...seen.map((each) => encounterCard(each)), rest].filter(Boolean);
}

let charts = null;

async function drawCharts(tie, layer, detail) {
  const [posterior, course] = await (charts ??= Promise.all([posteriorFigure(), courseFigure()]));
  const truth = data.layers.find(({ isTruth }) => isTruth)?.now;
  const truths = truth?.tie.includes(tie) ? [{ n: 0, rho: toRho(truth.mean[truth.tie.indexOf(tie)]) }] : [];
  const dashed = truths.length ? "; dashed: truth" : "";
  const { first, stride, chances } = detail.posterior;
  const edge = (k) => layer.edges[Math.min(first + k * stride, layer.edges.length - 1)];
  const colour = look.verdicts[tieAt(layer.now, layer.now.tie.indexOf(tie)).verdict];
  const bars = chances.map((share, k) => {
    const [left, right, chance] = [edge(k), edge(k + 1), share / 10000];
    return { left, right, chance, density: chance / (right - left), colour };
  });
  byId("posterior-title").textContent = `The whole log's posterior (${layer.name}${dashed})`;
  fill(posterior.bars, bars);
  fill(posterior.truth, truths);
  const spanning = (values) => {
    const [low, high] = [Math.min(0, ...values), Math.max(0, ...values)];
    return { start: low - 0.08 * (high - low), end: high + 0.08 * (high - low) };
  };
  const known = truths.map(({ rho }) => rho);
  posterior.plot.x_range.setv(spanning([edge(0), edge(chances.length), ...known]));
  posterior.plot.y_range.end = 1.05 * Math.max(...bars.map(({ density }) => density));

  byId("course").hidden = !detail.n;
  byId("course-title").textContent = detail.n ? "How it grew: the mean and its 90% interval" : "";
  if (!detail.n) return;
  const points = detail.n.map((n, k) => ({ n, mean: toRho(detail.mean[k]), low: toRho(detail.low[k]), high: toRho(detail.high[k]) }));
  fill(course.points, points);
  fill(course.marks, detail.telling.map(({ n, after }, k) => ({ n, mean: toRho(after), text: String(k + 1) })));
  fill(course.truth, truths.flatMap(({ rho }) => detail.n.map((n, k) => ({ n, rho: detail.truth ? toRho(detail.truth[k]) : rho }))));
  course.plot.x_range.setv({ start: -0.03 * detail.n.at(-1), end: 1.03 * detail.n.at(-1) });
  course.plot.y_range.setv(spanning([...[...detail.low, ...detail.high, ...(detail.truth ?? [])].map(toRho), ...known]));
}

let evidenceShown = null;

/** `unanswered` is what to show in place of the rest, for a name that is not yet one agent's. */
async function showDetails(all, passing, unanswered) {
  const { agent, witness } = state;
  const tie = unanswered ? null : state.tie;
  const parts = unanswered ?? (tie !== null ? tieDetails(tie, all, passing) : agent !== null ? agentDetails(agent, all, passing) : welcome(passing));
  byId("details").replaceChildren(...parts.filter(Boolean));

  // The evidence does not depend on the time, so moving through time leaves a replay running.
  const layer = state.layer.isTruth ? data.layers[0] : state.layer;
  if (evidenceShown === `${tie} ${witness} ${layer.name}`) return;
  evidenceShown = `${tie} ${witness} ${layer.name}`;
  const detail = layer.details[tie];
  byId("charts").hidden = !detail || witness !== null || layer.now.reason?.[layer.now.tie.indexOf(tie)] === data.unmixed;
  const other = data.layers.find(({ details }) => details?.[tie]?.telling);
  const advice = other ? `Show the ${other.name} observer to see one.` : "The summary says what is left out.";
  const cards = tie === null ? []
    : witness !== null ? witnessedCards(tie, detail)
    : detail?.telling ? [make("h3", {}, "The whole log's most telling encounters"), ...detail.telling.map((each, rank) => encounterCard(each, rank))]
    : detail?.examples ? [make("h3", {}, "Some of its choices, from the kindest to the least kind"), ...detail.examples.map((each) => encounterCard(each))]
    : !layer.now.tie.includes(tie) ? [note("The log has no choice by this pair.")]
    : [note(`The page has no course of this tie for the ${layer.name} observer. ${advice}`)];
  byId("encounters").replaceChildren(...cards);
  if (!byId("charts").hidden) await drawCharts(tie, layer, detail);
}
