// The picture of a partition: each replica's log as a bar, and the high watermark across them.
import { h } from "./dom.js";
import { brokers, capital, count, number } from "./format.js";
import { badge, legend, link, verdict } from "./widgets.js";

/** @typedef {import("./api.js").Partition} Partition */

const RECORDS_SHOWN_MIN = 10;

/**
 * The bars show only the newest stretch of the log, where the replicas differ.
 * @param {Partition} partition
 */
function scaleOf({ log_end_offsets, high_watermark, last_stable_offset, log_start_offset }) {
  const marks = [...Object.values(log_end_offsets), high_watermark, last_stable_offset];
  const ends = marks.flatMap((end) => end ?? []);
  const top = Math.max(0, ...ends);
  const reach = Math.max(RECORDS_SHOWN_MIN, Math.ceil((top - Math.min(top, ...ends)) * 1.5));
  const from = Math.max(Math.min(log_start_offset ?? 0, top), top - reach);
  /** @param {number} offset */
  const percent = (offset) => (Math.max(0, offset - from) / Math.max(1, top - from)) * 100;
  return { from, top, percent };
}

/**
 * @param {Partition} partition
 * @param {number} broker
 * @param {(offset: number) => number} percent
 */
function track(partition, broker, percent) {
  const end = partition.log_end_offsets[broker] ?? 0;
  const readable = percent(Math.min(end, partition.high_watermark ?? 0));
  const stable = percent(Math.min(end, partition.last_stable_offset ?? 0));
  return h(
    "div",
    { class: partition.isr.includes(broker) ? "track" : "track outside" },
    h("div", { class: "readable", style: `width: ${stable}%` }),
    h("div", { class: "unstable", style: `width: ${readable - stable}%` }),
    h("div", { class: "waiting", style: `width: ${percent(end) - readable}%` }),
    h("div", { class: "missing" }),
  );
}

/**
 * The members of the ISR that keep the high watermark below the leader's log end.
 * @param {Partition} partition
 */
function holdingBack({ isr, leader, log_end_offsets, high_watermark }) {
  if (high_watermark === null || high_watermark >= (log_end_offsets[leader] ?? 0)) return [];
  return isr.filter((broker) => (log_end_offsets[broker] ?? 0) <= high_watermark);
}

/** @param {import("./api.js").Diagnosis | undefined} diagnosis */
export function causeText(diagnosis) {
  return diagnosis?.text ?? "out of sync";
}

/**
 * @param {Partition} partition
 * @param {number} broker
 * @param {ReturnType<typeof scaleOf>} scale
 */
function replica(partition, broker, { top, percent }) {
  const end = partition.log_end_offsets[broker] ?? null;
  const leads = broker === partition.leader;
  const inSync = partition.isr.includes(broker);
  const holds = holdingBack(partition).includes(broker);
  const notes = [
    end !== null && end < top && `${count(top - end, "record")} behind`,
    holds && "the high watermark waits for this replica",
    !inSync && causeText(partition.out_of_sync[broker]),
  ];
  let role = inSync ? badge("In sync", "good") : badge("Out of sync", "bad");
  if (leads) role = badge("Leader");
  let tone = holds ? "warn" : "";
  if (!inSync) tone = "bad";
  return h(
    "div",
    { class: "replica", "data-broker": broker },
    h("div", { class: "who" }, `Broker ${broker} `, role),
    track(partition, broker, percent),
    h("div", { class: "end" }, h("span", { class: "soft" }, "LEO "), h("b", {}, number(end))),
    h("div", { class: `note ${tone}` }, h("span", {}, capital(notes.filter(Boolean).join(" · ")))),
  );
}

/**
 * What the picture means at this moment, in words.
 * @param {Partition} partition
 * @param {number} stillMs How long the high watermark has stood still with records above it.
 */
export function meaning(partition, stillMs) {
  const { leader, isr, osr, awaited_brokers, high_watermark, min_insync_replicas } = partition;
  if (leader < 0) {
    const awaited = `It waits for ${brokers(awaited_brokers)}, which may have records that no running replica has.`;
    return verdict("bad", "No leader.", awaited_brokers.length ? awaited : "An election is on.");
  }
  if (high_watermark === null) {
    return verdict("bad", `The leader, broker ${leader}, does not answer.`, "It may be replaced.");
  }
  const waiting = count((partition.log_end_offsets[leader] ?? 0) - high_watermark, "record");
  if (isr.length < (min_insync_replicas ?? 0)) {
    return verdict(
      "bad",
      `Only ${count(isr.length, "replica")} in sync, and min.insync.replicas is ${min_insync_replicas}.`,
      `Writes with acks=all are refused until a follower catches up. Above the high watermark: ${waiting}.`,
    );
  }
  const slow = holdingBack(partition);
  if (slow.length > 0 && stillMs >= 1000) {
    return verdict(
      "warn",
      `The high watermark is held at ${number(high_watermark)} by ${brokers(slow)}.`,
      `The leader has ${waiting} more, which consumers cannot read, and acks=all does not confirm, until every in-sync replica has them. A replica that stays behind is dropped from the ISR, and then the watermark moves on.`,
    );
  }
  if (osr.length > 0) {
    return verdict(
      "warn",
      `${capital(brokers(osr))} ${osr.length === 1 ? "is" : "are"} out of sync.`,
      `The high watermark waits only for ${brokers(isr)}, so the partition serves on, with fewer copies of each new record.`,
    );
  }
  return verdict(
    "good",
    "Every replica is in sync.",
    "A record becomes readable as soon as all of them have it.",
  );
}

/**
 * How far the last stable offset is below the high watermark.
 * @param {Partition} partition
 */
export function unstableRecords({ high_watermark, last_stable_offset }) {
  return (high_watermark ?? 0) - (last_stable_offset ?? 0);
}

/** @param {Partition} partition */
function transactionNote(partition) {
  const { last_stable_offset, open_transactions } = partition;
  const hidden = unstableRecords(partition);
  if (hidden <= 0) return "No transaction holds the last stable offset back.";
  const cause = open_transactions
    ? count(open_transactions, "open transaction")
    : "a transaction whose marker is not on every in-sync replica yet";
  return [
    `The last stable offset is held at ${number(last_stable_offset)} by ${cause}, so read_committed consumers wait for ${count(hidden, "record")}. `,
    link("See the open transactions", "transactions"),
  ];
}

/**
 * @param {Partition} partition
 * @param {boolean} transactional
 */
export function logs(partition, transactional) {
  const scale = scaleOf(partition);
  const { high_watermark } = partition;
  const earlier = scale.from > (partition.log_start_offset ?? 0) ? "← earlier records · " : "";
  const watermark =
    high_watermark !== null &&
    h(
      "div",
      { class: "watermark", style: `left: ${scale.percent(high_watermark)}%` },
      h("span", {}, `High watermark ${number(high_watermark)}`),
    );
  const showsStable = transactional && partition.last_stable_offset !== null;
  const stableMark =
    showsStable &&
    h(
      "div",
      { class: "stable", style: `left: ${scale.percent(partition.last_stable_offset ?? 0)}%` },
      h("span", {}, `Last stable offset ${number(partition.last_stable_offset)}`),
    );
  /** @type {[string, string][]} */
  const unstableKeys = showsStable ? [["unstable", "Readable, but not with read_committed"]] : [];
  const ends = [`${earlier}offset ${number(scale.from)}`, number(scale.top)];
  return [
    h(
      "div",
      { class: "logs" },
      h("div", { class: "over" }, watermark, stableMark),
      partition.replicas.map((broker) => replica(partition, broker, scale)),
      h("div", { class: "axis" }, h("div", {}, ...ends.map((text) => h("span", {}, text)))),
    ),
    legend([
      ["readable", "On every in-sync replica: consumers can read it"],
      ...unstableKeys,
      ["waiting", "Written, but not readable yet"],
      ["missing", "Not copied yet"],
    ]),
    h(
      "p",
      { class: "primer" },
      "Producers write to the leader, and followers copy its log. Each bar ends at that replica's " +
        "log end offset (LEO). The high watermark is the shortest log among the in-sync replicas " +
        "(ISR): everything to its left is on all of them, so it survives if any one takes over.",
    ),
    showsStable && h("p", { class: "primer", id: "unstable" }, transactionNote(partition)),
  ];
}

/**
 * The same bars, to fit in a table.
 * @param {Partition} partition
 */
export function smallLogs(partition) {
  const { percent } = scaleOf(partition);
  const bars = partition.replicas.map((broker) => track(partition, broker, percent));
  return h("div", { class: "small", "aria-hidden": "true" }, bars);
}
