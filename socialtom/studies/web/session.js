// One participant's session: what they were dealt and have answered, and where that is kept.

const SEND_SECONDS = 10; // jatos.js itself goes on trying for minutes

/** A value in the browser's "localStorage" or "sessionStorage". A browser may refuse both. */
class Stored {
  constructor(area, ...key) {
    Object.assign(this, { area, key: JSON.stringify(["socialtom", STUDY.key, ...key]) });
  }

  read() {
    try {
      return JSON.parse(window[this.area].getItem(this.key));
    } catch {
      return null;
    }
  }

  write(value) {
    try {
      window[this.area].setItem(this.key, JSON.stringify(value));
    } catch (error) {
      console.warn("A reload will start the study again.", error);
    }
  }
}

class Session {
  /** `server` is jatos.js, if the page is on JATOS. */
  constructor(server) {
    const address = server?.urlQueryParameters ?? Object.fromEntries(new URLSearchParams(location.search));
    const given = STUDY.id.map((name) => String(address[name] ?? "").trim()).find(Boolean);
    // Anyone can type an address, so an id keeps nothing that a spreadsheet or a file name would act on.
    this.given = given?.slice(0, 100).replace(/^[^\p{L}\p{N}]|[^\p{L}\p{M}\p{N}._@-]/gu, "_");
    this.server = server;
    // On JATOS each run has an address of its own, and a reload keeps it.
    const site = server ? `JATOS ${server.studyId}` : location.pathname.replace(/[^/]*$/, "");
    this.inTab = new Stored("sessionStorage", location.pathname, server ? "" : this.given);
    this.inBrowser = new Stored("localStorage", site, this.given);
  }

  /** The state to go on from, if any. `isTheirs` asks the participant, where no id can tell. */
  async earlier(isTheirs) {
    const [own, last] = [this.inTab.read(), this.inBrowser.read()];
    if (own) {
      const wentOnElsewhere = last?.id === own.id && last.answered >= own.answered && last.attempts >= own.attempts;
      return wentOnElsewhere ? last : own;
    }
    if (!last) return null;
    if (last.status === "unfinished") return this.given || (await isTheirs()) ? last : null;
    return this.mayFollow(last) ? null : last;
  }

  /** Whether a new session may follow one that has ended: someone else's, or a wanted repeat. */
  mayFollow({ status }) {
    return !this.given || (STUDY.repeats && status === "finished");
  }

  begin({ randomID, shuffle }) {
    const id = `s${randomID(12)}`;
    const order = (STUDY.shuffle ? shuffle(STUDY.blocks) : STUDY.blocks).flatMap((block) => {
      const mirrored = STUDY.mirror && Math.random() < 0.5;
      return block.map((index) => ({ index, mirrored }));
    });
    this.state = {
      id,
      rater: this.given ?? (this.server ? `worker-${this.server.workerId}` : id),
      started: new Date().toISOString(),
      order,
      palette: STUDY.recolour ? shuffle(STUDY.palette) : STUDY.palette,
      consented: false,
      attempts: 0,
      instructed: false, // has read the instructions, and passed any check
      answered: 0, // probes
      rows: [],
      reloads: 0,
      status: "unfinished",
      downloaded: false,
    };
  }

  resume(state) {
    this.state = state;
    this.record({ reloads: state.reloads + (state.status === "unfinished" ? 1 : 0) });
  }

  /** Change the state, keep it in the browser, and send it. Nothing is kept without consent. */
  record(changes) {
    if (!Object.assign(this.state, changes).consented) return;
    this.store();
    this.sending = this.send();
  }

  store() {
    this.inTab.write(this.state);
    this.inBrowser.write(this.state);
  }

  forget() {
    this.inTab.write(null);
    this.inBrowser.write(null);
  }

  csv() {
    const { rater, id, started, status, attempts, reloads, rows } = this.state;
    const blank = Object.fromEntries(STUDY.columns.map((column) => [column, ""]));
    const own = { rater, session: id, started, status, check_attempts: attempts, reloads };
    return new jsPsychModule.DataCollection((rows.length ? rows : [{}]).map((row) => ({ ...blank, ...own, ...row }))).csv();
  }

  /** Send all the rows so far, in place of those sent before. The result says whether they arrived in time. */
  async send() {
    if (!this.server) return false;
    const late = new Promise((resolve) => setTimeout(resolve, 1000 * SEND_SECONDS, false));
    try {
      return await Promise.race([this.server.submitResultData(this.csv()).then(() => true), late]);
    } catch {
      return false;
    }
  }

  download() {
    const href = URL.createObjectURL(new Blob([this.csv()], { type: "text/csv" }));
    element("a", { href, download: `ratings-${this.state.rater}-${this.state.id}.csv` }).click();
    this.state.downloaded = true;
    this.store();
  }
}
