// A board game. The tab holds the moves, and the server says what they lead to.

/** The classes that guests' scripts add, by the `kind` of layout that each plays in place of `Game`. */
const TABLES = {};

const newSeed = () => Math.floor(Math.random() * 2 ** 31);

class Game {
  static section = "game";

  constructor(agent, layout) {
    Object.assign(this, { agent, layout });
    this.board = Board.of(byId("board"), layout, (action) => this.play(action));
    const sides = layout.players.map((name, value) => html("option", { value }, name));
    byId("you").replaceChildren(...sides);
    const budgets = [0, 16, 128, null, 2048, 8192].filter((n) => n <= layout.most_simulations);
    const wording = (n) => (n === null ? "Usual" : n ? `${n} simulations` : "No search");
    byId("strength").replaceChildren(
      ...budgets.map((n) => html("option", { value: n ?? "", selected: n === null }, wording(n))),
    );
    byId("more").replaceChildren();
    byId("ownership").parentElement.hidden = true;
    this.kept = agent.recall() ?? { you: 0, moves: [], values: [], seed: newSeed() };
    byId("you").value = this.kept.you;

    byId("you").onchange = () => this.restart();
    byId("new").onclick = () => this.restart();
    byId("undo").onclick = () => this.undo();
    byId("hint").onclick = () => agent.attempt((ask) => this.hint(ask));
    byId("overlay").onchange = byId("ownership").onchange = () => this.show();
    this.goOn();
  }

  get yourTurn() {
    return !this.position.result && this.position.player === this.kept.you;
  }

  restart() {
    this.kept = { you: Number(byId("you").value), moves: [], values: [], seed: newSeed() };
    this.goOn();
  }

  play(action) {
    if (this.agent.busy || !this.yourTurn) return;
    this.kept.yours = [...(this.kept.yours ?? []), this.kept.moves.length];
    this.kept.moves.push(action);
    this.goOn();
  }

  /** Goes back to before your last move. */
  undo() {
    const length = this.kept.yours.pop();
    this.kept.moves.splice(length);
    this.kept.values.splice(length);
    this.goOn();
  }

  /** Shows the position, and lets the agent move for as long as it is its turn. */
  goOn() {
    const { moves, seed } = this.kept;
    this.thought = null;
    this.agent.attempt(async (ask) => {
      for (;;) {
        this.position = await ask("position", { moves, seed });
        this.agent.keep(this.kept);
        this.show();
        if (this.position.result || this.yourTurn) return;
        await this.think(ask, "Its last search");
        moves.push(this.thought.action);
      }
    });
  }

  async hint(ask) {
    say("Thinking…");
    await this.think(ask, "Hint");
    this.show();
    say(`Your move. The agent would play ${this.thought.line[0]}.`);
  }

  async think(ask, title) {
    const { moves, seed, values } = this.kept;
    const simulations = byId("strength").value === "" ? null : Number(byId("strength").value);
    this.thought = { ...(await ask("think", { moves, seed, simulations })), title };
    values[moves.length] = this.thought.value;
  }

  show() {
    const { position, thought, layout, kept } = this;
    const hadFocus = byId("board").contains(document.activeElement);
    this.board.show(this.yourTurn ? position : { ...position, legal: [] }, {
      thought: byId("overlay").checked && thought,
      ownership: byId("ownership").checked ? thought?.ownership : null,
      last: kept.moves.at(-1),
    });
    if (hadFocus && !byId("board").contains(document.activeElement)) byId("board").focus();
    showThought(byId("thought"), layout, thought?.title, thought, kept.values);
    if (thought?.ownership) byId("ownership").parentElement.hidden = false;
    byId("undo").disabled = !kept.yours?.length;
    byId("hint").disabled = !this.yourTurn;
    const played = thought?.title === "Its last search" ? `The agent played ${thought.line[0]}. ` : "";
    say(played + (position.result ?? (this.yourTurn ? "Your move." : "Thinking…")));
  }
}
