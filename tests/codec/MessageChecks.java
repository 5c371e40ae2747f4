import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import org.apache.kafka.common.message.RequestHeaderData;
import org.apache.kafka.common.message.ResponseHeaderData;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.ApiMessage;
import org.apache.kafka.common.protocol.ByteBufferAccessor;
import org.apache.kafka.common.protocol.Message;
import org.apache.kafka.common.protocol.MessageUtil;
import org.apache.kafka.common.protocol.types.RawTaggedField;
import org.apache.kafka.common.protocol.types.Schema;

/** Every version of every Kafka API in our schemas, with its header, in both directions. */
record MessageChecks(Driver driver) {
    private static final int FIRST_OWN_KEY = 1000;
    private static final int SEEDS = 24;

    private record Subject(ApiKeys api, short version, boolean request) {
        Schema schema() {
            var type = api.messageType;
            return (request ? type.requestSchemas() : type.responseSchemas())[version];
        }

        ApiMessage newMessage() {
            return request ? api.messageType.newRequest() : api.messageType.newResponse();
        }

        short headerVersion() {
            return request ? api.requestHeaderVersion(version) : api.responseHeaderVersion(version);
        }

        ObjectNode question() {
            return Driver.object().put("key", api.id).put("version", version).put("request", request);
        }

        @Override
        public String toString() {
            return api.name + (request ? " request v" : " response v") + version;
        }
    }

    void run() throws Exception {
        int apis = 0;
        int versions = 0;
        for (JsonNode ours : driver.ask("apis", Driver.object())) {
            if (ours.get("key").asInt() >= FIRST_OWN_KEY) continue;
            ApiKeys api = ApiKeys.forId(ours.get("key").asInt());
            CodecTest.same("the name of key " + api.id, api.name, ours.get("name").asText());
            for (short v = ours.get("min").shortValue(); v <= ours.get("max").shortValue(); v++) {
                check(new Subject(api, v, true));
                check(new Subject(api, v, false));
                versions++;
            }
            apis++;
        }
        if (apis == 0) throw new AssertionError("the driver lists no API");
        System.out.println(versions + " versions of " + apis + " APIs match");
    }

    private void check(Subject subject) throws Exception {
        checkLayout(subject);
        for (int seed = 0; seed < SEEDS; seed++) {
            var style = seed % 2 == 0 ? Filler.Style.MIXED : Filler.Style.values()[seed / 2 % 3];
            checkValues(subject, new Filler(new Random(seed), style, seed >= SEEDS / 2),
                    subject + ", seed " + seed + ", " + style);
        }
    }

    private void checkLayout(Subject subject) throws Exception {
        List<String> kafka = new ArrayList<>();
        KafkaField.describe(subject.schema(), "", kafka);
        if (subject.api == ApiKeys.FETCH) {
            kafka.replaceAll(line -> line.replace("records records nullable", "records records"));
        }
        JsonNode ours = driver.ask("describe", subject.question());
        for (int i = 0; i < Math.max(kafka.size(), ours.size()); i++) {
            CodecTest.same(subject + ": a field differs", i < kafka.size() ? kafka.get(i) : null,
                    ours.path(i).textValue());
        }
    }

    private void checkValues(Subject subject, Filler filler, String label) throws Exception {
        ApiMessage message = subject.newMessage();
        filler.fill(message, subject.schema());
        int id = filler.random().nextInt();
        String clientId = subject.request && id % 3 != 0 ? filler.string() : null;
        Message header = subject.request
                ? new RequestHeaderData().setRequestApiKey(subject.api.id)
                        .setRequestApiVersion(subject.version).setCorrelationId(id).setClientId(clientId)
                : new ResponseHeaderData().setCorrelationId(id);
        if (filler.unknownTags() && subject.headerVersion() == (subject.request ? 2 : 1)) {
            header.unknownTaggedFields().add(new RawTaggedField(7, filler.bytes()));
        }
        String frame = serialize(header, subject.headerVersion()) + serialize(message, subject.version);

        JsonNode decoded = driver.ask("decode", subject.question().put("frame", frame));
        CodecTest.same(label + ": decoding", null, decoded.get("error"));
        CodecTest.same(label + ": bytes left", 0, decoded.get("bytes_left").asInt());
        CodecTest.same(label + ": correlation id", id, decoded.get("correlation_id").asInt());
        CodecTest.same(label + ": client id", clientId, decoded.get("client_id").textValue());
        compare(label + ": ", Messages.toJson(message, true), decoded.get("body"));

        // Kafka's defaults are left out, so the bytes match only if ours are the same.
        ObjectNode question = subject.question().put("correlation_id", id).put("client_id", clientId);
        JsonNode encoded = driver.ask("encode", question.set("body", Messages.toJson(message, false)));
        if (!filler.unknownTags()) CodecTest.same(label + ": encoding", frame, encoded.asText());
        var input = new ByteBufferAccessor(Driver.bytes(encoded));
        ApiMessage readBack = subject.newMessage();
        header.read(input, subject.headerVersion());
        readBack.read(input, subject.version);
        CodecTest.same(label + ": as Kafka reads ours", Messages.toJson(message, true),
                Messages.toJson(readBack, true));
    }

    private static String serialize(Message message, short version) {
        return Driver.hex(MessageUtil.toByteBufferAccessor(message, version).buffer());
    }

    /** Kafka's side also has the fields of versions that we do not serve. */
    private static void compare(String path, JsonNode kafka, JsonNode ours) {
        if (ours.isObject() && kafka.isObject()) {
            for (var field : ours.properties()) {
                compare(path + "." + field.getKey(), kafka.path(field.getKey()), field.getValue());
            }
        } else if (ours.isArray() && kafka.isArray() && ours.size() == kafka.size()) {
            for (int i = 0; i < ours.size(); i++) {
                compare(path + "[" + i + "]", kafka.get(i), ours.get(i));
            }
        } else {
            CodecTest.same(path, kafka, ours);
        }
    }
}
