// A draft board. You enter both sides' moves, and the agent suggests each next one.

TABLES.draft = class {
  static section = "draft";

  constructor(agent, layout) {
    Object.assign(this, { agent, layout });
    byId("draft-notice").textContent = layout.notice;
    byId("draft-notice").parentElement.hidden = !layout.notice;
    const options = (values) => values.map((value) => html("option", {}, value));
    byId("champions").replaceChildren(...options(layout.champions));
    byId("role").replaceChildren(html("option", { value: "" }, "any role"), ...options(layout.roles));
    this.kept = agent.recall() ?? { moves: [], first: "blue", locked: "" };
    byId("first").value = this.kept.first;
    byId("locked").value = this.kept.locked;

    byId("submission").onsubmit = (event) => {
      event.preventDefault();
      const role = byId("role").hidden ? "" : byId("role").value;
      this.add(`${byId("champion").value}:${role}`);
    };
    byId("forfeit").onclick = () => this.add("-");
    byId("draft-undo").onclick = () => this.propose(this.kept.moves.slice(0, -1));
    byId("draft-new").onclick = () => this.propose([]);
    for (const id of ["first", "locked", "ahead"]) {
      byId(id).onchange = () => this.propose(this.kept.moves);
    }
    this.propose(this.kept.moves);
  }

  add(move) {
    if (!this.agent.busy) this.propose([...this.kept.moves, move]);
  }

  /** The draft changes only if the server finds these moves legal. */
  propose(moves) {
    const draft = { moves, first: byId("first").value, locked: byId("locked").value };
    say("Thinking…");
    this.agent.attempt(async (ask) => {
      const answer = await ask("draft", { ...draft, simulations: Number(byId("ahead").value) });
      this.agent.keep((this.kept = draft));
      this.show(answer);
    });
  }

  show({ moves, suggestions = [], scores, side, kind }) {
    const hadFocus = byId("suggestions").contains(document.activeElement);
    byId("teams").replaceChildren(...["blue", "red"].map((team) => this.team(team, moves)));
    byId("suggestions").replaceChildren(...suggestions.map((x) => this.suggestion(x)));
    if (hadFocus) byId("suggestions").querySelector("button")?.focus();
    byId("submission").reset();
    byId("submission").hidden = Boolean(scores);
    byId("role").hidden = kind !== "pick";
    byId("forfeit").hidden = kind !== "ban";
    byId("draft-undo").disabled = !moves.length;
    if (!scores) return say(`Move ${moves.length + 1}: ${side} ${kind}s.`);
    const totals = `blue ${scores.blue.toFixed(2)}, red ${scores.red.toFixed(2)}`;
    say(`Match scores: ${totals}. They are no chances of winning.`);
  }

  team(side, moves) {
    const { movers, picks } = this.layout;
    const own = range(movers.length).filter((i) => (movers[i] === 0) === (side === this.kept.first));
    const slot = (step) => {
      const move = moves[step];
      const name = move ? (move.champion ?? "no ban") : "";
      const note = move && picks[step] ? move.role : `${step + 1}`;
      const next = { "aria-current": step === moves.length && "step" };
      return html("li", next, html("span", {}, name), html("span", { class: "quiet" }, note));
    };
    const list = (kind, steps) => [html("h3", {}, `${side} ${kind}`), html("ol", { class: kind }, steps.map(slot))];
    return html(
      "div",
      { class: `team ${side}` },
      list("picks", own.filter((step) => picks[step])),
      list("bans", own.filter((step) => !picks[step])),
    );
  }

  suggestion({ champion, role, q, visits }) {
    const numbers = `${role}, Q ${q.toFixed(2)}${visits ? `, ${visits} visits` : ""}`;
    const click = () => this.add(`${champion}:${role}`);
    const parts = [html("span", {}, champion), html("span", { class: "quiet" }, numbers)];
    return html("li", {}, html("button", { click }, parts));
  }
};
