import { get } from "./api.js";
import { chart, record } from "./chart.js";
import { h } from "./dom.js";
import { number } from "./format.js";
import { logs, meaning, unstableRecords } from "./logs.js";
import { timeline } from "./timeline.js";
import { card, link } from "./widgets.js";

const INKS = 5;

/**
 * @param {string} topic
 * @param {string} index
 * @returns {import("./widgets.js").View}
 */
export function partitionView(topic, index) {
  /** @type {import("./api.js").Partition & { events: import("./api.js").Change[] }} */
  let partition;
  /** @type {import("./chart.js").Sample[]} */
  const samples = [];
  let movedMs = performance.now();
  let transactional = false; // It stays set, or the page would jump with every transaction.

  return {
    title: `${topic}/${index}`,
    intervalMs: 250,
    async load() {
      const before = partition;
      partition = await get(
        `topics/${encodeURIComponent(topic)}/partitions/${encodeURIComponent(index)}`,
      );
      const { high_watermark, log_end_offsets, leader } = partition;
      if (high_watermark !== before?.high_watermark || high_watermark === log_end_offsets[leader]) {
        movedMs = performance.now();
      }
      transactional ||= unstableRecords(partition) > 0;
      record(samples, { ...log_end_offsets, high_watermark });
    },
    render() {
      const series = partition.replicas.map((id, slot) => ({
        key: String(id),
        name: `Broker ${id}`,
        ink: `ink-${slot % INKS}`,
      }));
      series.push({ key: "high_watermark", name: "High watermark", ink: "ink-mark" });
      const epoch = h("span", { class: "soft" }, ` · leader epoch ${partition.leader_epoch}`);
      const label = "Each replica's log end, and the high watermark, over the last minute";
      return [
        h("h1", {}, link(topic, "topics", topic), ` / Partition ${index}`, epoch),
        card("", logs(partition, transactional)),
        meaning(partition, performance.now() - movedMs),
        h(
          "div",
          { class: "pair" },
          card("Log ends", chart(samples, series, { label, format: number })),
          card("Elections and ISR changes", timeline(partition.events, false)),
        ),
      ];
    },
  };
}
