import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.Writer;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.HexFormat;
import org.apache.kafka.common.utils.Utils;

/** Asks questions of codec_driver.c, which holds our codec. */
final class Driver implements AutoCloseable {
    static final ObjectMapper JSON =
            new ObjectMapper().enable(DeserializationFeature.USE_LONG_FOR_INTS);

    private final Process process;
    private final Writer questions;
    private final BufferedReader answers;

    Driver(String program) throws IOException {
        process = new ProcessBuilder(program).redirectError(ProcessBuilder.Redirect.INHERIT).start();
        questions = process.outputWriter(StandardCharsets.UTF_8);
        answers = process.inputReader(StandardCharsets.UTF_8);
    }

    JsonNode ask(String operation, ObjectNode arguments) throws IOException {
        questions.write(arguments.deepCopy().put("op", operation) + "\n");
        questions.flush();
        String answer = answers.readLine();
        if (answer == null) throw new AssertionError("the driver died in " + operation);
        return JSON.readTree(answer);
    }

    @Override
    public void close() throws IOException {
        questions.close();
        int status = process.onExit().join().exitValue();
        if (status != 0) throw new AssertionError("the driver exited with " + status);
    }

    static ObjectNode object() {
        return JSON.createObjectNode();
    }

    static String hex(byte[] bytes) {
        return bytes == null ? null : HexFormat.of().formatHex(bytes);
    }

    static String hex(ByteBuffer bytes) {
        return hex(Utils.toNullableArray(bytes));
    }

    static ByteBuffer bytes(JsonNode hex) {
        return ByteBuffer.wrap(HexFormat.of().parseHex(hex.asText()));
    }
}
