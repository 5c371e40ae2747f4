import { get } from "./api.js";
import { h } from "./dom.js";
import { byteRate, bytes, capital, number } from "./format.js";
import { causeText, smallLogs } from "./logs.js";
import { badge, card, link, pagedTable } from "./widgets.js";

/** @typedef {import("./widgets.js").View} View */

/** @param {import("./api.js").Health} topic */
function topicBadge({ offline, under_min_isr, under_replicated }) {
  if (offline > 0) return badge(`${number(offline)} offline`, "bad");
  if (under_min_isr > 0) return badge(`${number(under_min_isr)} under minimum ISR`, "bad");
  if (under_replicated > 0) return badge(`${number(under_replicated)} under-replicated`, "warn");
  return badge("In sync", "good");
}

/**
 * @param {import("./traffic.js").Meter} meter
 * @returns {View}
 */
export function topicsView(meter) {
  /** @type {import("./api.js").TopicSummary[]} */
  let rows;
  return {
    title: "Topics",
    intervalMs: 1000,
    async load() {
      rows = (await meter.poll()).topics;
    },
    render: (choice) => [
      h("h1", {}, "Topics"),
      card(
        "",
        pagedTable(choice, {
          rows,
          columns: [
            { name: "Topic", cell: (t) => link(t.name, "topics", t.name) },
            { name: "State", cell: topicBadge },
            { name: "Partitions", numeric: true, cell: (t) => number(t.partitions) },
            { name: "Replicas", numeric: true, cell: (t) => t.replication_factor },
            { name: "In", numeric: true, cell: (t) => byteRate(meter.of(t.name).bytesIn) },
            { name: "Out", numeric: true, cell: (t) => byteRate(meter.of(t.name).bytesOut) },
            { name: "Stored, all copies", numeric: true, cell: (t) => bytes(t.size_bytes) },
          ],
          empty: "There are no topics yet. Make one with: tidemark topic create NAME",
          filterName: "Find a topic",
          key: (t) => t.name,
          troubled: (t) => t.offline + t.under_min_isr + t.under_replicated > 0,
        }),
      ),
    ],
  };
}

/** @param {import("./api.js").Partition} partition */
function partitionState({ status, osr, out_of_sync }) {
  if (status === "ok") return badge("In sync", "good");
  const serving = status === "under-replicated";
  const causes = osr.map((id) => `${id}: ${causeText(out_of_sync[id]).split(":")[0]}`);
  return [
    badge(capital(serving ? status : status.replace("-", " ")), serving ? "warn" : "bad"),
    h("span", { class: "soft" }, serving ? ` ${causes.join("; ")}` : ""),
  ];
}

/**
 * @param {string} name
 * @returns {View}
 */
export function topicView(name) {
  /** @type {import("./api.js").Topic} */
  let topic;
  return {
    title: name,
    intervalMs: 1000,
    async load() {
      topic = await get(`topics/${encodeURIComponent(name)}`);
    },
    render: (choice) => [
      h("h1", {}, link("Topics", "topics"), ` / ${name}`),
      h(
        "p",
        { class: "soft" },
        Object.entries(topic.settings)
          .map(([setting, value]) => `${setting}=${value}`)
          .join(" · ") || "Every setting has the broker's default.",
      ),
      card(
        "",
        pagedTable(choice, {
          rows: topic.partitions,
          columns: [
            {
              name: "Partition",
              cell: (p) => link(`Partition ${p.partition}`, "topics", name, p.partition),
            },
            { name: "Leader", cell: (p) => (p.leader < 0 ? "–" : p.leader) },
            { name: "Replicas", cell: (p) => p.replicas.join(", ") },
            { name: "ISR", cell: (p) => p.isr.join(", ") },
            { name: "Logs", cell: smallLogs },
            { name: "High watermark", numeric: true, cell: (p) => number(p.high_watermark) },
            { name: "State", cell: partitionState },
          ],
          empty: "",
          filterName: "Find a partition",
          key: (p) => String(p.partition),
          troubled: (p) => p.status !== "ok",
        }),
      ),
    ],
  };
}
