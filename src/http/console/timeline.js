import { h } from "./dom.js";
import { link } from "./widgets.js";

/** @type {Record<string, [string, import("./widgets.js").Tone]>} */
const KINDS = {
  "leader-lost": ["lost the lead", "bad"],
  elected: ["was elected leader", "good"],
  "handed-over": ["was handed the lead", "good"],
  "isr-left": ["left the ISR", "warn"],
  "isr-joined": ["joined the ISR", "good"],
  "broker-down": ["went down", "bad"],
  "broker-up": ["came up", "good"],
};

/**
 * @param {import("./api.js").Change[]} changes Newest first.
 * @param {boolean} namePartitions
 */
export function timeline(changes, namePartitions) {
  if (changes.length === 0) {
    return h("p", { class: "soft" }, "Nothing has changed since this node started.");
  }
  const items = changes.map(({ time_ms, kind, broker, why, topic, partition = 0 }) => {
    const [what, tone] = KINDS[kind] ?? [kind, ""];
    const time = new Date(time_ms);
    const place =
      namePartitions && topic !== undefined
        ? [link(`${topic}/${partition}`, "topics", topic, partition), " "]
        : [];
    return h(
      "li",
      { class: tone },
      h("time", { datetime: time.toISOString() }, time.toLocaleTimeString("en-GB")),
      h("span", {}, place, `Broker ${broker} ${what}`, h("span", { class: "soft" }, `: ${why}`)),
    );
  });
  return h("ol", { class: "timeline", tabindex: 0, "aria-label": "Changes, newest first" }, items);
}
