// A table that is too wide for the screen becomes a list of cards, so that no column is hidden.
import { all } from "./page.js";

const PHONE = matchMedia("(max-width: 600px)");
const MOST_COLUMNS_ON_A_PHONE = 3;

function label(table) {
  const words = (heading) => [...heading.childNodes].map((part) => part.textContent.trim()).join(" ").trim();
  const headings = all("thead th", table).map(words);
  for (const row of all("tbody tr", table)) {
    const cells = [...row.cells];
    const title = cells.find((cell) => !cell.matches(".box, .num"));
    title?.classList.add("title");
    let column = 0;
    for (const cell of cells) {
      if (cell !== title && cell.colSpan === 1 && headings[column]) cell.dataset.label = headings[column];
      column += cell.colSpan;
    }
  }
}

export function fitTables() {
  for (const table of all("table:not(.sum), .sum:has(thead)")) {
    label(table);
    table.classList.remove("stacked");
    const isBusy = table.matches(".exceptions") || table.rows[0]?.cells.length > MOST_COLUMNS_ON_A_PHONE;
    const overflows = table.getBoundingClientRect().right > table.parentElement.getBoundingClientRect().right + 1;
    table.classList.toggle("stacked", overflows || (PHONE.matches && isBusy));
  }
}

// A phone's height changes with its keyboard and its address bar, which changes nothing here.
let width = innerWidth;
addEventListener("resize", () => {
  if (width !== innerWidth) fitTables();
  width = innerWidth;
});
document.addEventListener("toggle", ({ target }) => target.querySelector("table") && fitTables(), true);
