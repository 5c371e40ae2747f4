import { get } from "./api.js";
import { h } from "./dom.js";
import { capital, duration, number } from "./format.js";
import { badge, card, link, pagedTable, tiles, verdict } from "./widgets.js";

/** @typedef {import("./api.js").Transaction} Transaction */

const PARTITIONS_SHOWN = 6;

/** @param {Transaction} transaction */
function stateBadge({ state, age_ms, timeout_ms }) {
  const names = { PrepareCommit: "Committing", PrepareAbort: "Aborting", Ongoing: "Open" };
  const name = names[state];
  return age_ms > timeout_ms ? badge(`${name}, overdue`, "bad") : badge(name);
}

/** @param {Transaction} transaction */
function partitionLinks({ topics }) {
  const all = topics.flatMap(({ name, partitions }) =>
    partitions.map((index) => ({ name, index })),
  );
  const links = all
    .slice(0, PARTITIONS_SHOWN)
    .flatMap(({ name, index }) => [", ", link(`${name}/${index}`, "topics", name, index)]);
  const more = all.length - PARTITIONS_SHOWN;
  return [...links.slice(1), more > 0 && ` and ${number(more)} more`];
}

/** @returns {import("./widgets.js").View} */
export function transactionsView() {
  /** @type {{ count: number, transactions: Transaction[], missing: string | null }} */
  let listing;
  return {
    title: "Transactions",
    intervalMs: 1000,
    async load() {
      listing = await get("transactions");
    },
    render(choice) {
      const { count, transactions, missing } = listing;
      const cut = count > transactions.length;
      return [
        h("h1", {}, "Open transactions"),
        h("div", {}, missing && verdict("warn", "There may be more.", `${capital(missing)}.`)),
        tiles([
          ["Open", number(count)],
          ["Oldest", count > 0 ? duration(transactions[0].age_ms) : "–"],
        ]),
        card(
          "",
          pagedTable(choice, {
            rows: transactions,
            columns: [
              { name: "Transactional id", cell: (t) => t.id },
              { name: "State", cell: stateBadge },
              { name: "Partitions", cell: partitionLinks },
              { name: "Coordinator", cell: (t) => `Broker ${t.coordinator}` },
              { name: "Producer", numeric: true, cell: (t) => t.producer_id },
              { name: "Age", numeric: true, cell: (t) => duration(t.age_ms) },
              { name: "Time-out", numeric: true, cell: (t) => duration(t.timeout_ms) },
            ],
            empty: "No transaction is open.",
            filterName: "Find an id or topic",
            key: (t) => [t.id, ...t.topics.map(({ name }) => name)].join(" "),
          }),
          h(
            "p",
            { class: "primer" },
            cut && `These are the oldest ${number(transactions.length)}. `,
            "In each of its partitions, an open transaction keeps read_committed consumers from " +
              "its first record and all that follows, whoever wrote it.",
          ),
        ),
      ];
    },
  };
}
