import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.clients.producer.RecordMetadata;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.WakeupException;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;

/** Drives the Java client. The commands are described in drivers.py. */
public final class Driver {
    private Driver() {}

    public static void main(String[] args) throws Exception {
        Properties settings = new Properties();
        settings.put("bootstrap.servers", args[1]);
        settings.put("auto.offset.reset", "earliest");
        if (System.getenv("DRIVER_CA") != null) secure(settings);
        switch (args[0]) {
            case "produce" -> produce(settings, args[2], args[3]);
            case "consume" -> consume(settings, args[2]);
            case "group" -> consumeInGroup(settings, args[2], args[3], args[4]);
            case "transact" -> transact(settings, args[2], args[3]);
            default -> throw new IllegalArgumentException("unknown command " + args[0]);
        }
    }

    private static void secure(Properties settings) {
        String mechanism = System.getenv("DRIVER_MECHANISM");
        settings.put("security.protocol", "SASL_SSL");
        settings.put("ssl.truststore.type", "PEM");
        settings.put("ssl.truststore.location", System.getenv("DRIVER_CA"));
        settings.put("sasl.mechanism", mechanism);
        settings.put(
                "sasl.jaas.config",
                "org.apache.kafka.common.security.%sLoginModule required username='%s' password='%s';"
                        .formatted(
                                mechanism.equals("PLAIN") ? "plain.Plain" : "scram.Scram",
                                System.getenv("DRIVER_USER"),
                                System.getenv("DRIVER_PASSWORD")));
    }

    private static void produce(Properties settings, String topic, String codec)
            throws IOException, ExecutionException, InterruptedException {
        settings.put("compression.type", codec);
        var input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        var text = new StringSerializer();
        List<Future<RecordMetadata>> answers = new ArrayList<>();
        try (var producer = new KafkaProducer<>(settings, text, text)) {
            for (String line = input.readLine(); line != null; line = input.readLine()) {
                String[] fields = line.split(" ", 2);
                answers.add(producer.send(new ProducerRecord<>(topic, fields[0], fields[1])));
            }
        }
        for (Future<RecordMetadata> answer : answers) answer.get();
    }

    private static void transact(Properties settings, String topic, String id)
            throws IOException, ExecutionException, InterruptedException {
        settings.put("transactional.id", id);
        settings.put("group.id", id);
        var input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        var text = new StringSerializer();
        var unread = new StringDeserializer();
        try (var producer = new KafkaProducer<>(settings, text, text);
                var consumer = new KafkaConsumer<>(settings, unread, unread)) {
            producer.initTransactions();
            boolean isOpen = false;
            for (String line = input.readLine(); line != null; line = input.readLine()) {
                String[] words = line.split(" ");
                if (!isOpen) producer.beginTransaction();
                isOpen = words.length > 1;
                switch (words[0]) {
                    case "send" ->
                            producer.send(new ProducerRecord<>(topic, words[1], words[2])).get();
                    case "offset" -> producer.sendOffsetsToTransaction(
                            Map.of(new TopicPartition(topic + "-in", 0),
                                    new OffsetAndMetadata(Long.parseLong(words[1]))),
                            consumer.groupMetadata());
                    case "commit" -> producer.commitTransaction();
                    case "abort" -> producer.abortTransaction();
                    default -> throw new IllegalArgumentException("unknown step " + line);
                }
            }
        }
    }

    private static void consume(Properties settings, String topic) {
        settings.put("isolation.level", "read_committed");
        var text = new StringDeserializer();
        var consumer = new KafkaConsumer<>(settings, text, text);
        consumer.assign(consumer.partitionsFor(topic).stream()
                .map(partition -> new TopicPartition(topic, partition.partition()))
                .toList());
        printUntilStopped(consumer);
    }

    private static void consumeInGroup(
            Properties settings, String topic, String group, String protocol) {
        settings.put("group.id", group);
        settings.put("group.protocol", protocol);
        settings.put("auto.commit.interval.ms", "200");
        if (protocol.equals("classic")) settings.put("heartbeat.interval.ms", "200");
        var text = new StringDeserializer();
        var consumer = new KafkaConsumer<>(settings, text, text);
        consumer.subscribe(List.of(topic));
        printUntilStopped(consumer);
    }

    private static void printUntilStopped(KafkaConsumer<String, String> consumer) {
        Thread polling = Thread.currentThread();
        Runtime.getRuntime().addShutdownHook(new Thread(() -> {
            consumer.wakeup();
            try {
                polling.join();
            } catch (InterruptedException interrupted) {
                Thread.currentThread().interrupt();
            }
        }));
        try (consumer) {
            while (true) {
                for (ConsumerRecord<String, String> r : consumer.poll(Duration.ofMillis(200))) {
                    String key = r.key() == null ? "" : r.key();
                    System.out.println(
                            r.partition() + " " + r.offset() + " " + key + " " + r.value());
                }
            }
        } catch (WakeupException stopped) {
            System.out.flush();
        }
    }
}
