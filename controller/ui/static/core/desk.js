// The browser's copy of its desk on the server, which a long poll keeps current.

import { redraw } from "./dom.js";
import { remembered } from "./memory.js";
import { call, Failure } from "./server.js";

const POLL_TIMEOUT_MS = 15_000;
const RETRY_MS = 1000;
const BREATH_MS = 50; // between polls, so that quick changes come together
const watchers = [];
let items = new Map();
let revision = 0;

export const desk = {
  trouble: "", // with the connection
  numConnections: 0,
  models: [],
  setup: { examples: [], lists: {} },
};
export const choices = remembered("choices", { detail: "auto" });
export const view = remembered("view", { file: null, page: 1, tab: "ask", scope: "file" });

export const isOnline = () => desk.numConnections > 0 && !desk.trouble;
export const item = (id) => items.get(id);
export const all = (kind) => [...items.values()].filter((each) => each.kind === kind);
export const currentFile = () => item(view.file) ?? all("file")[0];
export const liveFiles = () => all("file").filter((file) => !file.is_expired);

// `watcher` gets each item that has changed since the page opened, and what it was before.
export function watch(watcher) {
  watchers.push(watcher);
}

// Resolves when the copy shows what the call has done.
export async function act(method, path, body, options) {
  const result = await call(method, path, body, options);
  await refresh(`after=${revision}&wait=false`);
  return result ?? true;
}

export async function untilOnline() {
  do await pause(RETRY_MS);
  while (!isOnline());
}

export async function keepCurrent() {
  for (;;) {
    try {
      if (!isOnline()) desk.setup = await call("GET", "setup");
      const isRestarting = await refresh(`after=${revision}&wait=${isOnline()}`);
      if (!isOnline() && !isRestarting) desk.numConnections += 1;
      desk.trouble = isRestarting ? troubleOf({ code: "shutting_down" }) : "";
    } catch (error) {
      if (!(error instanceof Failure)) console.error(error);
      desk.trouble = troubleOf(error);
    }
    redraw();
    await pause(desk.trouble ? RETRY_MS : BREATH_MS);
  }
}

function troubleOf({ code, message }) {
  const comfort = "Your work is kept, and the page will go on by itself.";
  if (code === "shutting_down") return `The server is restarting. ${comfort}`;
  return code ? message : `The server cannot be reached. ${comfort}`;
}

async function refresh(query) {
  const asked = revision;
  const reply = await call("GET", `desk?${query}`, null, { timeoutMs: POLL_TIMEOUT_MS });
  desk.models = reply.models;
  const isOvertaken = revision !== asked && reply.revision <= revision;
  if (!isOvertaken) take(reply);
  return reply.is_restarting;
}

function take(reply) {
  const [before, isFirst] = [items, revision === 0];
  const changed = new Map(reply.changed.map((each) => [each.id, each]));
  items = new Map(reply.ids.map((id) => [id, changed.get(id) ?? before.get(id)]));
  revision = reply.revision;
  for (const each of isFirst ? [] : reply.changed) {
    for (const watcher of watchers) watcher(each, before.get(each.id));
  }
  redraw();
}

function pause(ms) {
  return new Promise((resolve) => setTimeout(resolve, ms));
}
