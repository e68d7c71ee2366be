// What the browser remembers, in format version 1. Servers under one host name each have their own.

export const ROOT = new URL("../../..", import.meta.url); // the server's address
const PREFIX = `docowl-v1:${ROOT.pathname}:`;

// A browser may refuse storage. The page then works until it is closed.
export function recall(name, otherwise) {
  try {
    return JSON.parse(localStorage.getItem(PREFIX + name)) ?? otherwise;
  } catch {
    return otherwise;
  }
}

export function remember(name, value) {
  try {
    localStorage.setItem(PREFIX + name, JSON.stringify(value));
  } catch (error) {
    console.warn(error);
  }
}

// An object that is remembered whenever one of its own attributes is set.
export function remembered(name, defaults) {
  return new Proxy(
    { ...defaults, ...recall(name, {}) },
    {
      set(object, attribute, value) {
        if (object[attribute] !== value) {
          object[attribute] = value;
          remember(name, object);
        }
        return true;
      },
    },
  );
}
