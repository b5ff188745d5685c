// What the other scripts share. They are joined, in order, into one module.
// In the data, rho has one digit more than is shown and no decimal point, and a chance is in thousandths.
// Both were cut, not rounded, so rounding them here is the only rounding.

const byId = (id) => document.getElementById(id);

/** An element. Strings among its children become text, never markup. */
function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.flat().filter((child) => child != null && child !== false));
  return element;
}

async function unpack(encoded) {
  const binary = atob(encoded);
  const bytes = new Uint8Array(binary.length);
  for (let k = 0; k < bytes.length; k++) bytes[k] = binary.charCodeAt(k);
  const text = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Response(text).json();
}

const data = await unpack(byId("data").textContent).catch((error) => {
  byId("failure").hidden = false;
  byId("failure").textContent = "The network cannot be explored: this file is damaged, or the browser is older than 2023.";
  throw error;
});

const { look } = data;
const VERDICTS = ["hinders", "indifferent", "helps", "unknown"];
Bokeh.set_log_level("warn");

const state = {
  layer: data.layers[0], // an observer, or the truth
  witness: null, // the agent whose view is shown
  step: Infinity, // the time that was asked for, which outlasts a change of view
  time: 0, // the nearest of the layer's own steps
  agent: null, // the agent whose ties are shown
  tie: null,
};

const toRho = (value) => value / 10 ** (data.digits + 1);
const sizeText = (value) => (Math.round(Math.abs(value) / 10) / 10 ** data.digits).toFixed(data.digits);
const rhoText = (value) => (value >= 5 ? "+" : value <= -5 ? "−" : "") + sizeText(value);
const percent = (chance) => (chance > 994 ? "over 99%" : chance < 5 ? "under 1%" : `${Math.round(chance / 10)}%`);
const count = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;
const tieName = (tie) => `${data.names[data.actor[tie]]} → ${data.names[data.partner[tie]]}`;
const intervalText = ({ low, high, unmixed }) => (unmixed ? "" : `${rhoText(low)} to ${rhoText(high)}`);
const isPast = () => state.witness === null && state.time < state.layer.past.length;

/** Row `k` of a table of ties. Its `regard` has the sign of its verdict, as in `Network.regard`. */
function tieAt(table, k) {
  const [mean, verdict] = [table.mean[k], VERDICTS[table.verdict[k]]];
  const sign = { helps: 1, hinders: -1 }[verdict] ?? 0;
  const regard = sign * mean > 0 ? mean : sign * data.slight;
  const [low, high, n] = [table.low?.[k], table.high?.[k], table.n?.[k]];
  const why = { reason: data.reasons[table.reason?.[k]], unmixed: table.reason?.[k] === data.unmixed };
  return { tie: table.tie[k], mean, low, high, n, verdict, signed: sign !== 0, regard, certainty: table.certainty[k], ...why };
}

/** The ties in the chosen view at the chosen time: the strongest first, and the unknown last. */
function currentTies() {
  const table = state.witness !== null ? data.views[state.witness] : isPast() ? state.layer.past[state.time] : state.layer.now;
  const strength = ({ verdict, regard, certainty }) => (verdict === "unknown" ? -1 : Math.abs(regard) * (certainty - 499));
  return (table?.tie ?? []).map((_, k) => tieAt(table, k)).sort((a, b) => strength(b) - strength(a));
}
