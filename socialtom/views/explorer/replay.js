// An encounter in a grid scene, played move by move over a picture of its map.

function shape(tag, attributes) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return element;
}

function replay({ scene, moves, tracks }) {
  const { picture, rows, columns } = data.maps[scene];
  const board = shape("svg", { viewBox: `0 0 ${columns} ${rows}`, height: Math.min(44 * rows, 240) });
  board.append(shape("image", { href: picture, width: columns, height: rows, preserveAspectRatio: "none" }));
  const pieces = tracks.map(([piece]) => {
    const paint = { fill: look.pieces[piece], stroke: look.ink, "stroke-width": 0.02 };
    const group = shape("g", { class: piece });
    group.append(
      piece === "boxes"
        ? shape("rect", { x: 0.16, y: 0.16, width: 0.68, height: 0.68, ...paint })
        : shape("circle", { cx: 0.5, cy: 0.5, r: piece === "partner" ? 0.26 : 0.36, ...paint }),
    );
    return board.appendChild(group);
  });
  const caption = make("p", { className: "small" });
  const slider = make("input", { type: "range", min: 0, max: moves.length - 1, value: 0, ariaLabel: "Move" });
  const pose = () => {
    const k = slider.valueAsNumber;
    tracks.forEach(([, cells], piece) => {
      pieces[piece].style.transform = `translate(${cells[k][1]}px, ${cells[k][0]}px)`;
    });
    caption.textContent = `Choice ${k + 1} of ${moves.length}: ${moves[k]}`;
  };
  slider.oninput = pose;
  pose();
  const button = make("button", { textContent: "Replay" });
  playOn(button, slider, 450);
  const key = [...new Set(tracks.map(([piece]) => piece))].map((piece) =>
    make("span", {}, make("i", { className: `swatch-${piece}`, style: `background: ${look.pieces[piece]}` }), piece),
  );
  return make("div", { className: "replay" }, board, make("p", { className: "key small" }, key), button, slider, caption);
}

/** Make `button` run `slider` to its end, and pause it. */
function playOn(button, slider, milliseconds) {
  const label = button.textContent;
  let timer = null;
  const stop = () => {
    clearInterval(timer);
    timer = null;
    button.textContent = label;
  };
  const moveTo = (value) => {
    slider.value = value;
    slider.dispatchEvent(new Event("input", { bubbles: true }));
  };
  button.onclick = () => {
    if (timer !== null) return stop();
    if (slider.value === slider.max) moveTo(0);
    button.textContent = "Pause";
    timer = setInterval(() => {
      if (!slider.disabled) moveTo(slider.valueAsNumber + 1);
      if (slider.disabled || slider.value === slider.max) stop();
    }, milliseconds);
  };
}
