// The keyboard. A control names its key in `data-key`.
import { all } from "./page.js";

// These keys only go to their button, as they commit many orders at once. Enter presses it.
const ONLY_FOCUS = "rs";

function stepByPack(field, direction) {
  const packs = Number(field.value) / field.dataset.pack;
  const next = direction > 0 ? Math.floor(packs + 1e-9) + 1 : Math.ceil(packs - 1e-9) - 1;
  field.value = Number((Math.max(next, 0) * field.dataset.pack).toFixed(6));
  field.dispatchEvent(new Event("input", { bubbles: true }));
}

function press(key) {
  const rows = all("[data-row]").filter((each) => each.querySelector("a")?.checkVisibility());
  const row = document.activeElement.closest("[data-row]");
  if (key === "j" || key === "k") {
    rows[rows.indexOf(row) + (key === "j" ? 1 : -1)]?.querySelector("a").focus();
    return;
  }
  const selector = `[data-key="${key}"]`;
  const isUsable = (each) => each.checkVisibility() && !(row && each.closest("[data-row]"));
  const control = row?.querySelector(selector) ?? all(selector).find(isUsable);
  control?.focus();
  if (control?.matches("input:not([type=checkbox])")) control.select();
  else if (!ONLY_FOCUS.includes(key)) control?.click();
  if (control?.matches("summary")) control.parentElement.querySelector("input:not([type=hidden])").focus();
}

document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (key === "Escape") {
    document.getElementById("problem").textContent = "";
    target.closest("details.action")?.removeAttribute("open");
    target.blur();
    target.closest("[data-row]")?.querySelector("a")?.focus();
  } else if (target.dataset.pack && (key === "ArrowUp" || key === "ArrowDown")) {
    event.preventDefault();
    stepByPack(target, key === "ArrowUp" ? 1 : -1);
  } else if (target.dataset.enter && key === "Enter") {
    event.preventDefault();
    target.form.querySelector(`button[value=${target.dataset.enter}]`).click();
  } else if (!target.matches("input:not([type=checkbox]), select") && /^[a-z/]$/.test(key)) {
    event.preventDefault();
    press(key);
  }
});
