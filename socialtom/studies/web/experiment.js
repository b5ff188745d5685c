// The jsPsych timeline of the study that study.js describes (see experiment.py).

const escaped = (text) => element("p", {}, text).innerHTML.replaceAll('"', "&quot;");

/** Text as nodes, with each {role} as its agent's colour. */
function worded(text, cast) {
  return text.split(/(\{[^{}]+\})/).map((part, k) => {
    if (k % 2 === 0 || !Object.hasOwn(cast, part.slice(1, -1))) return part;
    const { name, fill } = cast[part.slice(1, -1)];
    return element("span", { className: "who" }, element("i", { style: `background: ${fill}` }), name);
  });
}

/** A blank line starts a paragraph, and "- " an item of a list. */
function prose(text, cast, ...above) {
  const blocks = text.trim().split(/\n\s*\n/).flatMap((block) => {
    const [lead, ...items] = block.split(/^\s*- /m);
    const list = items.map((item) => element("li", {}, ...worded(item, cast)));
    return [lead && element("p", {}, ...worded(lead, cast)), list.length && element("ul", {}, ...list)];
  });
  return element("div", { className: "prose" }, ...above, ...blocks.filter(Boolean));
}

/** A rating scale. `value()` is null until it has been answered. */
function scale({ question, labels, low, high, step, buttons }, index, cast) {
  const legend = element("legend", { id: `question-${index}` }, ...worded(question, cast));
  const ends = element("div", { className: "ends" }, ...labels.map((label) => element("span", {}, ...worded(label, cast))));
  if (buttons) {
    const points = Array.from({ length: high - low + 1 }, (_, k) => element("input", { type: "radio", name: `scale-${index}`, value: low + k }));
    const row = element("div", { className: "points" }, ...points.map((point) => element("label", {}, point, point.value)));
    return { box: element("fieldset", {}, legend, row, ends), value: () => points.find((point) => point.checked)?.value ?? null };
  }
  const slider = element("input", { type: "range", min: low, max: high, step, className: "untouched" });
  slider.value = (low + high) / 2;
  slider.setAttribute("aria-labelledby", legend.id);
  slider.oninput = slider.onclick = () => slider.classList.remove("untouched");
  return { box: element("fieldset", {}, legend, slider, ends), value: () => (slider.classList.contains("untouched") ? null : slider.value) };
}

/** A jsPsych plugin: play a scenario up to a probe, then take its ratings. */
function probePlugin() {
  return class {
    static info = { name: "socialtom-probe", version: "1", parameters: { probe: { type: jsPsychModule.ParameterType.OBJECT } }, data: {} };

    constructor(jsPsych) {
      this.jsPsych = jsPsych;
    }

    trial(display, { probe: { scenario, cast, mirrored, from, to, progress } }) {
      const player = new Player(scenario.film, { cast, mirrored, secondsPerStep: STUDY.seconds_per_step });
      const scales = scenario.measures.map((name, k) => scale(STUDY.measures[name], k, cast));
      const again = element("button", { type: "button", className: "jspsych-btn" }, "Watch again");
      const next = element("button", { type: "submit", className: "jspsych-btn", disabled: true }, "Continue");
      const form = element("form", { autocomplete: "off" }, ...scales.map(({ box }) => box), again, next);
      const page = element("div", {}, element("p", { className: "progress" }, progress), player.element, form);
      let asked, replays = 0;
      const watch = async (start) => {
        page.classList.add("waiting");
        scrollTo(0, 0);
        await player.play(start, to);
        page.classList.remove("waiting");
        asked ??= performance.now();
        form.querySelector("input").focus({ preventScroll: true });
      };
      again.onclick = () => (replays++, watch(0));
      form.oninput = form.onclick = () => {
        next.disabled = scales.some(({ value }) => value() === null);
      };
      form.onkeydown = (event) => {
        if (event.key !== "Enter" || event.target.tagName !== "INPUT") return;
        event.preventDefault();
        next.click();
      };
      form.onsubmit = (event) => {
        event.preventDefault();
        const ratings = scales.map(({ value }) => Number(value()));
        this.jsPsych.finishTrial({ ratings, replays, rt: Math.round(performance.now() - asked) });
      };
      display.replaceChildren(page);
      watch(from);
    }
  };
}

/** One person's visit: who they are, and a row for each of their ratings. */
class Session {
  constructor(jsPsych, server) {
    const address = server?.urlQueryParameters ?? Object.fromEntries(new URLSearchParams(location.search));
    const given = STUDY.id.map((name) => String(address[name] ?? "").trim()).find(Boolean);
    this.id = `s${jsPsych.randomization.randomID(12)}`;
    // Anyone can type an address, so an id keeps nothing that a spreadsheet or a file name would act on.
    const safe = given?.slice(0, 100).replace(/^[^\p{L}\p{N}]|[^\p{L}\p{M}\p{N}._@-]/gu, "_");
    this.rater = safe ?? (server ? `worker-${server.workerId}` : this.id);
    Object.assign(this, { server, started: new Date().toISOString(), attempts: 0, status: "unfinished", rows: [] });
  }

  csv() {
    const blank = Object.fromEntries(STUDY.columns.map((column) => [column, ""]));
    const own = { rater: this.rater, session: this.id, started: this.started, status: this.status, check_attempts: this.attempts };
    const rows = (this.rows.length ? this.rows : [{}]).map((row) => ({ ...blank, ...own, ...row }));
    return new jsPsychModule.DataCollection(rows).csv();
  }

  /** Send all the rows so far, in place of those sent before. The result says whether they arrived. */
  async send() {
    if (!this.server) return false;
    try {
      await this.server.submitResultData(this.csv());
      return true;
    } catch {
      return false;
    }
  }

  download() {
    const href = URL.createObjectURL(new Blob([this.csv()], { type: "text/csv" }));
    element("a", { href, download: `ratings-${this.rater}-${this.id}.csv` }).click();
  }
}

function introduction(session, cast) {
  const consent = {
    type: jsPsychHtmlButtonResponse,
    stimulus: prose(STUDY.consent, cast, element("h1", {}, STUDY.title)).outerHTML,
    choices: ["I agree to take part", "I do not agree"],
    on_finish: ({ response }) => (session.consented = response === 0),
  };
  const films = STUDY.scenarios.map(({ film, cast: players }) => ({
    ...film,
    movers: film.movers.map((mover) => ({ ...mover, role: players[mover.role] ?? mover.role })),
  }));
  const key = keyOf(films, cast).outerHTML;
  const notice = element("p", { className: "notice" }, "Some of your answers were wrong. Please read the instructions again.").outerHTML;
  const instructions = {
    type: jsPsychInstructions,
    pages: () => STUDY.instructions.map((page, k) => (session.attempts && !k ? notice : "") + prose(page, cast).outerHTML + key),
    show_clickable_nav: true,
    allow_backward: STUDY.instructions.length > 1,
  };
  const html = (text) => element("span", {}, ...worded(text, cast));
  const check = {
    type: jsPsychSurveyMultiChoice,
    preamble: "<p>Before you start, please show that the instructions were clear.</p>",
    questions: STUDY.checks.map(({ question, options }) => ({
      prompt: html(question).outerHTML,
      options: options.map((option) => escaped(html(option).textContent)),
      required: true,
    })),
    on_finish: ({ response_index }) => {
      session.attempts++;
      session.passed = STUDY.checks.every(({ answer }, k) => response_index[k] === answer);
      if (!session.passed && session.attempts === STUDY.attempts) session.status = "failed_check";
    },
  };
  session.passed = !STUDY.checks.length;
  return [
    consent,
    {
      timeline: STUDY.checks.length ? [instructions, check] : [instructions],
      conditional_function: () => session.consented,
      loop_function: () => !session.passed && session.status !== "failed_check",
    },
  ];
}

function probes(jsPsych, session, colours) {
  const type = probePlugin();
  const order = STUDY.shuffle ? jsPsych.randomization.shuffle(STUDY.blocks) : STUDY.blocks;
  return order.flatMap((block) => {
    const mirrored = STUDY.mirror && Math.random() < 0.5;
    return block.map((index) => [STUDY.scenarios[index], mirrored]);
  }).flatMap(([scenario, mirrored], index) => {
    const roles = Object.entries(scenario.cast).map(([role, who]) => [role, colours[who]]);
    const cast = { ...colours, ...Object.fromEntries(roles) };
    const shown = { position: index + 1, mirrored: Number(mirrored), colours: roles.map(([role, { name }]) => `${role}:${name}`).join(" ") };
    return scenario.probes.map((probe, k) => {
      const part = scenario.probes.length > 1 ? `, part ${k + 1} of ${scenario.probes.length}` : "";
      const progress = `Scene ${index + 1} of ${STUDY.scenarios.length}${part}`;
      return {
        type,
        probe: { scenario, cast, mirrored, from: scenario.stops[k - 1] ?? 0, to: scenario.stops[k], progress },
        on_finish: ({ ratings, replays, rt }) => {
          const row = (measure, m) => ({ scenario: scenario.cell, probe, measure: STUDY.measures[measure].cell, rating: ratings[m] });
          session.rows.push(...scenario.measures.map((measure, m) => ({ ...row(measure, m), seconds: rt / 1000, replays, ...shown })));
          session.send();
        },
      };
    });
  });
}

async function farewell(display, session, cast) {
  const button = (text, onclick) => element("button", { className: "jspsych-btn", onclick }, text);
  const { server } = session;
  if (!session.consented) {
    const page = prose("You have chosen not to take part, and none of your answers were saved. You can close this page.", cast);
    return display.replaceChildren(page, ...(server ? [button("Finish", () => server.abortStudy("no consent"))] : []));
  }
  if (session.passed) session.status = "finished";
  const text = session.passed ? STUDY.debrief : "Sorry, the study ends here, because some of your answers about the instructions were wrong.";
  const onward = session.passed && STUDY.finish_url;
  display.replaceChildren(element("p", {}, "Saving your answers. Please wait."));
  const sent = await session.send();
  const page = [prose(text, cast)];
  if (!sent) {
    session.download();
    const lead = server ? "Your answers could not be sent, so they were" : "Your answers were";
    page.push(prose(`${lead} saved as a file among your downloads. Please give that file to the researcher.`, cast));
    page.push(button("Save the file again", () => session.download()));
  }
  if (server) page.push(button("Finish", () => (onward ? server.endStudyAndRedirect(onward) : server.endStudy(session.passed))));
  else if (onward) page.push(element("a", { className: "jspsych-btn", href: onward }, "Finish"));
  display.replaceChildren(...page);
}

async function start(server) {
  const jsPsych = initJsPsych();
  const session = new Session(jsPsych, server);
  const palette = STUDY.recolour ? jsPsych.randomization.shuffle(STUDY.palette) : STUDY.palette;
  const colours = Object.fromEntries(STUDY.agents.map((who, k) => [who, palette[k]]));
  const roles = Object.entries(STUDY.cast).map(([role, who]) => [role, colours[who]]);
  const cast = { ...Object.fromEntries(roles), ...colours };
  const rated = { timeline: probes(jsPsych, session, colours), conditional_function: () => session.consented && session.passed };
  const timeline = [...introduction(session, cast), rated];
  document.getElementById("unloaded").remove();
  window.onbeforeunload = () => (session.rows.length ? true : undefined);
  await jsPsych.run(timeline);
  await farewell(jsPsych.getDisplayElement(), session, cast);
  window.onbeforeunload = null;
}

if (window.jatos) jatos.onLoad(() => start(jatos));
else start(null);
