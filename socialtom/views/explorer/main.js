// The controls, and what they do.

const WITNESS = "witness"; // the entry in the list of views for one agent's own
const TABS = ["summary", "explorer", "review"].filter((tab) => byId(tab));
const numberOf = new Map(data.names.map((name, agent) => [name, agent]));
let opening = null;
let picture = null;
let status = "";
let pointer = null; // its last move over the network

const timeText = () => `step ${state.layer.steps[state.time].toLocaleString("en")}`;

/** The agents whose names hold a box's text, and the one whom it names: exactly, or as the only such. */
function search(box) {
  const text = box.value.trim();
  const lower = (agent) => data.names[agent].toLowerCase();
  const like = text ? [...data.names.keys()].filter((agent) => lower(agent).includes(text.toLowerCase())) : [];
  const same = like.filter((agent) => lower(agent) === text.toLowerCase());
  const agent = numberOf.get(box.value) ?? [same, like].find((agents) => agents.length === 1)?.[0] ?? null;
  box.ariaInvalid = String(Boolean(text) && !like.length);
  return { text, like, agent, unanswered: Boolean(text) && agent === null };
}

const searchText = ({ text, like }) => (like.length ? `${count(like.length, "name")} contain “${text}”.` : `No agent's name contains “${text}”.`);

function viewText(all) {
  if (byId("view").value !== WITNESS) {
    const { name, isTruth, past } = state.layer;
    return (isTruth ? "The truth" : `The ${name} observer`) + (past.length ? `, at ${timeText()}` : "");
  }
  if (state.witness === null) return `Name an agent under "Seen by". From the whole log`;
  const name = data.names[state.witness];
  if (!data.views[state.witness]) return `The page cannot carry the view of ${name}`;
  return all.length ? `From only what ${name} saw` : `${name} saw no choice`;
}

function setSlider(id, text) {
  byId(`${id}-text`).textContent = byId(id).ariaValueText = text;
}

async function refresh() {
  const seenByOne = byId("view").value === WITNESS;
  const [witness, sought] = [seenByOne && search(byId("witness")), search(byId("find"))];
  state.layer = data.layers[seenByOne ? 0 : byId("view").value];
  state.witness = seenByOne ? witness.agent : null;
  const last = state.layer.past.length;
  state.time = seenByOne ? last : Math.max(state.layer.steps.findLastIndex((step) => step <= state.step), 0);
  Object.assign(byId("time"), { max: last, value: state.time });
  const verdict = byId("sign").value;
  const strength = 10 * Math.round((byId("strength").valueAsNumber * data.scale) / 10000);
  const certainty = byId("certainty").valueAsNumber;
  const timeless = seenByOne || !last;
  byId("witness-label").hidden = !seenByOne;
  byId("time").disabled = byId("play").disabled = timeless;
  setSlider("time", timeless ? "the whole log" : timeText());
  setSlider("strength", `|rho| ≥ ${sizeText(strength)}`);
  setSlider("certainty", certainty > 500 ? `sign ≥ ${certainty / 10}%` : "any");

  // A tie that was not shown to help or to hinder has no strength, and no sign to be sure of.
  const all = currentTies();
  const involves = (tie) => state.agent === null || data.actor[tie] === state.agent || data.partner[tie] === state.agent;
  const passing = all.filter(
    (t) => (!verdict || t.verdict === verdict) && Math.abs(t.regard) >= strength && (t.signed ? t.certainty : 500) >= certainty && involves(t.tie),
  );
  const whose = state.agent === null ? "" : `, to and from ${data.names[state.agent]}`;
  const partial = isPast() && data.partial ? " Earlier times are carried for only some actors." : "";
  const open = [witness, sought].find((box) => box.unanswered);
  status = `${open ? `${searchText(open)} ` : ""}${viewText(all)}: ${passing.length.toLocaleString("en")} of ${count(all.length, "tie")}${whose}.${partial}`;
  const rings = state.witness === null && !isPast() ? state.layer.rings : [];
  byId("ring-key").hidden = !rings.some(Boolean);
  picture.show(all, passing, rings);
  await showDetails(all, passing, open && state.tie === null ? matchDetails(open, open === witness ? "witness" : "agent") : null);
}

function select(agent, tie = null) {
  Object.assign(state, { agent, tie });
  byId("find").value = agent === null ? "" : data.names[agent];
  document.querySelector("aside").scrollTop = 0;
  return refresh();
}

/** On a narrow screen the side panel lies below the network. A keyboard goes on from its heading. */
function goToDetails() {
  const title = document.querySelector("#details h2");
  title.focus({ preventScroll: true });
  if (byId("back").offsetParent) document.querySelector("aside").scrollIntoView();
}

/** Bring an agent and those tied to it into view, or everyone. */
function visit(agent) {
  if (agent === null || !data.network) return picture.fit();
  picture.fit([agent, ...picture.ties.flatMap(({ tie }) => [data.actor[tie], data.partner[tie]])]);
}

async function openExplorer() {
  const views = data.layers.map(({ name, isTruth }, k) => new Option(isTruth ? "the truth" : `${name} observer`, k));
  byId("view").append(...views, ...(data.views ? [new Option("one agent's view", WITNESS)] : []));
  for (const name of data.names) byId("names").append(new Option("", name));
  picture = data.network ? new Picture(await networkFigure()) : new Roster();
  picture.fit();
  await refresh();
  picture.fit(); // the status and the key have taken their room
}

async function showTab(name) {
  for (const tab of TABS) {
    byId(tab).hidden = tab !== name;
    byId(`to-${tab}`).ariaPressed = String(tab === name);
  }
  if (name === "explorer") await (opening ??= openExplorer());
  document.body.dataset.ready = name;
}

for (const tab of TABS) byId(`to-${tab}`).onclick = () => showTab(tab);
byId("zoom-in").onclick = () => picture.lookAt(picture.centre, picture.zoom * 1.5);
byId("zoom-out").onclick = () => picture.lookAt(picture.centre, picture.zoom / 1.5);
byId("fit").onclick = () => picture.fit();
byId("back").onclick = () => byId("controls").scrollIntoView();
byId("network").onpointerleave = () => showTip(null);
byId("controls").onsubmit = (event) => event.preventDefault();
playOn(byId("play"), byId("time"), 400);

byId("controls").oninput = async ({ target }) => {
  await opening;
  if (target.id === "time") state.step = state.layer.steps[target.value];
  if (target.id === "view" && target.value === WITNESS && !byId("witness").value) {
    byId("witness").value = data.names[state.agent ?? Object.keys(data.views).find((agent) => data.views[agent].tie.length) ?? 0];
  }
  const before = state.agent;
  if (target.id === "find") Object.assign(state, { agent: search(target).agent, tie: null });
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
  if (witness === undefined) goToDetails();
};

addEventListener("keydown", ({ key, target }) => {
  if (!picture) return;
  if (key === "Escape") select(null);
  if (key === "Enter" && target.list) setTimeout(goToDetails);
});

let pressed = null;
byId("network").addEventListener("pointerdown", (event) => (pressed = event), true);

byId("network").onclick = async (event) => {
  const dragged = pressed && Math.hypot(event.clientX - pressed.clientX, event.clientY - pressed.clientY) > 4;
  if (dragged || !picture) return;
  const { agent, tie } = picture.at(event) ?? {};
  if (agent !== undefined) await select(agent === state.agent && state.tie === null ? null : agent);
  else await select(tie === undefined && state.tie === null ? null : state.agent, tie ?? null);
  if (tie !== undefined) goToDetails();
};

byId("network").onpointermove = (event) => showTip(event.buttons || event.pointerType === "touch" ? null : event);

function showTip(event) {
  pointer = event;
  const under = event && picture?.at(event);
  const tip = byId("tip");
  tip.hidden = !under;
  if (!under) return;
  const { left, top, width } = byId("stage").getBoundingClientRect();
  tip.textContent = under.tie === undefined ? data.names[under.agent] : `${tieName(under.tie)}  ${rhoText(under.mean)}  ${under.verdict}`;
  tip.style.left = `${Math.max(Math.min(event.clientX - left + 12, width - tip.offsetWidth), 0)}px`;
  tip.style.top = `${Math.max(event.clientY - top - 30, 0)}px`;
}

addEventListener("network-drawn", ({ detail: { drawn, near } }) => {
  const cut = drawn < near ? (data.network ? ` The strongest ${drawn.toLocaleString("en")} in view are drawn: zoom in, filter` : ` The highest ${drawn.toLocaleString("en")} are listed: filter`) + " or find an agent for the rest." : "";
  byId("status").textContent = status + cut;
  showTip(pointer);
});

await showTab(document.body.dataset.opens);
