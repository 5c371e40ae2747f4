// The node's JSON, and its shapes.

/**
 * @typedef {object} Traffic Counters since each broker started; null if it did not answer.
 * @property {number | null} bytes_in
 * @property {number | null} records_in
 * @property {number | null} bytes_out
 * @property {number | null} size_bytes
 *
 * @typedef {Traffic & {
 *   id: number, address: string, rack: string | null, state: string, answered: boolean,
 *   leaders: number, replicas: number, disk_free_bytes: number | null }} Broker
 *
 * @typedef {object} Health
 * @property {number} partitions
 * @property {number} under_replicated
 * @property {number} under_min_isr
 * @property {number} offline
 *
 * @typedef {Traffic & Health & { name: string, replication_factor: number }} TopicSummary
 *
 * @typedef {Health & {
 *   time_ms: number, node: number, cluster_id: string,
 *   controller: number | null, brokers: Broker[], topics: TopicSummary[] }} Cluster
 *
 * @typedef {object} Diagnosis
 * @property {string} cause
 * @property {number | null} records_per_second
 * @property {number | null} remaining_ms
 * @property {string} text
 *
 * @typedef {object} Partition
 * @property {number} partition
 * @property {number} leader
 * @property {number} leader_epoch
 * @property {number[]} replicas
 * @property {number[]} isr
 * @property {number[]} osr
 * @property {number[]} awaited_brokers
 * @property {number | null} high_watermark
 * @property {number | null} last_stable_offset
 * @property {number | null} open_transactions
 * @property {number | null} log_start_offset
 * @property {number | null} min_insync_replicas
 * @property {Record<string, number | null>} log_end_offsets
 * @property {Record<string, Diagnosis>} out_of_sync
 * @property {string} status
 *
 * @typedef {{ name: string, settings: Record<string, string>, partitions: Partition[] }} Topic
 *
 * @typedef {{
 *   name: string, type: string, state: string, assignor: string | null, coordinator: number,
 *   member_count: number, lag: number | null }} GroupSummary
 *
 * @typedef {{
 *   id: string, instance_id: string | null, client_id: string, host: string,
 *   partition_count: number }} Member
 *
 * @typedef {{
 *   topic: string, partition: number, committed: number | null, high_watermark: number | null,
 *   lag: number | null, member: string | null }} Share
 *
 * @typedef {GroupSummary & { members: Member[], partitions: Share[] }} Group
 *
 * @typedef {{
 *   id: string, state: "Ongoing" | "PrepareCommit" | "PrepareAbort", producer_id: number,
 *   coordinator: number, age_ms: number, timeout_ms: number,
 *   topics: { name: string, partitions: number[] }[] }} Transaction
 *
 * @typedef {object} Change
 * @property {number} time_ms
 * @property {string} kind
 * @property {number} broker
 * @property {string} why
 * @property {string} [topic]
 * @property {number} [partition]
 * @property {number} [leader_epoch]
 */

const TIMEOUT_MS = 5000;

/** The node answered, but with an error. Any other failure means that it is unreachable. */
export class Refusal extends Error {}

/**
 * @param {string} path
 * @returns {Promise<any>}
 */
export async function get(path) {
  // fetch refuses an address that inherits a user and password from the page's own.
  const url = new URL(`api/v1/${path}`, location.origin + location.pathname);
  const response = await fetch(url, { signal: AbortSignal.timeout(TIMEOUT_MS) });
  const body = await response.json();
  if (!response.ok) throw new Refusal(body.error);
  return body;
}
