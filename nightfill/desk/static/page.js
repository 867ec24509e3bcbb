// What the other scripts share.

export const all = (selector, within = document) => [...within.querySelectorAll(selector)];
export const parse = async (response) => new DOMParser().parseFromString(await response.text(), "text/html");
// A part of a page that is only an aid. Without an answer there is none, and the page works on.
export const load = (address) => fetch(address).then(parse).catch(() => null);

// The tab's own memory, which outlasts a reload, another page and a new sign-in.
export const recall = (name) => JSON.parse(sessionStorage.getItem(name));
export function remember(name, value) {
  if (value) sessionStorage.setItem(name, JSON.stringify(value));
  else sessionStorage.removeItem(name);
}

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}
