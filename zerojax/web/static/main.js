// Chooses the agent, and talks to the server.

function say(text, kind = "") {
  byId("status").textContent = text;
  byId("status").className = kind;
}

class Agent {
  static latest = new AbortController();

  constructor(number, name) {
    Object.assign(this, { number, name, busy: false });
  }

  async ask(question, fields, signal) {
    const response = await fetch(`api/agents/${this.number}/${question}`, {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify(fields),
      signal,
    });
    const answer = await response.json();
    if (!response.ok) throw new Error(answer.error);
    return answer;
  }

  /** Runs a task, and abandons the one before it, whose answers would be for another position. */
  async attempt(task) {
    Agent.latest.abort();
    const { signal } = (Agent.latest = new AbortController());
    document.body.ariaBusy = this.busy = true;
    try {
      await task((question, fields) => this.ask(question, fields, signal));
    } catch (error) {
      const lost = "The server does not answer. Start it again, and reload: your game is kept.";
      if (!signal.aborted) say(error instanceof TypeError ? lost : error.message, "error");
    }
    if (!signal.aborted) document.body.ariaBusy = this.busy = false;
  }

  // Session storage is a tab's own, and outlives a reload.
  keep(game) {
    sessionStorage.setItem(`game of ${this.name}`, JSON.stringify(game));
  }

  recall() {
    return JSON.parse(sessionStorage.getItem(`game of ${this.name}`));
  }
}

function choose() {
  const agent = new Agent(byId("agent").selectedIndex, byId("agent").value);
  sessionStorage.setItem("agent", agent.name);
  for (const section of document.querySelectorAll("main > section")) section.hidden = true;
  say("Warming up: the agent is being compiled. This happens once.", "waiting");
  agent.attempt(async (ask) => {
    const layout = await ask("open", {});
    const Table = TABLES[layout.kind] ?? Game;
    new Table(agent, layout);
    byId(Table.section).hidden = false;
  });
}

fetch("api/agents")
  .then((response) => response.json())
  .then(({ agents }) => {
    const chosen = sessionStorage.getItem("agent");
    const option = (value) => html("option", { value, selected: value === chosen }, value);
    byId("agent").replaceChildren(...agents.map(option));
    byId("agent").addEventListener("change", choose);
    choose();
  });
