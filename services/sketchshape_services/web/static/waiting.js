// How far the models that are only listed have been embedded, and how long that will go on.

import { $ } from "./dom.js";
import { library, onLibrary } from "./session.js";
import { counted } from "./wording.js";

const DOING = { look: "by drawing", kind: "by words and doodles", colour: "by colour" }; // in the order of the passes
let pass = null; // { channel, most, since }, from when its count was last at its highest

function timeLeft(seconds) {
  if (seconds < 60) return "Less than a minute is left of this step.";
  const minutes = Math.round(seconds / 60);
  return `About ${minutes < 120 ? counted(minutes, "minute") : counted(Math.round(minutes / 60), "hour")} left of this step.`;
}

onLibrary(() => {
  const channel = [...Object.keys(DOING), ...Object.keys(library.waiting)].find((name) => library.waiting[name]);
  const left = library.waiting[channel];
  $("#waiting").hidden = !channel;
  if (!channel) return (pass = null);
  if (pass?.channel !== channel || left > pass.most) pass = { channel, most: left, since: performance.now() };
  const [done, seconds] = [pass.most - left, (performance.now() - pass.since) / 1000];
  const pace = done ? timeLeft((seconds * left) / done) : "";
  $("#waiting span").textContent = `${counted(left, "model")} cannot yet be found ${DOING[channel] ?? `by ${channel}`}. ${pace}`;
  Object.assign($("#waiting progress"), { max: pass.most, value: done });
});
