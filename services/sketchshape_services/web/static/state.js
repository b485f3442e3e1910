// What the page shows. All of it is in the address, so it lives through reload, Back and Forward, and can be sent on.

export const SETS = ["any", "not"].flatMap((how) => ["folder", "tag", "word", "colour"].map((kind) => `${how}_${kind}`));
const LISTS = [...SETS, "dropped", "more_like", "not_like"];
const BLANK = {
  page: "library", // or "duplicates", or "trash"
  words: "",
  marks: [], // on the pad: { tool: "pen" | "eraser", points } or { tool: "outline", id, camera }
  like: "", // an entry's id, in place of the marks
  file: "", // or a stashed file's key
  readAs: "", // what that file is, if the user has said
  sheet: "", // its page, if it has several
  dropped: [], // the places of those views on it that are not searched with
  asDrawn: false,
  more_like: [], // ids
  not_like: [],
  match: "best",
  refined: false,
  distinct: false,
  name: "",
  folder: "",
  word: "",
  colour: "",
  tags: [],
  ...Object.fromEntries(SETS.map((name) => [name, []])),
  units: "",
  least: "",
  most: "",
  order: "name",
  model: "", // the id of the one that is open
};
const CHOICES = { page: ["duplicates", "trash"], units: ["mm", "none"], match: ["best", "category", "instance"], order: ["name", "folder", "largest", "smallest", "triangles"] };
const listeners = [];

export let state = read();
export const onState = (listener) => listeners.push(listener);
export const hasDrawing = () => state.marks.some(({ tool }) => tool !== "eraser");
export const hasSubject = () => Boolean(state.like || state.file || hasDrawing());
export const hasWords = () => /[\p{L}\p{N}]/u.test(state.words);

// A step of its own in the history, unless it only `amends` the last, as one more stroke or letter does.
export function change(changes, { amends = false } = {}) {
  const next = { ...state, ...changes };
  if (address(next) === address(state)) return;
  const opensModel = amends ? history.state?.opensModel : Boolean(next.model && !state.model);
  history[amends ? "replaceState" : "pushState"]({ opensModel }, "", address(next));
  show(next);
}

export const startOver = (changes = {}) => change({ ...BLANK, ...changes });

addEventListener("popstate", () => show(read(), true));

function show(next, isTravel = false) {
  const before = state;
  state = next;
  const differs = (...names) => names.some((name) => JSON.stringify(before[name]) !== JSON.stringify(next[name]));
  for (const listener of listeners) listener(differs, isTravel);
}

function address(wanted) {
  const fields = new URLSearchParams();
  for (const [name, value] of Object.entries(wanted)) {
    if (name === "marks") value.forEach((mark) => fields.append("mark", packed(mark)));
    else if (name === "tags") value.forEach((tag) => fields.append("tag", tag));
    else if (LISTS.includes(name)) value.forEach((each) => fields.append(name, each));
    else if (value !== BLANK[name]) fields.set(name, value);
  }
  return location.pathname + location.search + (fields.size ? `#${fields}` : "");
}

function read() {
  const [fields, found] = [new URLSearchParams(location.hash.slice(1)), { ...BLANK }];
  for (const [name, value] of fields) {
    if (typeof BLANK[name] === "boolean") found[name] = true;
    else if (typeof BLANK[name] === "string" && (CHOICES[name]?.includes(value) ?? true)) found[name] = value;
  }
  for (const name of LISTS) found[name] = fields.getAll(name).filter(Boolean);
  return { ...found, tags: fields.getAll("tag").filter(Boolean), marks: fields.getAll("mark").flatMap(unpacked) };
}

// Two base-36 digits for each coordinate.
function packed({ tool, points, id, camera }) {
  if (tool === "outline") return `o${camera.join("_")}_${id}`;
  return tool[0] + points.flat().map((x) => x.toString(36).padStart(2, "0")).join("");
}

// Nothing, of a mark in a link that was cut short.
function unpacked(text) {
  const outline = /^o(-?\d+)_(-?\d+)_(-?\d+)_(.+)$/s.exec(text);
  if (outline) return [{ tool: "outline", id: outline[4], camera: outline.slice(1, 4).map(Number) }];
  const points = /^[pe][0-9a-z]{4,}$/.test(text) && text.slice(1).match(/..../g).map((xy) => xy.match(/../g).map((x) => parseInt(x, 36)));
  return points ? [{ tool: text[0] === "p" ? "pen" : "eraser", points }] : [];
}
