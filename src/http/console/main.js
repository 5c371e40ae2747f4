// Picks the page for the address, keeps it fresh, and handles the controls that all pages share.
import { Refusal, get } from "./api.js";
import { clusterView } from "./cluster.js";
import { h, patch } from "./dom.js";
import { capital, duration } from "./format.js";
import { groupView, groupsView } from "./groups.js";
import { partitionView } from "./partition.js";
import { topicView, topicsView } from "./topics.js";
import { Meter } from "./traffic.js";
import { transactionsView } from "./transactions.js";
import { verdict } from "./widgets.js";

/** @typedef {import("./widgets.js").View} View */

/**
 * @typedef {object} Page
 * @property {View} view
 * @property {import("./widgets.js").Choice} choice
 * @property {boolean} loaded
 * @property {string} refusal
 */

/** @param {string} selector */
const element = (selector) => /** @type {HTMLElement} */ (document.querySelector(selector));
const main = element("main");
const unreachable = element("#unreachable");
const darkSystem = matchMedia("(prefers-color-scheme: dark)");
const meter = new Meter();
let nodeName = "The node";
let heardMs = Date.now();
/** @type {Page} */
let page;

/** @returns {string[]} */
function route() {
  try {
    return location.hash.slice(2).split("/").map(decodeURIComponent);
  } catch {
    return [""];
  }
}

/** @returns {View} */
function chooseView() {
  const [section, name, partition] = route();
  if (section === "groups") return name === undefined ? groupsView() : groupView(name);
  if (section === "transactions") return transactionsView();
  if (section !== "topics") return clusterView(meter);
  if (!name) return topicsView(meter);
  return partition ? partitionView(name, partition) : topicView(name);
}

function draw() {
  const { view, choice, loaded, refusal } = page;
  const problem = h("div", {}, refusal && verdict("bad", `${capital(refusal)}.`));
  const content = loaded ? view.render(choice) : [h("h1", {}, view.title)];
  patch(main, h("main", {}, problem, content));
}

/** @param {boolean} heard */
function showReach(heard) {
  if (heard) heardMs = Date.now();
  unreachable.hidden = heard;
  main.classList.toggle("stale", !heard || page.refusal !== "");
  const since = new Date(heardMs).toLocaleTimeString("en-GB");
  const text = `${nodeName} at ${location.host} is unreachable. This page is as of ${since}, and keeps trying. Other nodes may be fine.`;
  if (!heard && unreachable.textContent !== text) unreachable.textContent = text;
  unreachable.title = heard ? "" : `Silent for ${duration(Date.now() - heardMs)}`;
}

async function introduceNode() {
  const { id, version } = await get("node");
  nodeName = `Node ${id}`;
  element("#node").textContent = `Seen from node ${id} · version ${version}`;
}

/** @param {Page} mine */
async function refresh(mine) {
  let heard = true;
  try {
    if (!unreachable.hidden || !element("#node").textContent) await introduceNode();
    await mine.view.load();
    mine.loaded = true;
    mine.refusal = "";
  } catch (error) {
    heard = error instanceof Refusal;
    if (error instanceof Refusal) mine.refusal = error.message;
  }
  if (mine !== page) return;
  showReach(heard);
  draw();
}

/**
 * A page that is slow to load is loaded less often, so that watching stays cheap for the cluster.
 * @param {Page} mine
 */
async function keepFresh(mine) {
  while (mine === page) {
    const startMs = performance.now();
    if (!document.hidden || !mine.loaded) await refresh(mine);
    const pauseMs = Math.max(mine.view.intervalMs, Math.min(3000, performance.now() - startMs));
    await new Promise((resolve) => setTimeout(resolve, pauseMs));
  }
}

function navigate() {
  const choice = { filter: "", troubled: false, page: 0 };
  page = { view: chooseView(), choice, loaded: false, refusal: "" };
  document.title = `${page.view.title} · tidemark`;
  for (const link of document.querySelectorAll("nav a")) {
    if (link.getAttribute("href") === `#/${route()[0]}`) link.setAttribute("aria-current", "page");
    else link.removeAttribute("aria-current");
  }
  main.replaceChildren();
  draw();
  keepFresh(page);
}

/** A browser that blocks site data throws at the mere mention of its storage. */
function storage() {
  try {
    return localStorage;
  } catch {
    return undefined;
  }
}

/** @param {string | null | undefined} chosen */
function showTheme(chosen) {
  if (chosen) document.documentElement.dataset.theme = chosen;
  const dark = chosen ? chosen === "dark" : darkSystem.matches;
  element("#theme").textContent = dark ? "Light theme" : "Dark theme";
  element("#theme").onclick = () => {
    const other = dark ? "light" : "dark";
    storage()?.setItem("theme", other);
    showTheme(other);
  };
}

main.addEventListener("input", ({ target }) => {
  if (!(target instanceof HTMLInputElement)) return;
  if (target.type === "checkbox") page.choice.troubled = target.checked;
  else page.choice.filter = target.value;
  page.choice.page = 0;
  draw();
});
main.addEventListener("click", ({ target }) => {
  if (!(target instanceof HTMLButtonElement)) return;
  page.choice.page += Number(target.dataset.step);
  draw();
});
document.addEventListener("keydown", (event) => {
  const search = main.querySelector("input");
  if (event.key !== "/" || !search || event.target === search) return;
  event.preventDefault();
  search.focus();
});
element("#skip").addEventListener("click", () => main.focus());
addEventListener("hashchange", () => {
  navigate();
  main.focus();
});
darkSystem.addEventListener("change", () => showTheme(document.documentElement.dataset.theme));
showTheme(storage()?.getItem("theme"));
navigate();
