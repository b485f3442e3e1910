// Files that were dropped or chosen, each as { path, file }, and what they are for.

const MESH = /\.(obj|off|ply|stl|gltf|glb|3mf|ste?p|ige?s|fbx|dae|zip)$/i;
const SKETCH = /\.(png|jpe?g|webp|hei[cf]|pdf|svg|json|ndjson)$/i;
const COMPANION = /\.(bin|mtl|png|jpe?g|webp)$/i; // of a mesh, and no mistake

export const isMesh = ({ path }) => MESH.test(path);
export const isSketch = ({ path }) => SKETCH.test(path);
export const chosen = (files) => [...files].map((file) => ({ path: file.name, file }));

// What to send as meshes. A stray file is sent too, so that the user hears why it is refused.
export function meshesAmong(items) {
  const hasMesh = items.some(isMesh);
  return items.filter((item) => isMesh(item) || !(hasMesh && (COMPANION.test(item.path) || item.path.includes("/"))));
}

export async function dropped(transfer) {
  const entries = [...transfer.items].map((item) => item.webkitGetAsEntry()).filter(Boolean);
  return entries.some((entry) => entry.isDirectory) ? (await Promise.all(entries.map(walk))).flat() : chosen(transfer.files);
}

async function walk(entry) {
  if (entry.name.startsWith(".") || entry.name === "__MACOSX") return [];
  if (entry.isFile) return [{ path: entry.fullPath.slice(1), file: await new Promise((...done) => entry.file(...done)) }];
  const [reader, found] = [entry.createReader(), []];
  for (let batch; (batch = await new Promise((...done) => reader.readEntries(...done))).length; ) {
    found.push(...(await Promise.all(batch.map(walk))).flat());
  }
  return found;
}

// The form fields of a mesh, with a glTF's buffers from among the other items.
export async function meshFields(mesh, items) {
  const fields = [["mesh", mesh.file, mesh.path]];
  if (!/\.gl(tf|b)$/i.test(mesh.path)) return fields;
  const [folder, document] = [mesh.path.replace(/[^/]*$/, ""), await mesh.file.slice(0, 16 << 20).text()];
  for (const [, quoted] of document.matchAll(/"uri"\s*:\s*("(?!data:)[^"]*")/g)) {
    try {
      const name = decodeURIComponent(JSON.parse(quoted)).replaceAll("\\", "/").replace(/^\.\//, "");
      const buffer = items.find(({ path }) => path === folder + name || path === name.split("/").at(-1));
      if (buffer && !isSketch(buffer)) fields.push(["side_files", buffer.file, name]);
    } catch {} // the server says what is wrong with it
  }
  return fields;
}

export function checkSize(fields, limit) {
  if (fields.reduce((sum, [, value]) => sum + (value.size ?? 0), 0) > limit) {
    throw new Error(`it is larger than this server's limit of ${limit.toLocaleString("en")} bytes`);
  }
}
