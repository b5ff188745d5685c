// In the network's place, where there is none: a row for each tie, with its estimate and interval.

const MOST_ROWS = 1000;

class Roster {
  constructor() {
    byId("network").hidden = true;
    byId("roster").hidden = false;
  }

  show(all, passing) {
    const ends = all.reduce(([least, most], { mean, low, high }) => [Math.min(least, low ?? mean), Math.max(most, high ?? mean)], [0, 1]);
    const place = (value) => `${2 + (96 * (value - ends[0])) / (ends[1] - ends[0])}%`;
    const rows = passing.toSorted((a, b) => b.mean - a.mean).slice(0, MOST_ROWS).map((row) => {
      const { tie, mean, low, high, verdict, n } = row;
      const [mark, colour] = [shape("svg", { width: "100%", height: 14, "aria-hidden": true }), look.verdicts[verdict]];
      if (!row.unmixed) mark.append(
        shape("line", { x1: place(0), x2: place(0), y1: 0, y2: 14, stroke: look.neutral }),
        shape("line", { x1: place(low ?? mean), x2: place(high ?? mean), y1: 7, y2: 7, stroke: colour, "stroke-width": 2 }),
        shape("circle", { cx: place(mean), cy: 7, r: 3.5, fill: colour }),
      );
      const cells = [link("tie", tie, tieName(tie)), mark, estimate(row), low === undefined ? "" : intervalText(row), verdictWord(row), String(n ?? "")];
      return { cells, marked: tie === state.tie && "current" };
    });
    byId("roster").replaceChildren(table(["tie", "", "rho", "90% interval", "verdict", "choices"], rows));
    dispatchEvent(new CustomEvent("network-drawn", { detail: { drawn: rows.length, near: passing.length } }));
  }

  fit() {}

  at() {}
}
