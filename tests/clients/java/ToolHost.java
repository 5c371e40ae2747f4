import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.BufferedReader;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.lang.reflect.InvocationTargetException;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import org.apache.kafka.common.utils.internals.Exit;

/**
 * Runs Kafka's tools one after another, which spares each the start of a JVM. Reads a Call from
 * each line of JSON, and answers with an Outcome.
 */
public final class ToolHost {
    public record Call(String mainClass, String[] arguments, String input) {}

    public record Outcome(int status, String output, String errors) {}

    private static final class Exited extends Error {
        private static final long serialVersionUID = 1;
    }

    // The streams stay the same objects, since some tools keep them in static fields.
    private static final ByteArrayOutputStream OUTPUT = new ByteArrayOutputStream();
    private static final ByteArrayOutputStream ERRORS = new ByteArrayOutputStream();
    private static final List<Runnable> SHUTDOWN_HOOKS = new ArrayList<>();
    private static Integer status;

    private ToolHost() {}

    public static void main(String[] args) throws IOException, ReflectiveOperationException {
        var calls = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        PrintStream outcomes = System.out;
        System.setOut(new PrintStream(OUTPUT, true, StandardCharsets.UTF_8));
        System.setErr(new PrintStream(ERRORS, true, StandardCharsets.UTF_8));
        Exit.setExitProcedure(ToolHost::exit);
        Exit.setHaltProcedure(ToolHost::exit);
        Exit.setShutdownHookAdder((name, hook) -> SHUTDOWN_HOOKS.add(hook));
        var json = new ObjectMapper();
        for (String line = calls.readLine(); line != null; line = calls.readLine()) {
            outcomes.println(json.writeValueAsString(run(json.readValue(line, Call.class))));
        }
    }

    /** A tool may catch Exited and exit again; a real process would have ended at the first. */
    private static void exit(int code, String message) {
        if (status == null) status = code;
        throw new Exited();
    }

    private static Outcome run(Call call) throws ReflectiveOperationException {
        OUTPUT.reset();
        ERRORS.reset();
        SHUTDOWN_HOOKS.clear();
        status = null;
        System.setIn(new ByteArrayInputStream(call.input().getBytes(StandardCharsets.UTF_8)));
        try {
            Class.forName(call.mainClass())
                    .getMethod("main", String[].class)
                    .invoke(null, (Object) call.arguments());
        } catch (InvocationTargetException thrown) {
            if (status == null) {
                status = 1;
                thrown.getCause().printStackTrace();
            }
        }
        SHUTDOWN_HOOKS.forEach(Runnable::run);
        return new Outcome(
                status == null ? 0 : status,
                OUTPUT.toString(StandardCharsets.UTF_8),
                ERRORS.toString(StandardCharsets.UTF_8));
    }
}
