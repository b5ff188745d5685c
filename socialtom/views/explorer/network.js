// The picture of the network: what is drawn at this zoom, and what lies under the pointer.

const BLANK = ["white", "black"]; // a fill, and the colour of a name on it

class Picture {
  constructor(parts) {
    this.parts = parts;
    this.plot = parts.plot;
    this.ties = this.arrows = this.agents = [];
    this.fills = this.rings = [];
    this.size = null;
    for (const range of [this.plot.x_range, this.plot.y_range]) range.change.connect(() => this.drawSoon());
    new ResizeObserver(() => this.drawSoon()).observe(byId("network"));
  }

  /** Pixels to a unit of the layout. */
  get zoom() {
    return this.size[0] / (this.plot.x_range.end - this.plot.x_range.start);
  }

  get centre() {
    return [this.plot.x_range, this.plot.y_range].map((range) => (range.start + range.end) / 2);
  }

  lookAt([x, y], zoom) {
    const [width, height] = this.size.map((pixels) => pixels / zoom / 2);
    this.plot.x_range.setv({ start: x - width, end: x + width });
    this.plot.y_range.setv({ start: y - height, end: y + height });
  }

  /** Bring these agents into view: by default, everyone. */
  fit(agents = data.names.map((_, agent) => agent)) {
    this.measure();
    const spans = [data.x, data.y].map((axis) =>
      agents.reduce(([low, high], a) => [Math.min(low, axis[a]), Math.max(high, axis[a])], [Infinity, -Infinity]),
    );
    if (!agents.length) spans.fill([0, 0]);
    const margin = data.camps.length ? 110 : 64;
    const zooms = spans.map(([low, high], k) => Math.max(this.size[k] - margin, 50) / (high - low + 0.6));
    this.lookAt(spans.map(([low, high]) => (low + high) / 2), Math.min(...zooms, 110));
  }

  /** Keep circles round, and the zoom as it is, when the window changes size. */
  measure() {
    const size = [byId("network").clientWidth, byId("network").clientHeight];
    if (!size[0] || !size[1] || String(size) === String(this.size)) return;
    const zoom = this.size && this.zoom;
    this.size = size;
    if (zoom) this.lookAt(this.centre, zoom);
  }

  /** `all` colours the agents, and `passing` are the ties to draw. */
  show(all, passing, rings) {
    const [sums, counts] = [0, 1].map(() => new Float64Array(data.names.length));
    for (const { tie, regard } of all) {
      sums[data.actor[tie]] += regard;
      counts[data.actor[tie]] += 1;
    }
    const last = look.palette.length - 1;
    const shade = (mean) => look.palette[Math.round(last * Math.min(Math.max(0.5 + mean / data.scale / 2, 0), 1))];
    this.fills = data.names.map((_, a) => (counts[a] ? shade(sums[a] / counts[a]) : BLANK));
    this.rings = rings;
    this.ties = passing;
    this.draw();
  }

  drawSoon() {
    this.pending ??= requestAnimationFrame(() => {
      this.pending = null;
      this.draw();
    });
  }

  draw() {
    this.measure();
    const { x_range: across, y_range: up } = this.plot;
    const zoom = this.zoom;
    const inView = data.x.map((x, a) => x > across.start - 1 && x < across.end + 1 && data.y[a] > up.start - 1 && data.y[a] < up.end + 1);
    this.radius = Math.min(Math.max(look.radius * zoom, 1.5), 24);
    const near = this.ties.filter(({ tie }) => inView[data.actor[tie]] || inView[data.partner[tie]]);
    const widest = Math.min(Math.max(look.widest * zoom, state.agent === null ? 1.2 : 3.5), 7);
    this.arrows = near.slice(0, look.mostArrows).map((tie) => this.arrow(tie, widest));
    this.arrows.sort((a, b) => a.signed - b.signed || b.length - a.length);
    fill(this.parts.arrows, this.arrows);
    fill(this.parts.selected, this.arrows.filter(({ tie }) => tie === state.tie));

    const involved = new Set(state.agent === null ? [] : [state.agent]);
    if (state.agent !== null) for (const { tie } of this.ties) involved.add(data.actor[tie]).add(data.partner[tie]);
    const faded = (a) => state.agent !== null && !involved.has(a);
    this.agents = data.names.flatMap((_, a) => (inView[a] ? [this.agent(a, faded(a))] : []));
    fill(this.parts.agents, this.agents);
    const legible = zoom > 22 && this.agents.length <= 500;
    const named = this.agents.filter(({ agent }) => legible || agent === state.agent || (involved.size < 60 && involved.has(agent)));
    fill(this.parts.labels, named.map((agent) => this.label(agent)));
    fill(this.parts.camps, data.camps);
    dispatchEvent(new CustomEvent("network-drawn", { detail: { drawn: this.arrows.length, near: near.length } }));
  }

  /** A curve from the actor's rim to the partner's, and its head. */
  arrow({ tie, mean, regard, verdict, signed, certainty }, widest) {
    const [a, p] = [data.actor[tie], data.partner[tie]];
    const [dx, dy] = [data.x[p] - data.x[a], data.y[p] - data.y[a]];
    const length = Math.hypot(dx, dy);
    const bend = look.bend / 2 / Math.max(length / 3, 1) ** 0.4;
    const [cx, cy] = [data.x[a] + dx / 2 + bend * dy, data.y[a] + dy / 2 - bend * dx];
    const width = 0.6 + (widest - 0.6) * Math.min(Math.abs(regard) / data.scale, 1);
    const head = Math.min(3 + this.radius / 6, 5) + 1.7 * width;
    const toward = (agent, pixels) => {
      const [ux, uy] = [cx - data.x[agent], cy - data.y[agent]];
      const share = Math.min(pixels / this.zoom / Math.hypot(ux, uy), 0.95);
      return [data.x[agent] + share * ux, data.y[agent] + share * uy];
    };
    const clear = this.radius * 1.25;
    const [[x0, y0], [x1, y1], [hx, hy]] = [toward(a, this.radius), toward(p, clear + 0.86 * head), toward(p, clear + 0.58 * head)];
    const opacity = look.unsigned[verdict] ?? look.faintest + (look.boldest - look.faintest) * (certainty / 500 - 1) ** 2;
    return {
      tie, mean, verdict, signed, length, x0, y0, cx, cy, x1, y1, hx, hy, width, head,
      angle: Math.atan2(data.y[p] - cy, data.x[p] - cx) - Math.PI / 2,
      colour: look.verdicts[verdict],
      opacity: state.tie === null || tie === state.tie ? opacity : 0.3 * opacity,
    };
  }

  agent(agent, faded) {
    const ring = (this.rings[agent] ?? 0) / 1000;
    const [fill, ink] = this.fills[agent] ?? BLANK;
    const marked = agent === state.agent || agent === state.witness;
    return {
      agent, x: data.x[agent], y: data.y[agent],
      size: 2 * this.radius, fill, ink, opacity: faded ? 0.25 : 1,
      rim: ring > 0.15 ? look.image : "#555555",
      ring: this.radius * (0.04 + 0.24 * ring),
      halo: marked ? 2 * this.radius + 20 : 0,
    };
  }

  label({ agent, x, y, ink, opacity }) {
    const letters = [...data.names[agent].replaceAll("\n", " ")];
    const text = (letters.length > 20 ? [...letters.slice(0, 9), "…", ...letters.slice(-10)] : letters).join("");
    const fitting = (2 * this.radius) / (0.6 * letters.length + 0.5);
    const inside = fitting >= 8.5 && this.radius >= 7;
    const size = inside ? Math.min(fitting, 12) : Math.min(Math.max(0.24 * this.zoom, state.agent === null ? 8 : 11), 12);
    const colour = opacity < 1 ? look.quiet : inside ? ink : look.ink;
    return { x, y, text, colour, size: `${size}px`, drop: inside ? 0 : -data.sides[agent] * (this.radius + 0.8 * size), backing: inside ? 0 : 0.8 };
  }

  /** The agent, or else the arrow, under the pointer. */
  at({ clientX, clientY }) {
    const { left, top } = byId("network").getBoundingClientRect();
    const x = this.plot.x_range.start + (clientX - left) / this.zoom;
    const y = this.plot.y_range.end - (clientY - top) / this.zoom;
    const nearest = (things, distance, pixels) => {
      let [best, least] = [null, pixels / this.zoom];
      for (const thing of things) {
        const apart = distance(thing);
        if (apart <= least) [best, least] = [thing, apart];
      }
      return best;
    };
    const agent = nearest(this.agents, (a) => Math.hypot(a.x - x, a.y - y), this.radius + 1);
    return agent ?? nearest(this.arrows, (arrow) => distanceToArrow(arrow, x, y), 7);
  }
}

function distanceToArrow({ x0, y0, cx, cy, hx, hy }, x, y) {
  let [least, px, py] = [Infinity, x0, y0];
  for (let k = 1; k <= 12; k++) {
    const [t, s] = [k / 12, 1 - k / 12];
    const [qx, qy] = [s * s * x0 + 2 * s * t * cx + t * t * hx, s * s * y0 + 2 * s * t * cy + t * t * hy];
    const along = ((x - px) * (qx - px) + (y - py) * (qy - py)) / ((qx - px) ** 2 + (qy - py) ** 2 || 1);
    const share = Math.min(Math.max(along, 0), 1);
    least = Math.min(least, Math.hypot(px + share * (qx - px) - x, py + share * (qy - py) - y));
    [px, py] = [qx, qy];
  }
  return least;
}
