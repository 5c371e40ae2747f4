import { get } from "./api.js";
import { chart, record } from "./chart.js";
import { h } from "./dom.js";
import { capital, number } from "./format.js";
import { badge, card, link, pagedTable, table, tiles, verdict } from "./widgets.js";

/** @typedef {import("./widgets.js").View} View */

const MEMBERS_SHOWN = 200;

/** @param {string} state */
function stateBadge(state) {
  if (state === "Stable") return badge(state, "good");
  return badge(
    state.replace(/\B[A-Z]/g, (l) => ` ${l.toLowerCase()}`),
    state === "Empty" ? "" : "warn",
  );
}

/** @returns {View} */
export function groupsView() {
  /** @type {{ groups: import("./api.js").GroupSummary[], missing: string | null }} */
  let listing;
  return {
    title: "Groups",
    intervalMs: 2000,
    async load() {
      listing = await get("groups");
    },
    render: (choice) => [
      h("h1", {}, "Consumer groups"),
      h(
        "div",
        {},
        listing.missing && verdict("warn", "There may be more.", `${capital(listing.missing)}.`),
      ),
      card(
        "",
        pagedTable(choice, {
          rows: listing.groups,
          columns: [
            { name: "Group", cell: (g) => link(g.name, "groups", g.name) },
            { name: "State", cell: (g) => stateBadge(g.state) },
            { name: "Protocol", cell: (g) => g.type },
            { name: "Coordinator", cell: (g) => `Broker ${g.coordinator}` },
            { name: "Members", numeric: true, cell: (g) => number(g.member_count) },
            { name: "Lag", numeric: true, cell: (g) => number(g.lag) },
          ],
          empty: "There are no groups yet. Start one with: tidemark consume TOPIC --group NAME",
          filterName: "Find a group",
          key: (g) => g.name,
        }),
      ),
    ],
  };
}

/** @param {import("./api.js").Member[]} members */
function memberTable(members) {
  const more = members.length - MEMBERS_SHOWN;
  return [
    table(
      [
        { name: "Client id", cell: (m) => m.client_id },
        { name: "Host", cell: (m) => m.host.replace(/^\//, "") },
        { name: "Instance", cell: (m) => m.instance_id ?? "–" },
        { name: "Partitions", numeric: true, cell: (m) => number(m.partition_count) },
      ],
      members.slice(0, MEMBERS_SHOWN),
      "Nobody is consuming in this group now.",
    ),
    more > 0 && h("p", { class: "soft" }, `And ${number(more)} more.`),
  ];
}

/**
 * @param {import("./widgets.js").Choice} choice
 * @param {import("./api.js").Group} group
 */
function offsetTable(choice, group) {
  const clients = new Map(group.members.map((member) => [member.id, member.client_id]));
  return pagedTable(choice, {
    rows: group.partitions,
    columns: [
      {
        name: "Partition",
        cell: (s) => link(`${s.topic}/${s.partition}`, "topics", s.topic, s.partition),
      },
      { name: "Read by", cell: (s) => clients.get(s.member ?? "") ?? "–" },
      { name: "Committed", numeric: true, cell: (s) => number(s.committed) },
      { name: "High watermark", numeric: true, cell: (s) => number(s.high_watermark) },
      { name: "Lag", numeric: true, cell: (s) => number(s.lag) },
    ],
    empty: "The group has committed no offsets.",
    filterName: "Find a partition",
    key: (s) => `${s.topic}/${s.partition}`,
  });
}

/**
 * @param {string} name
 * @returns {View}
 */
export function groupView(name) {
  /** @type {import("./api.js").Group} */
  let group;
  /** @type {import("./chart.js").Sample[]} */
  const samples = [];
  const series = [{ key: "lag", name: "Records not yet committed", ink: "ink-0" }];
  const options = { label: "The group's lag in the last minute", format: number, fromZero: true };
  return {
    title: name,
    intervalMs: 1000,
    async load() {
      group = await get(`groups?id=${encodeURIComponent(name)}`);
      record(samples, { lag: group.lag });
    },
    render: (choice) => [
      h("h1", {}, link("Groups", "groups"), ` / ${name} `, stateBadge(group.state)),
      tiles([
        ["Lag", number(group.lag)],
        ["Members", number(group.member_count)],
        ["Protocol", group.type],
        ["Assignor", group.assignor || "–"],
        ["Coordinator", `Broker ${group.coordinator}`],
      ]),
      h(
        "div",
        { class: "pair" },
        card("Lag", chart(samples, series, options)),
        card("Members", memberTable(group.members)),
      ),
      card("Offsets", offsetTable(choice, group)),
    ],
  };
}
