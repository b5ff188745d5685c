// The controls, and what they do.

const WITNESS = "witness"; // the entry in the list of views for one agent's own
const numberOf = new Map(data.names.map((name, agent) => [name, agent]));
let opening = null;
let picture = null;
let status = "";

const timeText = () => `step ${state.layer.steps[state.time].toLocaleString("en")}`;

/** The agent whom a box names: exactly, or else the only one whose name holds the text. */
function named(box) {
  const text = box.value.trim().toLowerCase();
  const like = text ? data.names.filter((name) => name.toLowerCase().includes(text)) : [];
  const same = like.filter((name) => name.toLowerCase() === text);
  const only = [same, like].find((names) => names.length === 1)?.[0];
  box.ariaInvalid = String(Boolean(text) && !like.length);
  return numberOf.get(box.value) ?? numberOf.get(only) ?? null;
}

function viewText(all) {
  if (byId("view").value !== WITNESS) {
    const { name, isTruth, past } = state.layer;
    return (isTruth ? "The truth" : `The ${name} observer`) + (past.length ? `, at ${timeText()}` : "");
  }
  if (state.witness === null) return `Name an agent under "Seen by". The ${state.layer.name} observer`;
  const name = data.names[state.witness];
  if (!data.views[state.witness]) return `The page cannot carry the view of ${name}`;
  return all.length ? `From only what ${name} saw` : `${name} saw no choice`;
}

async function refresh() {
  const seenByOne = byId("view").value === WITNESS;
  state.layer = data.layers[seenByOne ? 0 : byId("view").value];
  state.witness = seenByOne ? named(byId("witness")) : null;
  state.time = Math.max(state.layer.steps.findLastIndex((step) => step <= state.step), 0);
  Object.assign(byId("time"), { max: state.layer.past.length, value: seenByOne ? state.layer.past.length : state.time });
  const [sign, strength, certainty] = ["sign", "strength", "certainty"].map((id) => Number(byId(id).value));
  const timeless = seenByOne || !state.layer.past.length;
  byId("witness-label").hidden = !seenByOne;
  byId("time").disabled = byId("play").disabled = timeless;
  byId("time-text").value = timeless ? "the whole log" : timeText();
  byId("strength-text").value = `|rho| ≥ ${toRho(strength).toFixed(digits)}`;
  byId("certainty-text").value = `sign ≥ ${certainty / 10}%`;

  const all = currentTies();
  const involves = (tie) => state.agent === null || data.actor[tie] === state.agent || data.partner[tie] === state.agent;
  const passing = all.filter(
    (t) => (!sign || Math.sign(t.mean) === sign) && Math.abs(t.mean) >= strength && t.certainty >= certainty && involves(t.tie),
  );
  const whose = state.agent === null ? "" : `, to and from ${data.names[state.agent]}`;
  const partial = isPast() && data.partial ? " Earlier times are carried for only some actors." : "";
  status = `${viewText(all)}: ${passing.length.toLocaleString("en")} of ${count(all.length, "tie")}${whose}.${partial}`;
  const rings = state.witness === null && !isPast() ? state.layer.rings : [];
  byId("ring-key").hidden = !rings.some(Boolean);
  picture.show(all, passing, rings);
  await showDetails(all, passing);
}

function select(agent, tie = null) {
  Object.assign(state, { agent, tie });
  byId("find").value = agent === null ? "" : data.names[agent];
  byId("find").ariaInvalid = "false";
  document.querySelector("aside").scrollTop = 0;
  return refresh();
}

/** Bring an agent and those tied to it into view, or everyone. */
function visit(agent) {
  if (agent === null) return picture.fit();
  picture.fit([agent, ...picture.ties.flatMap(({ tie }) => [data.actor[tie], data.partner[tie]])]);
}

async function openExplorer() {
  const views = data.layers.map(({ name, isTruth }, k) => new Option(isTruth ? "the truth" : `${name} observer`, k));
  byId("view").append(...views, ...(data.views ? [new Option("one agent's view", WITNESS)] : []));
  for (const name of data.names) byId("names").append(new Option("", name));
  picture = new Picture(await networkFigure());
  picture.fit();
  await refresh();
}

async function showTab(name) {
  for (const tab of ["summary", "explorer"]) {
    byId(tab).hidden = tab !== name;
    byId(`to-${tab}`).ariaPressed = String(tab === name);
  }
  if (name === "explorer") await (opening ??= openExplorer());
  document.body.dataset.ready = name;
}

byId("to-summary").onclick = () => showTab("summary");
byId("to-explorer").onclick = () => showTab("explorer");
byId("zoom-in").onclick = () => picture.lookAt(picture.centre, picture.zoom * 1.5);
byId("zoom-out").onclick = () => picture.lookAt(picture.centre, picture.zoom / 1.5);
byId("fit").onclick = () => picture.fit();
byId("network").onpointerleave = () => (byId("tip").hidden = true);
byId("controls").onsubmit = (event) => event.preventDefault();
playOn(byId("play"), byId("time"), 400);

byId("controls").oninput = async ({ target }) => {
  if (!picture) return;
  if (target.id === "time") state.step = state.layer.steps[target.value];
  if (target.id === "view" && target.value === WITNESS && !byId("witness").value) {
    byId("witness").value = data.names[state.agent ?? Object.keys(data.views).find((agent) => data.views[agent].tie.length) ?? 0];
  }
  const before = state.agent;
  if (target.id === "find") Object.assign(state, { agent: named(target), tie: null });
  await refresh();
  if (state.agent !== before) visit(state.agent);
};

document.onclick = async (event) => {
  const { agent, tie, witness } = event.target.closest("a")?.dataset ?? {};
  if ((agent ?? tie ?? witness) === undefined) return;
  event.preventDefault();
  await showTab("explorer");
  if (agent !== undefined) {
    await select(Number(agent));
    visit(state.agent);
  } else if (tie !== undefined) {
    await select(state.agent, Number(tie));
  } else {
    byId("view").value = WITNESS;
    byId("witness").value = data.names[witness];
    await select(null);
    visit(null);
  }
};

document.onkeydown = ({ key }) => key === "Escape" && picture && select(null);

let pressed = null;
byId("network").addEventListener("pointerdown", (event) => (pressed = event), true);

byId("network").onclick = (event) => {
  const dragged = pressed && Math.hypot(event.clientX - pressed.clientX, event.clientY - pressed.clientY) > 4;
  if (dragged || !picture) return;
  const { agent, tie } = picture.at(event) ?? {};
  if (agent !== undefined) select(agent === state.agent && state.tie === null ? null : agent);
  else select(tie === undefined && state.tie === null ? null : state.agent, tie ?? null);
};

byId("network").onpointermove = (event) => {
  const under = event.buttons ? null : picture?.at(event);
  const tip = byId("tip");
  tip.hidden = !under;
  if (!under) return;
  const { left, top, width } = byId("stage").getBoundingClientRect();
  tip.textContent = under.tie === undefined ? data.names[under.agent] : `${tieName(under.tie)}  ${rhoText(under.mean)}`;
  tip.style.left = `${Math.max(Math.min(event.clientX - left + 12, width - tip.offsetWidth), 0)}px`;
  tip.style.top = `${Math.max(event.clientY - top - 30, 0)}px`;
};

addEventListener("network-drawn", ({ detail: { drawn, near } }) => {
  const cut = drawn < near ? ` The strongest ${drawn.toLocaleString("en")} in view are drawn: zoom in, filter or find an agent for the rest.` : "";
  byId("status").textContent = status + cut;
});

await showTab(document.body.dataset.opens);
