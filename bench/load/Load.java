import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Properties;
import java.util.StringJoiner;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.IntStream;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.ByteArraySerializer;
import org.apache.kafka.common.serialization.ByteBufferDeserializer;

/** A load generator on kafka-clients: the twin of load.c, driven by bench/clients.py. */
public final class Load {
    private static final long STALL_MS_MAX = 120_000;
    private static final BufferedReader INPUT =
        new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    private static byte[] payload;
    private static boolean hasInitialisedTransactions;

    /** One produce command. The main thread sends; the client's thread counts the answers. */
    private static final class Run {
        private final long rate;
        private final long[] latencyNs; // By record, 0 until answered; empty when unpaced.
        private final long startNs;
        private int acknowledged;
        private int failed;
        private String error = "";

        Run(int records, long rate) {
            this.rate = rate;
            latencyNs = new long[rate > 0 ? records : 0];
            startNs = System.nanoTime();
        }

        long dueNs(int record) {
            return startNs + record * 1_000_000_000L / rate;
        }

        synchronized void answered(int record, Exception failure) {
            if (failure == null) {
                acknowledged++;
            } else {
                failed++;
                error = failure.getClass().getSimpleName();
            }
            if (rate > 0) latencyNs[record] = System.nanoTime() - dueNs(record);
        }

        synchronized int answers() {
            return acknowledged + failed;
        }

        synchronized String json(int sent, StringJoiner latencies) {
            long now = System.nanoTime();
            for (int i = 0; rate > 0 && i < sent; i++) {
                long ns = latencyNs[i] != 0 ? latencyNs[i] : dueNs(i) - now;
                latencies.add(Long.toString(ns / 1000));
            }
            return String.format(Locale.ROOT,
                "{\"sent\": %d, \"acknowledged\": %d, \"failed\": %d, \"error\": \"%s\","
                    + " \"seconds\": %.6f, \"latencies_us\": [%s]}",
                sent, acknowledged, failed, error, (now - startNs) / 1e9, latencies);
        }
    }

    private static String[] expect(String line, String command, int arguments) {
        String[] words = line.split(" ");
        if (words.length != arguments + 1 || !words[0].equals(command))
            throw new IllegalArgumentException("expected " + command + ", got: " + line);
        return words;
    }

    private static byte[][] values(int size) {
        byte[][] values = new byte[payload.length / size][];
        Arrays.setAll(values, i -> Arrays.copyOfRange(payload, i * size, (i + 1) * size));
        return values;
    }

    private static void produce(KafkaProducer<byte[], byte[]> producer, String[] words)
        throws IOException {
        int partitions = Integer.parseInt(words[2]);
        int records = Integer.parseInt(words[3]);
        byte[][] values = values(Integer.parseInt(words[4]));
        Run run = new Run(records, Long.parseLong(words[5]));

        long patienceMs = STALL_MS_MAX;
        int sent = 0;
        for (; sent < records; sent++) {
            if (run.rate > 0 && sent % (1 + run.rate / 1000) == 0 && INPUT.ready()) {
                patienceMs = Long.parseLong(expect(INPUT.readLine(), "stop", 1)[1]);
                break;
            }
            while (run.rate > 0 && System.nanoTime() < run.dueNs(sent))
                LockSupport.parkNanos(run.dueNs(sent) - System.nanoTime());
            int record = sent;
            byte[] value = values[sent % values.length];
            if (run.rate > 0)
                ByteBuffer.wrap(value).order(ByteOrder.nativeOrder())
                    .putLong(run.dueNs(sent)).putLong(sent);
            producer.send(new ProducerRecord<>(words[1], sent % partitions, null, value),
                (metadata, failure) -> run.answered(record, failure));
        }
        if (run.rate == 0) producer.flush(); // Cuts the last linger short.
        long deadline = System.nanoTime() + patienceMs * 1_000_000;
        while (run.answers() < sent && System.nanoTime() < deadline)
            LockSupport.parkNanos(1_000_000);
        System.out.println(run.json(sent, new StringJoiner(",")));
        producer.flush();
    }

    private static void transact(KafkaProducer<byte[], byte[]> producer, String[] words) {
        if (!hasInitialisedTransactions) producer.initTransactions();
        hasInitialisedTransactions = true;
        int partitions = Integer.parseInt(words[2]);
        int count = Integer.parseInt(words[3]);
        byte[][] values = values(Integer.parseInt(words[4]));
        Run run = new Run(0, 0);
        long deadline = run.startNs + Long.parseLong(words[5]) * 1_000_000;
        StringJoiner latencies = new StringJoiner(",");
        int sent = 0;
        for (int done = 0; done < count && System.nanoTime() < deadline; done++) {
            long began = System.nanoTime();
            producer.beginTransaction();
            for (int partition = 0; partition < partitions; partition++) {
                byte[] value = values[sent++ % values.length];
                producer.send(new ProducerRecord<>(words[1], partition, null, value),
                    (metadata, failure) -> run.answered(0, failure));
            }
            producer.commitTransaction();
            latencies.add(Long.toString((System.nanoTime() - began) / 1000));
        }
        System.out.println(run.json(sent, latencies));
    }

    private static void consume(KafkaConsumer<ByteBuffer, ByteBuffer> consumer, String[] words) {
        List<TopicPartition> partitions = IntStream.range(0, Integer.parseInt(words[2]))
            .mapToObj(partition -> new TopicPartition(words[1], partition)).toList();
        int records = Integer.parseInt(words[3]);
        long[] latencyUs = new long[words[4].equals("0") ? 0 : records];
        long start = System.nanoTime();
        consumer.assign(partitions);
        partitions.forEach(partition -> consumer.seek(partition, 0));

        long received = 0;
        long bytes = 0;
        long progress = start;
        while (received < records && System.nanoTime() - progress < STALL_MS_MAX * 1_000_000) {
            var polled = consumer.poll(Duration.ofMillis(100));
            for (var record : polled) {
                bytes += record.serializedValueSize();
                if (latencyUs.length == 0) continue;
                ByteBuffer stamp = record.value().order(ByteOrder.nativeOrder());
                long dueNs = stamp.getLong();
                latencyUs[Math.toIntExact(stamp.getLong())] = (System.nanoTime() - dueNs) / 1000;
            }
            received += polled.count();
            if (!polled.isEmpty()) progress = System.nanoTime();
        }
        double seconds = (System.nanoTime() - start) / 1e9;
        consumer.assign(List.of());
        System.out.println(String.format(Locale.ROOT,
            "{\"records\": %d, \"bytes\": %d, \"seconds\": %.6f, \"latencies_us\": %s}",
            received, bytes, seconds, Arrays.toString(latencyUs)));
    }

    private static String clientVersion() throws IOException {
        Properties build = new Properties();
        try (var file = KafkaProducer.class.getResourceAsStream("/kafka/kafka-version.properties")) {
            build.load(file);
        }
        return build.getProperty("version");
    }

    public static void main(String[] arguments) throws IOException {
        Properties settings = new Properties();
        payload = Files.readAllBytes(Path.of(arguments[1]));
        for (int i = 2; i < arguments.length; i++) {
            String[] pair = arguments[i].split("=", 2);
            settings.put(pair[0], pair[1]);
        }
        String hello = "{\"version\": \"" + clientVersion() + "\"}";
        if (arguments[0].equals("producer")) {
            var bytes = new ByteArraySerializer();
            try (var producer = new KafkaProducer<>(settings, bytes, bytes)) {
                System.out.println(hello);
                for (String line = INPUT.readLine(); line != null; line = INPUT.readLine()) {
                    if (line.startsWith("transact ")) transact(producer, expect(line, "transact", 5));
                    else produce(producer, expect(line, "produce", 5));
                }
            }
        } else {
            var buffers = new ByteBufferDeserializer();
            try (var consumer = new KafkaConsumer<>(settings, buffers, buffers)) {
                System.out.println(hello);
                for (String line = INPUT.readLine(); line != null; line = INPUT.readLine())
                    consume(consumer, expect(line, "consume", 4));
            }
        }
    }
}
