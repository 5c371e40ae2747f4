import java.lang.reflect.Field;
import java.lang.reflect.ParameterizedType;
import java.lang.reflect.Type;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Random;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.message.FetchResponseData;
import org.apache.kafka.common.protocol.Message;
import org.apache.kafka.common.protocol.types.RawTaggedField;
import org.apache.kafka.common.protocol.types.Schema;
import org.apache.kafka.common.protocol.types.TaggedFields;
import org.apache.kafka.common.record.internal.MemoryRecords;

/** Gives seeded values to the fields that one version of a Kafka message has. */
record Filler(Random random, Style style, boolean unknownTags) {
    enum Style {
        /** Every field has a value. */
        FULL,
        /** Every struct is there, and all else is left at Kafka's default. */
        DEFAULTS,
        /** Every struct is there, and all else is null where it may be. */
        NULLS,
        /** Values, defaults, nulls and empties by chance. */
        MIXED
    }

    private static final String[] LETTERS = {"a", "Z", "-", "\"", "é", "潮", "🌊"};

    void fill(Message message, Schema schema) throws ReflectiveOperationException {
        var members = Messages.members(message.getClass());
        for (KafkaField field : KafkaField.of(schema)) {
            Field member = members.get(field.name());
            boolean isLeaf = !(field.element() instanceof Schema);
            // We never write these as null, which is also Kafka's default for them.
            boolean needsValue = message instanceof FetchResponseData.PartitionData
                    && field.name().equals("records");
            if (!needsValue && chance(Style.DEFAULTS, isLeaf)) continue;
            boolean isNull = !needsValue && field.type().isNullable() && chance(Style.NULLS, isLeaf);
            member.set(message, isNull ? null
                    : field.type().isArray() ? array(field, member) : value(field, member.getType()));
        }
        if (unknownTags && isFlexible(schema)) {
            message.unknownTaggedFields().add(new RawTaggedField(200, bytes()));
        }
    }

    static boolean isFlexible(Schema schema) {
        int count = schema.numFields();
        return count > 0 && schema.get(count - 1).def.type instanceof TaggedFields;
    }

    private boolean chance(Style always, boolean isLeaf) {
        return style == Style.MIXED ? random.nextInt(6) == 0 : style == always && isLeaf;
    }

    @SuppressWarnings("unchecked")
    private Object array(KafkaField field, Field member) throws ReflectiveOperationException {
        // Either a List<T>, or a class that extends a keyed collection of T.
        boolean isList = member.getType().isInterface();
        Type generic = isList ? member.getGenericType() : member.getType().getGenericSuperclass();
        var itemClass = (Class<?>) ((ParameterizedType) generic).getActualTypeArguments()[0];
        var items = (Collection<Object>)
                (isList ? new ArrayList<>() : member.getType().getConstructor().newInstance());
        int count = style == Style.MIXED ? random.nextInt(4) : 2;
        if (!(field.element() instanceof Schema) && random.nextInt(20) == 0) count = 130;
        for (int i = 0; i < count; i++) items.add(value(field, itemClass));
        return items;
    }

    private Object value(KafkaField field, Class<?> type) throws ReflectiveOperationException {
        switch (field.kind()) {
            case "boolean": return random.nextBoolean();
            case "int8": return (byte) random.nextInt();
            case "int16": return (short) random.nextInt();
            case "uint16": return random.nextInt(1 << 16);
            case "int32": return random.nextInt();
            case "uint32": return random.nextLong(1L << 32);
            case "int64": return random.nextLong();
            case "float64": return random.nextGaussian();
            case "uuid": return new Uuid(random.nextLong(), random.nextLong());
            case "string": return string();
            case "bytes": return type == ByteBuffer.class ? ByteBuffer.wrap(bytes()) : bytes();
            case "records": return MemoryRecords.readableRecords(ByteBuffer.wrap(bytes()));
            default:
                Message nested = (Message) type.getConstructor().newInstance();
                fill(nested, (Schema) field.element());
                return nested;
        }
    }

    /** Some are long enough to need a second byte for a compact length. */
    private int length() {
        if (random.nextInt(10) == 0) return 120 + random.nextInt(20);
        return random.nextInt(8) + (style == Style.MIXED ? 0 : 1);
    }

    String string() {
        StringBuilder text = new StringBuilder();
        for (int i = length(); i > 0; i--) text.append(LETTERS[random.nextInt(LETTERS.length)]);
        return text.toString();
    }

    byte[] bytes() {
        byte[] bytes = new byte[length()];
        random.nextBytes(bytes);
        return bytes;
    }
}
