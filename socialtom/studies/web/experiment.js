// The jsPsych timeline of the study that study.js describes (see experiment.py).

const END_SECONDS = 3; // for JATOS to note the end, before the participant is sent on without that
const THUMB = 22; // a slider's, in pixels, as in experiment.css

const button = (text, onclick) => element("button", { className: "jspsych-btn", onclick }, text);
const notice = (text) => element("p", { className: "notice" }, text);
const escaped = (text) => element("p", {}, text).innerHTML.replaceAll('"', "&quot;");

/** Text as nodes, with each {role} as its agent's colour. */
function worded(text, cast) {
  return text.split(/(\{[^{}]+\})/).map((part, k) => {
    if (k % 2 === 0 || !Object.hasOwn(cast, part.slice(1, -1))) return part;
    const { name, fill } = cast[part.slice(1, -1)];
    return element("span", { className: "who" }, element("i", { style: `background: ${fill}` }), name);
  });
}

/** A blank line starts a paragraph, and "- " an item of a list. Other line breaks are kept. */
function prose(text, cast, ...above) {
  const blocks = text.trim().split(/\n\s*\n/).flatMap((block) => {
    const [lead, ...items] = block.split(/^\s*- /m);
    const list = items.map((item) => element("li", {}, ...worded(item.trim(), cast)));
    return [lead && element("p", {}, ...worded(lead.trim(), cast)), list.length && element("ul", {}, ...list)];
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
  let moved = false;
  slider.oninput = () => {
    moved = true;
    slider.classList.remove("untouched");
  };
  // A browser reports nothing of a tap on the hidden thumb, and some ignore a tap on the track.
  slider.onpointerdown = () => (moved = false);
  slider.onpointerup = ({ button, clientX }) => {
    if (moved || button) return;
    const { left, width } = slider.getBoundingClientRect();
    slider.value = low + ((high - low) * (clientX - left - THUMB / 2)) / (width - THUMB);
    slider.dispatchEvent(new Event("input", { bubbles: true }));
  };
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
      const rules = element("p", { className: "rules", hidden: !scenario.rules }, ...worded(scenario.rules, cast));
      const page = element("div", {}, element("p", { className: "progress" }, progress), rules, player.element, form);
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
      form.oninput = () => {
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

/** Consent, instructions and the check, but for what an earlier page load has seen through. */
function introduction(session, cast) {
  const { state, server } = session;
  const heading = [element("h1", {}, STUDY.title)];
  if (server?.workerType === "Jatos" && server.componentProperties.reloadable === false) {
    heading.unshift(notice("To the researcher: tick \"Allow reload\" in this component's properties, or JATOS will end the study of anyone who reloads."));
  }
  const consent = {
    type: jsPsychHtmlButtonResponse,
    stimulus: prose(STUDY.consent, cast, ...heading).outerHTML,
    choices: ["I agree to take part", "I do not agree"],
    on_finish: ({ response }) => session.record({ consented: response === 0 }),
  };
  const films = STUDY.scenarios.map(({ film, cast: players }) => ({
    ...film,
    movers: film.movers.map((mover) => ({ ...mover, role: players[mover.role] ?? mover.role })),
  }));
  const key = keyOf(films, cast).outerHTML;
  const wrong = notice("Some of your answers were wrong. Please read the instructions again.").outerHTML;
  const instructions = {
    type: jsPsychInstructions,
    pages: () => STUDY.instructions.map((page, k) => (state.attempts && !k ? wrong : "") + prose(page, cast).outerHTML + key),
    show_clickable_nav: true,
    allow_backward: STUDY.instructions.length > 1,
    on_finish: () => STUDY.checks.length || session.record({ instructed: true }),
  };
  const html = (text) => element("span", { className: "typed" }, ...worded(text, cast));
  const check = {
    type: jsPsychSurveyMultiChoice,
    preamble: "<p>Before you start, please show that the instructions were clear.</p>",
    questions: STUDY.checks.map(({ question, options }) => ({
      prompt: html(question).outerHTML,
      options: options.map((option) => escaped(html(option).textContent)),
      required: true,
    })),
    on_finish: ({ response_index }) => {
      const attempts = state.attempts + 1;
      const instructed = STUDY.checks.every(({ answer }, k) => response_index[k] === answer);
      session.record({ attempts, instructed, status: instructed || attempts < STUDY.attempts ? "unfinished" : "failed_check" });
    },
  };
  const isDue = () => state.consented && !state.instructed && state.status === "unfinished";
  return [
    { timeline: [consent], conditional_function: () => !state.consented },
    { timeline: STUDY.checks.length ? [instructions, check] : [instructions], conditional_function: isDue, loop_function: isDue },
  ];
}

/** A trial for each probe that is still to be answered. */
function probes(session, colours) {
  const { state } = session;
  const type = probePlugin();
  const all = state.order.flatMap(({ index, mirrored }, place) =>
    STUDY.scenarios[index].probes.map((probe, k) => ({ scenario: STUDY.scenarios[index], mirrored, position: place + 1, probe, k })),
  );
  return all.slice(state.answered).map(({ scenario, mirrored, position, probe, k }, number) => {
    const roles = Object.entries(scenario.cast).map(([role, who]) => [role, colours[who]]);
    const cast = { ...colours, ...Object.fromEntries(roles) };
    const shown = { position, mirrored: Number(mirrored), colours: roles.map(([role, { name }]) => `${role}:${name}`).join(" ") };
    const part = scenario.probes.length > 1 ? `, part ${k + 1} of ${scenario.probes.length}` : "";
    const kept = state.answered && !number ? ". Your earlier answers have been kept." : "";
    // After a reload, the scene is shown from its start.
    const from = number && k ? scenario.stops[k - 1] : 0;
    return {
      type,
      probe: { scenario, cast, mirrored, from, to: scenario.stops[k], progress: `Scene ${position} of ${state.order.length}${part}${kept}` },
      on_finish: ({ ratings, replays, rt }) => {
        const row = (measure, m) => ({ scenario: scenario.cell, probe, measure: STUDY.measures[measure].cell, rating: ratings[m] });
        const rows = scenario.measures.map((measure, m) => ({ ...row(measure, m), seconds: rt / 1000, replays, ...shown }));
        const answered = state.answered + 1;
        session.record({ rows: [...state.rows, ...rows], answered, status: answered < all.length ? "unfinished" : "finished" });
      },
    };
  });
}

/** A page outside the timeline, laid out as jsPsych's are. */
function show(...nodes) {
  document.body.classList.add("jspsych-display-element");
  const content = element("div", { className: "jspsych-content" }, ...nodes);
  document.body.replaceChildren(element("div", { className: "jspsych-content-wrapper" }, content));
}

function isTheirs() {
  const text = "The study was begun in this browser before, and not finished. Was that you?";
  return new Promise((resolve) =>
    show(prose(text, {}), button("Yes, go on from there", () => resolve(true)), button("No, start from the beginning", () => resolve(false))),
  );
}

/** The way out, if there is one. A link is followed whether or not JATOS answers. */
function exits({ server, state }, url) {
  const finished = state.status === "finished";
  if (!url) {
    const end = () => (state.consented ? server.endStudy(finished) : server.abortStudy("no consent"));
    return server ? [button("Finish", end)] : [];
  }
  const link = element("a", { className: "jspsych-btn", href: url }, "Finish");
  if (server) {
    link.onclick = (event) => {
      event.preventDefault();
      server.showBeforeUnloadWarning(false);
      setTimeout(() => location.assign(url), 1000 * END_SECONDS);
      server.endStudyAndRedirect(url, finished, state.consented ? state.status : "no consent");
    };
  }
  return [link];
}

async function farewell(session, cast, hadEnded) {
  const { server, state } = session;
  if (!state.consented) return show(prose(STUDY.declined, cast), ...exits(session, STUDY.declined_url));
  const [text, url] = state.status === "finished" ? [STUDY.debrief, STUDY.finish_url] : [STUDY.failed, STUDY.failed_url];
  show(element("p", {}, "Saving your answers. Please wait."));
  const page = [prose(text, cast)];
  if (!(await session.sending)) {
    if (!state.downloaded) session.download();
    const lead = server ? "Your answers could not be sent, so they were" : "Your answers were";
    page.push(prose(`${lead} saved as a file among your downloads. Please give that file to the researcher.`, cast));
    page.push(button("Save the file again", () => session.download()));
    if (server) page.push(button("Try to send them again", () => (session.record({}), farewell(session, cast, hadEnded))));
  }
  page.push(...exits(session, url));
  // In a laboratory, a reload is how the page is made ready for the next person.
  if (hadEnded && !server && session.mayFollow(state)) page.push(button("Start a new session", () => (session.forget(), location.reload())));
  show(...page);
}

async function start(server) {
  const jsPsych = initJsPsych();
  const session = new Session(server);
  const earlier = await session.earlier(isTheirs);
  if (earlier) session.resume(earlier);
  else session.begin(jsPsych.randomization);
  const { state } = session;
  document.body.replaceChildren();
  const hadEnded = state.status !== "unfinished";
  const colours = { ...Object.fromEntries(STUDY.agents.map((who, k) => [who, state.palette[k]])), ...STUDY.things };
  const roles = Object.entries(STUDY.cast).map(([role, who]) => [role, colours[who]]);
  const cast = { ...Object.fromEntries(roles), ...colours };
  window.onbeforeunload = () => (state.rows.length ? true : undefined);
  if (!hadEnded) {
    const rated = { timeline: probes(session, colours), conditional_function: () => state.instructed };
    await jsPsych.run([...introduction(session, cast), rated]);
  }
  await farewell(session, cast, hadEnded);
  window.onbeforeunload = null;
}

function load() {
  if (window.jatos) jatos.onLoad(() => start(jatos));
  else start(null);
}

// JATOS serves a component's page under /publix/. There index.html fetches what jatos.html names.
if (!window.jatos && location.pathname.includes("/publix/")) document.head.append(element("script", { src: "jatos.js", onload: load, onerror: load }));
else load();
