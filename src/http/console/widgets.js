import { h } from "./dom.js";
import { number } from "./format.js";

/** @typedef {import("./dom.js").Child} Child */
/** @typedef {"good" | "warn" | "bad" | ""} Tone */

/**
 * What the user has chosen on a page with a long list.
 * @typedef {{ filter: string, troubled: boolean, page: number }} Choice
 *
 * A page: `load` fetches, and `render` draws what it last fetched.
 * @typedef {object} View
 * @property {string} title
 * @property {number} intervalMs
 * @property {() => Promise<void>} load
 * @property {(choice: Choice) => Child[]} render
 */

const PAGE_ROWS = 50;

/**
 * @param {string} title
 * @param {...(Child | Child[])} children
 */
export function card(title, ...children) {
  return h("section", { class: "card" }, title && h("h2", {}, title), ...children);
}

/**
 * @param {string} text
 * @param {Tone} tone
 */
export function badge(text, tone = "") {
  return h("span", { class: `badge ${tone}` }, text);
}

/**
 * @param {Tone} tone
 * @param {string} headline
 * @param {string} detail
 */
export function verdict(tone, headline, detail = "") {
  return h("p", { class: `verdict ${tone}` }, h("strong", {}, headline), ` ${detail}`);
}

/** @param {[string, string, Tone?][]} figures */
export function tiles(figures) {
  return h(
    "dl",
    { class: "tiles" },
    figures.map(([name, value, tone]) =>
      h("div", { class: `card ${tone ?? ""}` }, h("dt", {}, name), h("dd", {}, value)),
    ),
  );
}

/**
 * @param {string} text
 * @param {...(string | number)} route
 */
export function link(text, ...route) {
  return h("a", { href: `#/${route.map(encodeURIComponent).join("/")}` }, text);
}

/** @param {[string, string][]} keys Each a class and its meaning. */
export function legend(keys) {
  return h(
    "ul",
    { class: "legend" },
    keys.map(([look, text]) => h("li", {}, h("span", { class: `key ${look}` }), text)),
  );
}

/**
 * @template Row
 * @typedef {{ name: string, cell: (row: Row) => Child | Child[], numeric?: boolean }} Column
 */

/**
 * @template Row
 * @param {Column<Row>[]} columns
 * @param {Row[]} rows
 * @param {string} empty
 */
export function table(columns, rows, empty) {
  if (rows.length === 0) return h("p", { class: "soft" }, empty);
  const look = columns.map((column) => (column.numeric ? "number" : undefined));
  const heads = columns.map(({ name }, i) => h("th", { scope: "col", class: look[i] }, name));
  const lines = rows.map((row) =>
    h("tr", {}, ...columns.map(({ cell }, i) => h("td", { class: look[i] }, cell(row)))),
  );
  const whole = h("table", {}, h("thead", {}, h("tr", {}, heads)), h("tbody", {}, lines));
  return h("div", { class: "scroll" }, whole);
}

/**
 * @param {string} text
 * @param {number} step
 * @param {boolean} possible
 */
function pageButton(text, step, possible) {
  return h("button", { type: "button", "data-step": step, "aria-disabled": `${!possible}` }, text);
}

/**
 * A table that draws one page of its rows, however many there are.
 * @template Row
 * @param {Choice} choice
 * @param {object} list
 * @param {Column<Row>[]} list.columns
 * @param {Row[]} list.rows
 * @param {string} list.empty
 * @param {string} list.filterName
 * @param {(row: Row) => string} list.key
 * @param {(row: Row) => boolean} [list.troubled]
 */
export function pagedTable(choice, { columns, rows, empty, filterName, key, troubled }) {
  const wanted = choice.filter.trim().toLowerCase();
  const matches = rows.filter(
    (row) => key(row).toLowerCase().includes(wanted) && (!choice.troubled || troubled?.(row)),
  );
  choice.page = Math.max(0, Math.min(choice.page, Math.ceil(matches.length / PAGE_ROWS) - 1));
  const first = choice.page * PAGE_ROWS;
  const shown = matches.slice(first, first + PAGE_ROWS);
  const end = first + shown.length;
  const controls = h(
    "div",
    { class: "controls" },
    h("input", { type: "search", "aria-label": filterName, placeholder: `${filterName}  ( / )` }),
    troubled && h("label", {}, h("input", { type: "checkbox" }), " Only those in trouble"),
    matches.length > PAGE_ROWS &&
      h(
        "span",
        { class: "pager soft" },
        `${number(first + 1)}–${number(end)} of ${number(matches.length)}`,
        pageButton("Previous", -1, first > 0),
        pageButton("Next", 1, end < matches.length),
      ),
  );
  return [controls, table(columns, shown, rows.length > 0 ? "Nothing matches." : empty)];
}
