// Draws and animates a film (see film.py). Users' text enters the page only as text nodes.

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function drawn(tag, attributes = {}, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

/** A mover, centred on the origin. */
function sprite({ shape, radius }, fill) {
  const paint = { fill, stroke: "#222", "stroke-width": radius / 16 };
  if (shape === "box") {
    return drawn("g", {}, drawn("rect", { x: -radius, y: -radius, width: 2 * radius, height: 2 * radius, ...paint }));
  }
  if (shape === "disc") return drawn("g", {}, drawn("circle", { r: radius, ...paint }));
  if (shape === "boulder") {
    const corner = (k) => [Math.sin, Math.cos].map((f) => 1.1 * radius * f(0.3 + (2 * Math.PI * k) / 7));
    return drawn("g", {}, drawn("polygon", { points: [0, 1, 2, 3, 4, 5, 6].map(corner).join(" "), ...paint }));
  }
  const eye = (side, size, colour) => drawn("circle", { cx: 0.36 * side * radius, cy: -0.15 * radius, r: size * radius, fill: colour });
  const eyes = [-1, 1].flatMap((side) => [eye(side, 0.27, "white"), eye(side, 0.13, "#222")]);
  return drawn("g", {}, drawn("circle", { r: radius, ...paint }), ...eyes);
}

/** What each mover and each kind of ground is. `cast` gives an agent's role a `name` and a `fill`. */
function keyOf(films, cast = {}) {
  const entries = new Map();
  for (const { movers } of films) {
    const scale = 0.36 / Math.max(...movers.map((mover) => mover.radius));
    for (const mover of [...movers].sort((a, b) => (b.shape === "agent") - (a.shape === "agent"))) {
      const { name = mover.role, fill = mover.fill } = cast[mover.role] ?? {};
      entries.set(name, sprite({ ...mover, radius: scale * mover.radius }, fill));
    }
  }
  for (const [name, fill] of films.flatMap((film) => film.key)) {
    entries.set(name, drawn("rect", { x: -0.36, y: -0.36, width: 0.72, height: 0.72, fill }));
  }
  const entry = ([name, picture]) =>
    element("span", {}, drawn("svg", { viewBox: "-0.42 -0.42 0.84 0.84", "aria-hidden": true }, picture), name);
  return element("p", { className: "key" }, ...[...entries].map(entry));
}

class Player {
  constructor(film, { cast = {}, mirrored = false, secondsPerStep = 0.6, onPose = () => {} } = {}) {
    Object.assign(this, { film, secondsPerStep, onPose, steps: film.movers[0].track.length - 1, turn: 0 });
    const { width, height } = film;
    const flip = mirrored ? { transform: `translate(${width} 0) scale(-1 1)` } : {};
    const label = ([text, x, y]) => {
      const size = Math.min(0.22, 1.7 / text.length);
      return drawn("text", { x: mirrored ? width - x : x, y, "font-size": size, "text-anchor": "middle" }, text);
    };
    const fills = film.movers.map((mover) => cast[mover.role]?.fill ?? mover.fill);
    this.sprites = film.movers.map((mover, k) => sprite(mover, fills[k]));
    this.sprites.forEach((group, k) => group.setAttribute("data-role", film.movers[k].role));
    this.arms = fills.map((stroke) => drawn("path", { stroke, "stroke-width": 0.11, "stroke-linecap": "round" }));
    const board = drawn(
      "svg",
      { viewBox: `0 0 ${width} ${height}`, class: "board", role: "img", "aria-label": "The scene" },
      drawn("g", flip, ...film.backdrop.map(([tag, attributes]) => drawn(tag, attributes))),
      ...film.labels.map(label),
      drawn("g", flip, ...this.sprites, ...this.arms),
    );
    board.style.setProperty("--columns", width);
    board.style.setProperty("--rows", height);
    // The count lets a viewer see a step in which nobody moves.
    this.counter = element("p", { className: "counter" });
    this.element = element("div", { className: "player" }, this.counter, board, keyOf([film], cast));
    this.pose(0);
  }

  /** Show the scene at `time`, in steps. */
  pose(time) {
    const [before, after] = [Math.floor(time), Math.ceil(time)];
    const part = time - before;
    const eased = this.film.clock ? part : part * part * (3 - 2 * part);
    this.film.movers.forEach(({ track, reach, radius }, k) => {
      const [x, y] = [0, 1].map((axis) => track[before][axis] + eased * (track[after][axis] - track[before][axis]));
      this.sprites[k].setAttribute("transform", `translate(${x} ${y})`);
      const [dx, dy] = reach[after] ?? [0, 0];
      this.arms[k].setAttribute("d", dx || dy ? `M${x + radius * dx} ${y + radius * dy}l${0.42 * dx} ${0.42 * dy}` : "");
    });
    const [first, spacing] = this.film.clock ?? [];
    this.counter.textContent = spacing ? `frame ${Math.round(first + time * spacing)}` : `step ${after}`;
    this.onPose(time);
  }

  /** Hold step `from` for two steps' time, then play to `to`. Time stands still in a hidden tab. */
  async play(from = 0, to = this.steps) {
    const turn = ++this.turn;
    const frame = () => new Promise(requestAnimationFrame);
    this.pose(from);
    const { pace } = this.film;
    for (let time = from - 2 * pace, then = await frame(); time < to; ) {
      const now = await frame();
      if (turn !== this.turn) return;
      time += (pace * Math.min(now - then, 100)) / 1000 / this.secondsPerStep;
      then = now;
      this.pose(Math.min(Math.max(time, from), to));
    }
  }

  stop() {
    this.turn++;
  }
}
