import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.LongNode;
import com.fasterxml.jackson.databind.node.NullNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.fasterxml.jackson.databind.node.TextNode;
import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.nio.ByteBuffer;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.Locale;
import java.util.Map;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.protocol.Message;
import org.apache.kafka.common.record.internal.MemoryRecords;

/** Kafka's generated message classes as JSON, in the form that values.c reads and writes. */
final class Messages {
    private Messages() {}

    /** By snake_case name. */
    static Map<String, Field> members(Class<?> type) {
        Map<String, Field> members = new LinkedHashMap<>();
        for (Field member : type.getDeclaredFields()) {
            // The private members are bookkeeping; a message's fields are visible to its package.
            if ((member.getModifiers() & (Modifier.STATIC | Modifier.PRIVATE)) != 0) continue;
            member.setAccessible(true);
            String name = member.getName().replaceAll("([^A-Z])([A-Z])", "$1_$2");
            members.put(name.toLowerCase(Locale.ROOT), member);
        }
        return members;
    }

    static JsonNode toJson(Object value, boolean withDefaults) throws ReflectiveOperationException {
        if (value == null) return NullNode.instance;
        if (value instanceof Message message) return fieldsOf(message, withDefaults);
        if (value instanceof Collection<?> items) {
            ArrayNode array = Driver.JSON.createArrayNode();
            for (Object item : items) array.add(toJson(item, withDefaults));
            return array;
        }
        if (value instanceof Uuid id) {
            return new TextNode("%016x%016x".formatted(
                    id.getMostSignificantBits(), id.getLeastSignificantBits()));
        }
        if (value instanceof byte[] bytes) return new TextNode(Driver.hex(bytes));
        if (value instanceof ByteBuffer bytes) return new TextNode(Driver.hex(bytes));
        if (value instanceof MemoryRecords records) return toJson(records.buffer(), withDefaults);
        if (value instanceof Number n && !(value instanceof Double)) return new LongNode(n.longValue());
        return Driver.JSON.valueToTree(value);
    }

    private static JsonNode fieldsOf(Message message, boolean withDefaults)
            throws ReflectiveOperationException {
        Object defaults = message.getClass().getConstructor().newInstance();
        ObjectNode json = Driver.object();
        for (var entry : members(message.getClass()).entrySet()) {
            JsonNode value = toJson(entry.getValue().get(message), withDefaults);
            if (withDefaults || !value.equals(toJson(entry.getValue().get(defaults), false))) {
                json.set(entry.getKey(), value);
            }
        }
        return json;
    }
}
