// Changing one model or many: names, tags, metadata, which way is up, and removal with its undo.

import * as api from "./api.js";
import { element } from "./dom.js";
import { attempt, tell } from "./notices.js";
import { ask, field } from "./questions.js";
import { checkLibrary, may } from "./session.js";
import { viewOf } from "./views.js";
import { called, counted } from "./wording.js";

const AT_ONCE = 20;
const AXES = ["x", "y", "z", "-x", "-y", "-z"];
// For each up axis, where the file's X, Y and Z point in the stored shape.
const STORED = { y: ["x", "y", "z"], "-y": ["-x", "-y", "z"], z: ["x", "-z", "y"], "-z": ["x", "z", "-y"], x: ["y", "-x", "z"], "-x": ["-y", "x", "z"] };
// A camera that shows each of the stored shape's axes pointing up.
const CAMERAS = { y: [30, 20, 0], "-y": [30, -20, 180], x: [20, 30, -90], "-x": [-20, 30, 90], z: [70, 30, 90], "-z": [110, 30, -90] };

export const tagsIn = (text) => [...new Set(text.split(",").map((tag) => tag.trim().normalize()).filter(Boolean))];

// Of several models, those that someone has removed meanwhile are passed over.
async function inParts(ids, size, send, report = () => {}) {
  async function sendThose(some) {
    try {
      await send(some);
    } catch (error) {
      if (error.status !== 404 || ids.length === 1) throw error;
      if (some.length > 1) for (const half of [some.slice(0, some.length >> 1), some.slice(some.length >> 1)]) await sendThose(half);
    }
  }
  try {
    for (let start = 0; start < ids.length; start += size) {
      if (ids.length > size) report(`${start} of ${ids.length}…`);
      await sendThose(ids.slice(start, start + size));
    }
  } finally {
    await checkLibrary("own");
  }
}

const update = (items, change, report, size = AT_ONCE) => inParts(items.map(({ id }) => id), size, (ids) => api.update({ ids, ...change }), report);

export function rename(entry) {
  const [name, folders] = [field("Name", { value: entry.title, required: true }), entry.name.slice(0, -entry.title.length)];
  const isThere = `/${entry.folder}/`.endsWith(`/${folders}`); // its file may have moved since it was named
  const work = () => update([entry], { name: (isThere ? folders : "") + name.input.value.trim() });
  ask({ title: "Rename", fields: [name], verb: "Rename", work });
  name.input.select();
}

export function tag(items) {
  const added = field("Tags to add, with commas");
  const present = [...new Set(items.flatMap(({ tags }) => tags ?? []))].sort();
  const boxes = present.map((value) => element("input", { type: "checkbox", value }));
  const removable = boxes.map((box) => element("label", {}, box, `Take off ${box.value}`));
  const change = () => ({ add_tags: tagsIn(added.input.value), remove_tags: present.filter((_, place) => boxes[place].checked) });
  ask({ title: `Tag ${called(items)}`, fields: [added, ...removable], verb: "Save", work: (report) => update(items, change(), report) });
}

export function editMetadata(entry) {
  const rows = element("div");
  function addRow([key, value] = ["", ""]) {
    const [name, text] = [element("input", { value: key, ariaLabel: "Field", placeholder: "Field" }), element("textarea", { value, rows: 1, ariaLabel: "Value", placeholder: "Value" })];
    name.addEventListener("input", () => rows.lastChild.contains(name) && addRow());
    rows.append(element("div", { className: "pair" }, name, text));
  }
  [...Object.entries(entry.metadata), undefined].forEach((pair) => addRow(pair));
  const pairs = () => [...rows.children].map((row) => [row.firstChild.value.trim(), row.lastChild.value]).filter(([key]) => key);
  // Only what was changed here is sent, so that what others have saved meanwhile stays.
  const change = () => ({
    set_metadata: Object.fromEntries(pairs().filter(([key, value]) => entry.metadata[key]?.replace?.(/\r\n?/g, "\n") !== value)),
    unset_metadata: Object.keys(entry.metadata).filter((key) => !pairs().some(([kept]) => kept === key)),
  });
  const help = element("p", { className: "quiet" }, "To take a field off, empty its name.");
  ask({ title: `Metadata of ${called([entry])}`, fields: [rows, help], verb: "Save", work: () => update([entry], change()) });
}

// Files from one program lie alike, so one choice serves for many.
export function standUp(items) {
  attempt("It cannot be turned", async () => {
    const first = await api.entry(items[0].id);
    if (!first.up) return tell("A photo has no way up.");
    const choices = AXES.map((axis) => {
      const radio = element("input", { type: "radio", name: "up", value: axis, checked: axis === first.up });
      const [picture, own] = [element("img", { alt: "", width: 224, height: 224 }), STORED[first.up]["xyz".indexOf(axis.at(-1))]];
      const stored = axis.startsWith("-") ? `-${own}`.replace("--", "") : own;
      if (may("search")) viewOf(first.id, CAMERAS[stored]).then((url) => (picture.src = url), () => {});
      return element("label", {}, picture, element("span", {}, radio, `${axis.replace("-", "−").toUpperCase()} up`));
    });
    const ways = element("div", { className: "ways", role: "radiogroup", ariaLabel: "Which way is up" }, ...choices);
    const note = items.length > 1 ? [element("p", { className: "quiet" }, `This is ${first.title}. The others get the same axis.`)] : [];
    const work = (report) => update(items, { up: ways.querySelector(":checked").value }, report, 1);
    ask({ title: `Which way up is ${called(items)}?`.replace(/is (\d+ models)/, "are these $1"), fields: [ways, ...note], verb: "Turn upright", work });
  });
}

export function remove(items) {
  const [gone, restored] = [[], new Set()];
  const undo = () => attempt("It was not brought back", async () => {
    const back = [];
    await inParts(gone.filter((id) => !restored.has(id)), AT_ONCE, async (ids) => {
      back.push(...(await api.restore(ids)).entries);
      ids.forEach((id) => restored.add(id));
    }, tell);
    tell(`${called(back)} ${back.length === 1 ? "is" : "are"} back.`);
  });
  return attempt("It was not removed", async () => {
    const left = items.map(({ id }) => id).filter((id) => !gone.includes(id));
    await inParts(left, 10 * AT_ONCE, async (ids) => gone.push(...(await api.remove(ids)).ids), tell).catch((error) => {
      if (error.status !== 404) throw error;
    });
    if (!gone.length) return tell(`${called(items)} had been removed already.`);
    const others = items.length > gone.length ? ` ${counted(items.length - gone.length, "other")} had been removed already.` : "";
    tell(`Removed ${called(items.filter(({ id }) => gone.includes(id)))} to the trash.${others} No file on a disk was deleted.`, { label: "Undo", run: undo, takesFocus: true });
  });
}
