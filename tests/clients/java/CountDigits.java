import java.util.Properties;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsBuilder;

/**
 * A Kafka Streams application that counts the values in "numbers" by their last digit, and writes
 * each new count to "counts". Takes the bootstrap servers and a directory for its state.
 */
public final class CountDigits {
    private CountDigits() {}

    public static void main(String[] args) {
        Properties settings = new Properties();
        settings.put("application.id", "digits");
        settings.put("bootstrap.servers", args[0]);
        settings.put("state.dir", args[1]);
        settings.put("processing.guarantee", "exactly_once_v2");
        settings.put("replication.factor", "3");
        settings.put("default.key.serde", Serdes.StringSerde.class);
        settings.put("default.value.serde", Serdes.StringSerde.class);
        // Without a cache, each input has an output.
        settings.put("statestore.cache.max.bytes", "0");
        // A restart takes the place of the killed process at once.
        settings.put("group.instance.id", "only");
        settings.put("repartition.purge.interval.ms", "500");

        var builder = new StreamsBuilder();
        builder.<String, String>stream("numbers")
                .groupBy((key, number) -> number.substring(number.length() - 1))
                .count()
                .toStream()
                .mapValues(count -> count.toString())
                .to("counts");
        var streams = new KafkaStreams(builder.build(), settings);
        Runtime.getRuntime().addShutdownHook(new Thread(streams::close));
        streams.start();
    }
}
