// Drives kafkajs. The commands are described in drivers.py.
import { readFileSync } from "node:fs";
import { createInterface } from "node:readline";
import kafkajs from "kafkajs";

const { CompressionTypes, Kafka, Partitioners, logLevel } = kafkajs;
const RECORDS_PER_SEND = 100;

const [command, bootstrap, topic, ...rest] = process.argv.slice(2);
const { DRIVER_CA, DRIVER_MECHANISM, DRIVER_USER, DRIVER_PASSWORD } = process.env;
const security = DRIVER_CA && {
  ssl: { ca: readFileSync(DRIVER_CA) },
  sasl: { mechanism: DRIVER_MECHANISM, username: DRIVER_USER, password: DRIVER_PASSWORD },
  reauthenticationThreshold: 1000,
};
const kafka = new Kafka({
  ...security,
  brokers: bootstrap.split(","),
  logLevel: logLevel.WARN,
  logCreator: () => (entry) => console.error(entry.log),
  retry: { initialRetryTime: 100, maxRetryTime: 500, retries: 50 },
});

async function produce(codec) {
  const compression = { none: CompressionTypes.None, gzip: CompressionTypes.GZIP }[codec];
  const producer = kafka.producer({ createPartitioner: Partitioners.DefaultPartitioner });
  await producer.connect();
  const messages = [];
  // One partition at a time: when kafkajs retries, it skips any broker that has already answered,
  // and so drops without a word the records of a partition whose leadership has moved there.
  const send = async () => {
    const batch = messages.splice(0);
    for (const key of new Set(batch.map((message) => message.key))) {
      await producer.send({ topic, compression, messages: batch.filter((m) => m.key === key) });
    }
  };
  for await (const line of createInterface({ input: process.stdin })) {
    const [key, value] = line.split(" ");
    if (messages.length === RECORDS_PER_SEND) await send();
    messages.push({ key, value });
  }
  await send();
  await producer.disconnect();
}

async function transact(id) {
  const createPartitioner = Partitioners.DefaultPartitioner;
  const settings = { transactionalId: id, idempotent: true, maxInFlightRequests: 1 };
  const producer = kafka.producer({ createPartitioner, ...settings });
  await producer.connect();
  let open = null;
  const steps = {
    send: (key, value) => open.send({ topic, messages: [{ key, value }] }),
    offset: (offset) => {
      const topics = [{ topic: `${topic}-in`, partitions: [{ partition: 0, offset }] }];
      return open.sendOffsets({ consumerGroupId: id, topics });
    },
    commit: () => open.commit(),
    abort: () => open.abort(),
  };
  for await (const line of createInterface({ input: process.stdin })) {
    const [step, ...words] = line.split(" ");
    if (!open?.isActive()) open = await producer.transaction();
    await steps[step](...words);
  }
  await producer.disconnect();
}

async function consumeInGroup(groupId) {
  // After a broker's death it joins as a new member, and waits for its old self to expire.
  const timing = { sessionTimeout: 6000, heartbeatInterval: 200, maxWaitTimeInMs: 200 };
  const consumer = kafka.consumer({ groupId, ...timing });
  process.once("SIGTERM", () => consumer.disconnect().then(() => process.exit()));
  await consumer.connect();
  await consumer.subscribe({ topics: [topic], fromBeginning: true });
  await consumer.run({
    eachMessage: async ({ partition, message }) =>
      console.log(`${partition} ${message.offset} ${message.key ?? ""} ${message.value}`),
  });
}

// kafkajs can consume only as a member of a group.
const commands = { produce, transact, consume: () => consumeInGroup(topic), group: consumeInGroup };
await commands[command](...rest);
