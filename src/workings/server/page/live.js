// A run as it happens.

import { fill, h, row } from "./dom.js";
import { listing } from "./listing.js";
import { votes } from "./sheet.js";

export function liveSheet(question) {
  const doing = h("p.doing", { role: "status" }, "Waiting for a turn");
  const bar = h("progress", { hidden: true });
  const draft = h("div.program");
  const candidates = [];
  const element = h("article.sheet", { ariaLabel: "Run in progress" });
  const fixed = [row("Question", h("h2", {}, question)), row("Working", doing, bar, draft)];
  let reply = "";

  function say(text) {
    if (doing.textContent !== text) doing.textContent = text;
  }

  function write(text) {
    reply = text;
    const shown = reply.replace(/^```.*\n?/gm, "").trim();
    const isCode = /```|^\w+ = |^(import|from|def) /m.test(reply);
    const language = /```sql/i.test(reply) ? "sql" : "python";
    fill(draft, shown && (isCode ? listing({ program: shown, language }) : h("p.prose", {}, shown)));
  }

  function update(event) {
    bar.hidden = !(event.type === "progress" && event.total);
    switch (event.type) {
      case "started":
        return say("Starting");
      case "progress":
        bar.value = event.total ? event.done / event.total : 0;
        return say(event.task);
      case "prompted":
        reply = "";
        return say(candidates.length ? "Cross-checking" : "Reading the question");
      case "token":
        say(candidates.length ? "Writing another attempt" : "Writing");
        return write(reply + event.text);
      case "retrying":
        write("");
        return say(`${event.cause} Trying again.`);
      case "replied":
        return say("Running");
      case "executed":
        return fill(draft, listing({ ...event, ...event.outcome }));
      case "proposed":
        candidates.push(event.candidate);
        return fill(element, fixed, row("Votes", votes(candidates)));
    }
  }
  return { element: fill(element, fixed), update };
}
