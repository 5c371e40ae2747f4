import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.github.luben.zstd.ZstdInputStream;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Random;
import java.util.function.Consumer;
import java.util.zip.CRC32C;
import org.apache.kafka.common.compress.Compression;
import org.apache.kafka.common.header.Header;
import org.apache.kafka.common.header.internals.RecordHeader;
import org.apache.kafka.common.record.TimestampType;
import org.apache.kafka.common.record.internal.CompressionType;
import org.apache.kafka.common.record.internal.MemoryRecords;
import org.apache.kafka.common.record.internal.RecordBatch;
import org.apache.kafka.common.record.internal.SimpleRecord;
import org.apache.kafka.common.utils.Utils;

/** Batches of each codec in both directions, and our verdicts on bad ones beside Kafka's. */
record BatchChecks(Driver driver) {
    private static final int AT_CRC = 17;
    private static final int AT_ATTRIBUTES = 21;
    private static final int HEADER_BYTES = 61;
    private static final int MUTATIONS = 1500;

    void run() throws Exception {
        for (CompressionType codec : CompressionType.values()) {
            Random random = new Random(codec.id);
            for (int i = 0; i < 20; i++) checkBothWays(codec, batch(random, codec, 1 + i * i, 40));
            checkBothWays(codec, batch(random, codec, 3, 1_200_000));
            checkFaults(codec, batch(random, codec, 20, 40));
            int accepted = checkMutations(codec, random);
            System.out.printf("%s batches match; %d of %d mutated ones were accepted%n",
                    codec, accepted, MUTATIONS);
        }
    }

    private static byte[] text(Random random, int sizeMax) {
        if (sizeMax < 100 && random.nextInt(5) == 0) return null;
        byte[] bytes = new byte[random.nextInt(sizeMax)];
        for (int i = 0; i < bytes.length; i++) bytes[i] = (byte) ('a' + random.nextInt(4));
        return bytes;
    }

    private static byte[] batch(Random random, CompressionType codec, int count, int valueMax) {
        SimpleRecord[] records = new SimpleRecord[count];
        for (int i = 0; i < count; i++) {
            Header[] headers = new Header[random.nextInt(3)];
            Arrays.setAll(headers, h -> new RecordHeader("é" + h, text(random, 10)));
            records[i] = new SimpleRecord(KafkaValidator.NOW + random.nextInt(2000) - 1000,
                    text(random, 10), text(random, valueMax), headers);
        }
        return Utils.toArray(MemoryRecords.withRecords(RecordBatch.MAGIC_VALUE_V2, 0,
                Compression.of(codec).build(), TimestampType.CREATE_TIME, random.nextLong(1L << 50),
                (short) random.nextInt(100), random.nextInt(1 << 30), random.nextInt(100), false,
                records).buffer());
    }

    private static ObjectNode readWithKafka(ByteBuffer bytes) {
        RecordBatch batch = MemoryRecords.readableRecords(bytes).batches().iterator().next();
        batch.ensureValid();
        ObjectNode json = Driver.object().put("base_offset", batch.baseOffset())
                .put("leader_epoch", (long) batch.partitionLeaderEpoch())
                .put("codec", (long) batch.compressionType().id)
                .put("max_timestamp", batch.maxTimestamp())
                .put("producer_id", batch.producerId())
                .put("producer_epoch", (long) batch.producerEpoch())
                .put("base_sequence", (long) batch.baseSequence());
        ArrayNode records = json.putArray("records");
        for (var record : batch) {
            ArrayNode headers = records.addObject().put("offset", record.offset())
                    .put("timestamp", record.timestamp()).put("key", Driver.hex(record.key()))
                    .put("value", Driver.hex(record.value())).putArray("headers");
            for (Header header : record.headers()) {
                headers.addObject().put("value", Driver.hex(header.value()))
                        .put("key", Driver.hex(header.key().getBytes(StandardCharsets.UTF_8)));
            }
        }
        return json;
    }

    private JsonNode validate(byte[] batch, KafkaValidator rules) throws Exception {
        return driver.ask("validate_batch", Driver.object().put("batch", Driver.hex(batch))
                .put("produce_version", rules.produceVersion()).put("compacted", rules.compacted())
                .put("timestamp_min", KafkaValidator.NOW - rules.timestampSpan())
                .put("timestamp_max", KafkaValidator.NOW + rules.timestampSpan()));
    }

    private void checkBothWays(CompressionType codec, byte[] batch) throws Exception {
        JsonNode verdict = validate(batch, KafkaValidator.LENIENT);
        CodecTest.same(codec + ": refusal", "", verdict.get("message").asText());
        CodecTest.same(codec + ": validated", Driver.hex(batch), verdict.get("batch").asText());

        ByteBuffer stored = ByteBuffer.wrap(batch).putLong(0, 1L << 40);
        ObjectNode content = readWithKafka(stored);
        CodecTest.same(codec + ": as we read Kafka's", content,
                driver.ask("read_batch", Driver.object().put("batch", Driver.hex(batch))));
        ByteBuffer ours = Driver.bytes(driver.ask("write_batch", content));
        CodecTest.same(codec + ": as Kafka reads ours", content, readWithKafka(ours));
        if (codec == CompressionType.NONE) CodecTest.same("an uncompressed batch", stored, ours);
    }

    private static byte[] edited(byte[] batch, Consumer<ByteBuffer> edit) {
        ByteBuffer copy = ByteBuffer.wrap(batch.clone());
        edit.accept(copy);
        CRC32C crc = new CRC32C();
        crc.update(copy.array(), AT_ATTRIBUTES, batch.length - AT_ATTRIBUTES);
        return copy.putInt(AT_CRC, (int) crc.getValue()).array();
    }

    private void checkFaults(CompressionType codec, byte[] good) throws Exception {
        Map<String, byte[]> faults = new LinkedHashMap<>();
        faults.put("none", good);
        faults.put("empty", new byte[0]);
        faults.put("cut short", Arrays.copyOf(good, good.length - 1));
        faults.put("two batches", ByteBuffer.allocate(2 * good.length).put(good).put(good).array());
        faults.put("wrong CRC", ByteBuffer.wrap(good.clone()).putInt(AT_CRC, 1).array());
        faults.put("base offset", edited(good, b -> b.putLong(0, 5)));
        faults.put("tiny length", edited(good, b -> b.putInt(8, 13)));
        faults.put("negative length", edited(good, b -> b.putInt(8, -1)));
        faults.put("huge length", edited(good, b -> b.putInt(8, 1 << 30)));
        faults.put("magic 1", edited(good, b -> b.put(16, (byte) 1)));
        faults.put("magic 3", edited(good, b -> b.put(16, (byte) 3)));
        faults.put("control", edited(good, b -> b.put(22, (byte) (codec.id | 0x20))));
        faults.put("last offset delta", edited(good, b -> b.putInt(23, 20)));
        faults.put("negative sequence", edited(good, b -> b.putInt(53, -1)));
        faults.put("no records", edited(good, b -> b.putInt(23, -1).putInt(57, 0)));
        faults.put("count too low", edited(good, b -> b.putInt(23, 18).putInt(57, 19)));
        for (var fault : faults.entrySet()) {
            sameVerdict(codec + ", " + fault.getKey(), fault.getValue(), KafkaValidator.LENIENT);
        }
        sameVerdict(codec + ", Produce 6", good, new KafkaValidator((short) 6, false, 5000));
        sameVerdict(codec + ", no key", good, new KafkaValidator((short) 7, true, 5000));
        sameVerdict(codec + ", timestamp", good, new KafkaValidator((short) 7, false, 500));
        sameVerdict(codec + ", both", good, new KafkaValidator((short) 7, true, 500));

        JsonNode repaired = validate(edited(good, b -> b.putLong(35, -1)), KafkaValidator.LENIENT);
        CodecTest.same(codec + ": max timestamp", Driver.hex(good), repaired.get("batch").asText());
    }

    private void sameVerdict(String label, byte[] batch, KafkaValidator rules) throws Exception {
        CodecTest.same(label, rules.verdict(batch).name(), validate(batch, rules).get("error").asText());
    }

    /** Debian 12's libzstd decodes some damaged frames that the newer one in Kafka refuses. */
    private static boolean failsNewerZstd(byte[] batch) {
        var payload = new ByteArrayInputStream(batch, HEADER_BYTES, batch.length - HEADER_BYTES);
        try (var stream = new ZstdInputStream(payload)) {
            stream.readAllBytes();
            return false;
        } catch (IOException e) {
            return e.getMessage().equals("Data corruption detected");
        }
    }

    /** Whatever we store, Kafka must accept, and a Java consumer must be able to read. */
    private int checkMutations(CompressionType codec, Random random) throws Exception {
        int accepted = 0;
        int excused = 0;
        for (int i = 0; i < MUTATIONS; i++) {
            byte[] batch = edited(batch(random, codec, 4, 40), bytes -> {
                int at = random.nextInt(bytes.limit());
                bytes.put(at, (byte) (bytes.get(at) ^ 1 << random.nextInt(8)));
            });
            JsonNode verdict = validate(batch, KafkaValidator.LENIENT);
            if (!verdict.get("error").asText().equals("NONE")) continue;
            ByteBuffer stored = Driver.bytes(verdict.get("batch"));
            String label = codec + ": " + Driver.hex(batch);
            if (codec == CompressionType.ZSTD && failsNewerZstd(stored.array())) {
                if (++excused > MUTATIONS / 20) throw new AssertionError("too many like " + label);
                continue;
            }
            CodecTest.same(label, "NONE", KafkaValidator.LENIENT.verdict(stored.array()).name());
            JsonNode ours = driver.ask("read_batch", Driver.object().set("batch", verdict.get("batch")));
            // Java replaces what is not UTF-8 in a header's key, so keys are left out.
            CodecTest.same(label, readWithKafka(stored).findValues("value"), ours.findValues("value"));
            accepted++;
        }
        return accepted;
    }
}
