import { get } from "./api.js";
import { chart } from "./chart.js";
import { h } from "./dom.js";
import { brokers, byteRate, bytes, capital, count, number } from "./format.js";
import { timeline } from "./timeline.js";
import { badge, card, table, tiles, verdict } from "./widgets.js";

/** @typedef {import("./api.js").Cluster} Cluster */
/** @typedef {import("./traffic.js").Meter} Meter */

/** @param {Cluster} cluster */
function health({ brokers: all, controller, offline, under_min_isr, under_replicated }) {
  const down = all.filter(({ state }) => state === "down").map(({ id }) => id);
  const full = all.filter(({ state }) => state === "disk-full").map(({ id }) => id);
  const silent = all.filter((b) => b.state === "up" && !b.answered).map(({ id }) => id);
  const grave = [
    controller === null && "No controller: leaders serve on, but none can be replaced.",
    offline > 0 && `${count(offline, "partition")} with no leader.`,
    under_min_isr > 0 && `${count(under_min_isr, "partition")} refusing acks=all.`,
  ].filter(Boolean);
  const mild = [
    down.length > 0 && `${capital(brokers(down))} down.`,
    silent.length > 0 && `${capital(brokers(silent))} not answering.`,
    full.length > 0 && `No disk space on ${brokers(full)}.`,
    under_replicated > 0 && `${count(under_replicated, "partition")} short of a replica.`,
  ].filter(Boolean);
  if (grave.length > 0) return verdict("bad", "Not fully serving.", [...grave, ...mild].join(" "));
  if (mild.length > 0) return verdict("warn", "Serving, but degraded.", mild.join(" "));
  return verdict("good", "Healthy.", "Every partition has a leader, and every replica is in sync.");
}

/**
 * @param {import("./api.js").Broker} broker
 * @param {number | null} controller
 */
function stateBadges({ id, state, answered }, controller) {
  let own = badge(capital(state.replace("-", " ")), state === "down" ? "bad" : "warn");
  if (state === "up") own = answered ? badge("Up", "good") : badge("Not answering", "warn");
  return [own, " ", id === controller && badge("Controller")];
}

/**
 * @param {Cluster} cluster
 * @param {Meter} meter
 */
function brokerTable(cluster, meter) {
  return table(
    [
      { name: "Broker", cell: (b) => b.id },
      { name: "State", cell: (b) => stateBadges(b, cluster.controller) },
      { name: "Address", cell: (b) => b.address },
      { name: "Rack", cell: (b) => b.rack ?? "–" },
      { name: "Leads", numeric: true, cell: (b) => number(b.leaders) },
      { name: "Replicas", numeric: true, cell: (b) => number(b.replicas) },
      { name: "In", numeric: true, cell: (b) => byteRate(meter.of(b.id).bytesIn) },
      { name: "Out", numeric: true, cell: (b) => byteRate(meter.of(b.id).bytesOut) },
      { name: "Stored", numeric: true, cell: (b) => bytes(b.size_bytes) },
      { name: "Disk free", numeric: true, cell: (b) => bytes(b.disk_free_bytes) },
    ],
    cluster.brokers,
    "No broker has joined yet.",
  );
}

/**
 * @param {Meter} meter
 * @returns {import("./widgets.js").View}
 */
export function clusterView(meter) {
  /** @type {Cluster} */
  let cluster;
  /** @type {{ events: import("./api.js").Change[] }} */
  let history;
  const series = [
    { key: "bytesIn", name: "From producers", ink: "ink-0" },
    { key: "bytesOut", name: "To consumers", ink: "ink-1" },
  ];
  const options = { label: "Bytes a second in the last minute", format: byteRate, fromZero: true };
  return {
    title: "Cluster",
    intervalMs: 1000,
    async load() {
      [cluster, history] = await Promise.all([meter.poll(), get("events")]);
    },
    render() {
      const { under_replicated, offline } = cluster;
      const up = cluster.brokers.filter(({ state }) => state !== "down").length;
      const total = cluster.brokers.length;
      return [
        h("h1", {}, "Cluster ", h("span", { class: "soft" }, cluster.cluster_id)),
        health(cluster),
        tiles([
          ["Brokers up", `${up} of ${total}`, up < total ? "warn" : ""],
          ["Topics", number(cluster.topics.length)],
          ["Partitions", number(cluster.partitions)],
          ["Under-replicated", number(under_replicated), under_replicated > 0 ? "warn" : ""],
          ["Offline", number(offline), offline > 0 ? "bad" : ""],
          ["Records in / s", number(meter.total.recordsIn)],
        ]),
        card("Brokers", brokerTable(cluster, meter)),
        h(
          "div",
          { class: "pair" },
          card("Throughput", chart(meter.samples, series, options)),
          card("Recent changes", timeline(history.events, true)),
        ),
      ];
    },
  };
}
