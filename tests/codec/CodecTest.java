import java.util.Objects;
import org.apache.kafka.common.protocol.Errors;

/** Compares our codec with Kafka's Java code. The one argument is the driver's path. */
public final class CodecTest {
    private CodecTest() {}

    public static void main(String[] args) throws Exception {
        try (Driver driver = new Driver(args[0])) {
            checkErrorCodes(driver);
            new MessageChecks(driver).run();
            new BatchChecks(driver).run();
        }
    }

    private static void checkErrorCodes(Driver driver) throws Exception {
        var errors = driver.ask("errors", Driver.object());
        for (var error : errors.properties()) {
            same(error.getKey(), Errors.forCode(error.getValue().shortValue()).name(), error.getKey());
        }
        System.out.println(errors.size() + " error codes match");
    }

    static void same(String what, Object kafka, Object ours) {
        if (!Objects.equals(kafka, ours)) {
            throw new AssertionError(
                    "%s\n  Kafka: %.2000s\n  ours:  %.2000s".formatted(what, kafka, ours));
        }
    }
}
