import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.TreeMap;
import org.apache.kafka.common.protocol.types.Field;
import org.apache.kafka.common.protocol.types.Schema;
import org.apache.kafka.common.protocol.types.TaggedFields;
import org.apache.kafka.common.protocol.types.Type;

/** A field of one version of a message, as Kafka's own schema objects describe it. */
record KafkaField(String name, Type type, int tag) {
    /** In wire order. */
    static List<KafkaField> of(Schema schema) {
        List<KafkaField> fields = new ArrayList<>();
        for (var bound : schema.fields()) {
            Field field = bound.def;
            if (field.type instanceof TaggedFields tagged) {
                new TreeMap<>(tagged.fields())
                        .forEach((tag, each) -> fields.add(new KafkaField(each.name, each.type, tag)));
            } else {
                fields.add(new KafkaField(field.name, field.type, -1));
            }
        }
        return fields;
    }

    /** The same lines as struct_describe in values.c. */
    static void describe(Schema schema, String path, List<String> lines) {
        for (KafkaField field : of(schema)) {
            String name = path + "." + field.name;
            lines.add("%s %s%s%s tag=%d".formatted(name, field.type.isArray() ? "[]" : "",
                    field.kind(), field.type.isNullable() ? " nullable" : "", field.tag));
            if (field.element() instanceof Schema nested) describe(nested, name, lines);
        }
    }

    Type element() {
        return type.arrayElementType().orElse(type);
    }

    String kind() {
        if (element() instanceof Schema) return "struct";
        return element().toString().toLowerCase(Locale.ROOT).replaceAll("compact_|nullable_", "");
    }
}
