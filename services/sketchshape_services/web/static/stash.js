// Files that were searched with, kept in this browser for a day, as an address cannot hold them.

const KEPT_MS = 24 * 3600 * 1000;
const inMemory = new Map(); // which also serves where a private window has no database

async function use(work) {
  const opening = indexedDB.open("sketchshape");
  opening.onupgradeneeded = () => opening.result.createObjectStore("files");
  const settled = (request) => new Promise((resolve, reject) => Object.assign(request, { onsuccess: () => resolve(request.result), onerror: reject }));
  const database = await settled(opening);
  return settled(work(database.transaction("files", "readwrite").objectStore("files"))).finally(() => database.close());
}

export async function stash(value) {
  const key = String(Date.now());
  inMemory.set(key, value);
  await use((files) => files.delete(IDBKeyRange.upperBound(String(Date.now() - KEPT_MS))) && files.put(value, key)).catch(() => {});
  return key;
}

export const stashed = async (key) => inMemory.get(key) ?? (await use((files) => files.get(key)).catch(() => undefined));
export const emptyStash = () => use((files) => files.clear()).catch(() => {});
