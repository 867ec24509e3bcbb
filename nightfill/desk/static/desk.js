// Conveniences only: every page and form also works without this file.
"use strict";

const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const parse = async (response) => new DOMParser().parseFromString(await response.text(), "text/html");
const problem = document.getElementById("problem");
const notice = document.getElementById("notice");

// Forms are posted from here, so that a refusal leaves what the buyer typed in place.
document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (form.method !== "post") return;
  event.preventDefault();
  const upload = form.querySelector("[data-largest]");
  if (upload && upload.files[0].size > upload.dataset.largest) {
    problem.textContent = `That is too large. The limit is ${upload.dataset.largest / 2 ** 20} MB.`;
    return;
  }
  const body = new FormData(form, event.submitter);
  const action = event.submitter?.getAttribute("formaction") ?? form.action;
  const buttons = all("button", form);
  for (const button of buttons) button.disabled = true;
  try {
    const response = await fetch(action, { method: "POST", body, redirect: "manual" });
    if (response.type === "opaqueredirect") return location.reload();
    const reason = (await parse(response)).querySelector("[role=alert]");
    problem.textContent = reason?.textContent ?? "The desk failed. Reload to see how things stand.";
  } catch {
    problem.textContent = "The desk did not answer. Reload to see how things stand.";
  }
  notice.textContent = "";
  for (const button of buttons) button.disabled = false;
});
setTimeout(() => (notice.textContent = ""), 5000);
document.addEventListener("click", () => getSelection().isCollapsed && (problem.textContent = ""));

// Ticking orders.
const ticks = all("input[name=order_id][type=checkbox]");
function showTicked() {
  const ticked = ticks.filter((tick) => tick.checked);
  const value = ticked.reduce((sum, tick) => sum + Number(tick.dataset.value), 0);
  const amount = value.toLocaleString("en", { minimumFractionDigits: 2, maximumFractionDigits: 2 });
  for (const bar of all("[data-shown-by-ticks]")) {
    bar.hidden = !ticked.length;
    bar.querySelector("output").value = `${ticked.length} ticked, worth ${amount}`;
  }
}

// Editing an order's table. An order cannot be approved with changes that are not saved.
function showEdited() {
  const fields = all("td input[name=quantity]");
  for (const field of fields) field.classList.toggle("changed", field.value !== field.defaultValue);
  const isEdited = fields.some((field) => field.classList.contains("changed"));
  for (const bar of all("[data-shown-by-edits]")) bar.hidden = !isEdited;
  for (const button of all("[data-needs-saved]")) button.disabled = isEdited;
}

// Pricing a quantity while it is typed. Only the answer to the last keystroke is shown.
let lastQuote = 0;
async function showQuote(form) {
  const number = ++lastQuote;
  if (!form.elements.quantity.checkValidity()) return;
  const address = new URL(form.dataset.quote, location);
  for (const name of ["supplier", "quantity", "proposed"]) {
    if (form.elements[name]) address.searchParams.set(name, form.elements[name].value);
  }
  const answer = await parse(await fetch(address));
  if (number !== lastQuote || !answer.querySelector(".quote")) return;
  form.querySelector(".quote").replaceChildren(...answer.querySelector(".quote").childNodes);
  document.getElementById("stock").replaceWith(answer.getElementById("stock"));
}

document.addEventListener("input", ({ target }) => {
  if ("tickAll" in target.dataset) for (const tick of ticks) tick.checked = target.checked;
  if (target.form?.dataset.quote && ["quantity", "supplier"].includes(target.name)) showQuote(target.form);
  showTicked();
  showEdited();
});
showTicked();
showEdited();

for (const part of all("[data-load]")) {
  fetch(part.dataset.load).then(parse).then((answer) => part.replaceChildren(...answer.body.childNodes));
}

// While orders are being sent the page follows along, unless the buyer is ticking or typing.
if (document.querySelector("[data-reloads]")) {
  const isBusy = () => ticks.some((tick) => tick.checked) || document.activeElement.matches("input");
  setTimeout(function follow() {
    if (isBusy()) setTimeout(follow, 1000);
    else location.reload();
  }, 1000);
}

// The keyboard.
function stepByPack(field, direction) {
  const packs = Number(field.value) / field.dataset.pack;
  const next = direction > 0 ? Math.floor(packs + 1e-9) + 1 : Math.ceil(packs - 1e-9) - 1;
  field.value = Number((Math.max(next, 0) * field.dataset.pack).toFixed(6));
  field.dispatchEvent(new Event("input", { bubbles: true }));
}

function press(key) {
  const rows = all("[data-row]").filter((each) => each.querySelector("a"));
  const row = document.activeElement.closest("[data-row]");
  if (key === "j" || key === "k") {
    rows[rows.indexOf(row) + (key === "j" ? 1 : -1)]?.querySelector("a").focus();
  } else if (key === "x") {
    row?.querySelector("[type=checkbox]")?.click();
  } else {
    const selector = `[data-key="${key}"]`;
    const control = row?.querySelector(selector) ?? all(selector).find((each) => each.checkVisibility());
    control?.focus();
    if (control?.matches("input")) control.select();
    else control?.click();
  }
}

document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (key === "Escape") {
    problem.textContent = "";
    target.blur();
    target.closest("[data-row]")?.querySelector("a")?.focus();
  } else if (target.dataset.pack && (key === "ArrowUp" || key === "ArrowDown")) {
    event.preventDefault();
    stepByPack(target, key === "ArrowUp" ? 1 : -1);
  } else if (!target.matches("input:not([type=checkbox]), select") && /^[jkxaenm/]$/.test(key)) {
    event.preventDefault();
    press(key);
  }
});
