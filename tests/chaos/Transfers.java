import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;

/** The Java twin of processor.py. Arguments: BOOTSTRAP SOURCE LEDGER. */
public final class Transfers {
    private static final int ACCOUNTS = 30;
    private static final int PARTITIONS = 3;
    private static final double ABORT_SHARE = 0.1;

    private static Map<String, Object> settings(String bootstrap, Map<String, Object> own) {
        Map<String, Object> settings = new HashMap<>(own);
        settings.putAll(Map.of("bootstrap.servers", bootstrap, "request.timeout.ms", 1000,
            "retry.backoff.ms", 20, "retry.backoff.max.ms", 100,
            "reconnect.backoff.ms", 20, "reconnect.backoff.max.ms", 100,
            "socket.connection.setup.timeout.ms", 1000,
            "socket.connection.setup.timeout.max.ms", 1000));
        return settings;
    }

    private static void rewind(KafkaConsumer<String, String> consumer) {
        consumer.committed(consumer.assignment()).forEach(
            (partition, committed) -> consumer.seek(partition, committed == null ? 0 : committed.offset()));
    }

    private static void transact(KafkaConsumer<String, String> consumer,
        KafkaProducer<String, String> producer, String ledger, String transaction) {
        var inputs = consumer.poll(Duration.ofMillis(100));
        if (inputs.isEmpty()) return;
        producer.beginTransaction();
        for (var input : inputs) {
            int number = Integer.parseInt(input.value().split(":")[1]);
            int amount = 1 + number % 97;
            for (int side = 0; side < 2; side++) {
                int account = (number + side) % ACCOUNTS;
                String entry = String.join(" ", input.value(), Integer.toString(account),
                    Integer.toString(side == 0 ? -amount : amount), transaction);
                producer.send(new ProducerRecord<>(ledger, account % PARTITIONS, null, entry));
            }
        }
        producer.sendOffsetsToTransaction(inputs.nextOffsets(), consumer.groupMetadata());
        if (transaction.endsWith("!")) {
            producer.flush();
            producer.abortTransaction();
            rewind(consumer);
        } else {
            producer.commitTransaction();
        }
    }

    public static void main(String[] arguments) throws InterruptedException {
        var reading = settings(arguments[0], Map.of("group.id", "java", "group.protocol", "consumer",
            "enable.auto.commit", false, "isolation.level", "read_committed",
            "auto.offset.reset", "earliest", "fetch.max.wait.ms", 100));
        var writing = settings(arguments[0], Map.of("transactional.id", "java", "linger.ms", 0));
        var consumer = new KafkaConsumer<>(reading, new StringDeserializer(), new StringDeserializer());
        consumer.subscribe(List.of(arguments[1]));
        Random random = new Random(1);
        for (long attempt = 0;;) {
            var producer = new KafkaProducer<>(writing, new StringSerializer(), new StringSerializer());
            try {
                producer.initTransactions();
                rewind(consumer);
                while (true) {
                    String mark = random.nextDouble() < ABORT_SHARE ? "!" : "";
                    transact(consumer, producer, arguments[2], attempt++ + mark);
                    Thread.sleep(20);
                }
            } catch (KafkaException error) {
                error.printStackTrace();
                producer.close(Duration.ZERO);
            }
        }
    }
}
