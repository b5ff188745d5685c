// What the other scripts share. They are joined, in order, into one module.
// In the data, rho is in thousandths of `data.scale`, and a chance is in thousandths.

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
Bokeh.set_log_level("warn");

const state = {
  layer: data.layers[0], // an observer, or the truth
  witness: null, // the agent whose view is shown
  step: Infinity, // the time that was asked for, which outlasts a change of view
  time: 0, // the nearest of the layer's own steps
  agent: null, // the agent whose ties are shown
  tie: null,
};

const toRho = (value) => (value * data.scale) / 1000;
const digits = Math.max(0, 2 - Math.floor(Math.log10(data.scale * 2)));
const rhoText = (value) => (value > 0 ? "+" : "") + toRho(value).toFixed(digits).replace("-", "−");
const percent = (chance) => (chance > 994 ? "over 99%" : chance < 6 ? "under 1%" : `${Math.round(chance / 10)}%`);
const count = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;
const tieName = (tie) => `${data.names[data.actor[tie]]} → ${data.names[data.partner[tie]]}`;
const signClass = (value) => (value > 0 ? "helps" : value < 0 ? "hinders" : "");
const isPast = () => state.witness === null && state.time < state.layer.past.length;

/** The ties in the chosen view at the chosen time, as {tie, mean, certainty, n}, strongest first. */
function currentTies() {
  const table = state.witness !== null ? data.views[state.witness] : isPast() ? state.layer.past[state.time] : state.layer.now;
  return (table?.tie ?? [])
    .map((tie, k) => {
      const help = table.help[k];
      return { tie, mean: table.mean[k], help, certainty: Math.max(help, 1000 - help), n: table.n?.[k] };
    })
    .sort((a, b) => Math.abs(b.mean) * (b.certainty - 499) - Math.abs(a.mean) * (a.certainty - 499));
}
