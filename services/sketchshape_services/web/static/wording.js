// Counts, sizes and failures, in the words of someone who has never seen the command line.

export const number = (value) => value.toLocaleString("en");
export const moment = (seconds) => new Date(1000 * seconds).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
export const counted = (count, thing) => `${number(count)} ${thing}${count === 1 ? "" : "s"}`;
export const fileName = (path) => path.split("/").at(-1) || path;
export const folderOf = (path) => path.split("/").slice(0, -1).join("/");

export const called = (items) => (items.length === 1 ? items[0].title : counted(items.length, "model"));

export function sides(size, units) {
  const short = (side) => number(side < 100 ? Number(side.toPrecision(3)) : Math.round(side));
  return size ? size.map((side) => (side && side < 0.01 ? side.toPrecision(2) : short(side))).join(" × ") + (units ? ` ${units}` : ", no units") : "";
}

const BY_STATUS = {
  401: "The server does not know this key.",
  404: "That model is no longer in the library.",
  413: "It is larger than this server takes.",
  429: "The server is busy. Try again in a moment.",
  500: "The server failed. Whoever runs it can see why in its log.",
  503: "The server is starting, or a part of it is down. Try again in a moment.",
};
const FOR_PROGRAMMERS = /(^|\s)--[a-z]|SKETCHSHAPE_|\breindex\b|\bsketchshape \w/;

// A server's message is "file: cause; way out", and its way out may be a flag.
export function explain(error) {
  if (error.status in BY_STATUS) return BY_STATUS[error.status];
  if (error.status === 403 && error.message.includes("scope")) return "Your key does not allow that.";
  return plain(error.message);
}

export function plain(message) {
  const [cause, ...waysOut] = message.split("; ");
  const said = [cause, ...waysOut.filter((part) => !FOR_PROGRAMMERS.test(part))].join("; ");
  return said.replace(/^the (sketch|photo): it /, "The $1 ").replace(/^(the|this|a|an|no|it) /, (word) => word[0].toUpperCase() + word.slice(1));
}
