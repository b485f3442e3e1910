// Adding meshes one after another, with progress and the reason for each refusal.

import * as api from "./api.js";
import { checkSize, meshesAmong, meshFields } from "./files.js";

export class Uploads {
  #queue = Promise.resolve();
  #counts = { total: 0, added: 0, refused: 0 };

  constructor(panel, onDone) {
    Object.assign(this, { panel, onDone });
    panel.querySelector("button").addEventListener("click", () => {
      this.#counts = { total: 0, added: 0, refused: 0 };
      panel.querySelector("ul").replaceChildren();
      panel.hidden = true;
    });
  }

  add(items, tags, limit) {
    for (const mesh of meshesAmong(items)) {
      this.#counts.total += 1;
      this.#queue = this.#queue.then(() => this.#send(mesh, items, tags, limit));
    }
    this.#queue = this.#queue.then(this.onDone);
    this.#report();
  }

  async #send(mesh, items, tags, limit) {
    const line = Object.assign(document.createElement("li"), { textContent: `${mesh.path}: adding…` });
    const list = this.panel.querySelector("ul");
    list.prepend(line);
    try {
      const fields = [...(await meshFields(mesh, items)), ...tags.map((tag) => ["tag", tag])];
      checkSize(fields, limit);
      await api.upload(fields);
      line.textContent = `${mesh.path}: added${tags.length ? `, tagged ${tags.join(", ")}` : ""}`;
      list.append(line); // refusals stay on top
      this.#counts.added += 1;
    } catch (error) {
      const cause = error.message.replace(`${mesh.file.name}: `, "");
      Object.assign(line, { className: "error", textContent: `${mesh.path} was refused: ${cause}` });
      this.#counts.refused += 1;
    }
    this.#report();
  }

  #report() {
    const { total, added, refused } = this.#counts;
    const isDone = added + refused === total;
    this.panel.hidden = !total;
    this.panel.querySelector("strong").textContent = `${added} of ${total} added${refused ? `, ${refused} refused` : ""}`;
    this.panel.querySelector("button").disabled = !isDone;
    Object.assign(this.panel.querySelector("progress"), { max: total || 1, value: added + refused, hidden: isDone });
  }
}
