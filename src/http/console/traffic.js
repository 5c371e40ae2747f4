// Polls the cluster's summary, and turns its counters into rates.
import { get } from "./api.js";
import { record } from "./chart.js";

/** @typedef {import("./api.js").Cluster} Cluster */
/** @typedef {import("./api.js").Traffic} Traffic */
/** @typedef {{ bytesIn: number | null, bytesOut: number | null, recordsIn: number | null }} Rates */

/** @type {Rates} */
const UNKNOWN = { bytesIn: null, bytesOut: null, recordsIn: null };
const GAP_MS_MAX = 10000;

/**
 * A counter that fell belongs to a broker that restarted, or a topic that was deleted.
 * @param {Traffic} now
 * @param {Traffic | undefined} before
 * @param {number} ms
 * @returns {Rates}
 */
function ratesOf(now, before, ms) {
  /** @param {keyof Traffic} name */
  const rate = (name) => {
    const [last, first] = [now[name], before?.[name] ?? null];
    return last === null || first === null || last < first ? null : ((last - first) * 1000) / ms;
  };
  if (ms <= 0 || ms > GAP_MS_MAX) return UNKNOWN;
  return { bytesIn: rate("bytes_in"), bytesOut: rate("bytes_out"), recordsIn: rate("records_in") };
}

/** @param {Cluster} cluster */
function answerers(cluster) {
  return cluster.brokers.flatMap(({ id, answered }) => (answered ? id : [])).join();
}

export class Meter {
  /** @type {Cluster | undefined} */
  #cluster;
  /** @type {Map<number | string, Rates>} By broker id or topic name. */
  #rates = new Map();
  /** @type {import("./chart.js").Sample[]} */
  samples = [];
  total = UNKNOWN;

  /** @returns {Promise<Cluster>} */
  async poll() {
    /** @type {Cluster} */
    const cluster = await get("cluster");
    const before = this.#cluster ?? cluster;
    const ms = cluster.time_ms - before.time_ms;
    const brokers = new Map(before.brokers.map((broker) => [broker.id, broker]));
    // A topic's counters are sums over the brokers that answered.
    const comparable = answerers(before) === answerers(cluster) ? before.topics : [];
    const topics = new Map(comparable.map((topic) => [topic.name, topic]));
    this.#rates.clear();
    for (const b of cluster.brokers) this.#rates.set(b.id, ratesOf(b, brokers.get(b.id), ms));
    for (const t of cluster.topics) this.#rates.set(t.name, ratesOf(t, topics.get(t.name), ms));
    /** @param {keyof Rates} name */
    const sum = (name) => {
      const known = cluster.brokers.flatMap(({ id }) => this.of(id)[name] ?? []);
      return known.length > 0 ? known.reduce((a, b) => a + b) : null;
    };
    this.total = {
      bytesIn: sum("bytesIn"),
      bytesOut: sum("bytesOut"),
      recordsIn: sum("recordsIn"),
    };
    record(this.samples, this.total);
    this.#cluster = cluster;
    return cluster;
  }

  /** @param {number | string} brokerOrTopic */
  of(brokerOrTopic) {
    return this.#rates.get(brokerOrTopic) ?? UNKNOWN;
  }
}
