import java.lang.reflect.Proxy;
import java.nio.ByteBuffer;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.compress.Compression;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.record.TimestampType;
import org.apache.kafka.common.record.internal.MemoryRecords;
import org.apache.kafka.common.record.internal.RecordBatch;
import org.apache.kafka.common.requests.ProduceRequest;
import org.apache.kafka.common.utils.Time;
import org.apache.kafka.common.utils.internals.BufferSupplier;
import org.apache.kafka.common.utils.internals.PrimitiveRef;
import org.apache.kafka.storage.internals.log.AppendOrigin;
import org.apache.kafka.storage.internals.log.LogValidator;
import org.apache.kafka.storage.internals.log.RecordValidationException;

/** Runs the checks that a Kafka broker makes on a produced batch, at a fixed time. */
record KafkaValidator(short produceVersion, boolean compacted, long timestampSpan) {
    static final long NOW = 1_800_000_000_000L;
    static final KafkaValidator LENIENT = new KafkaValidator((short) 7, false, NOW);

    Errors verdict(byte[] bytes) {
        MemoryRecords records = MemoryRecords.readableRecords(ByteBuffer.wrap(bytes.clone()));
        try {
            ProduceRequest.validateRecords(produceVersion, records);
            RecordBatch batch = records.batches().iterator().next();
            // Kafka makes this one check inside its log, which cannot be called alone.
            if (batch.baseOffset() != 0) return Errors.INVALID_RECORD;
            batch.ensureValid();
            new LogValidator(records, new TopicPartition("topic", 0), answering(Time.class, NOW),
                    batch.compressionType(), Compression.of(batch.compressionType()).build(),
                    compacted, RecordBatch.MAGIC_VALUE_V2, TimestampType.CREATE_TIME, timestampSpan,
                    timestampSpan, 0, AppendOrigin.CLIENT)
                    .validateMessagesAndAssignOffsets(PrimitiveRef.ofLong(0),
                            answering(LogValidator.MetricsRecorder.class, null),
                            BufferSupplier.NO_CACHING);
            return Errors.NONE;
        } catch (RecordValidationException e) {
            return Errors.forException(e.invalidException());
        } catch (RuntimeException e) {
            return Errors.forException(e);
        }
    }

    private static <T> T answering(Class<T> type, Object answer) {
        return type.cast(Proxy.newProxyInstance(
                type.getClassLoader(), new Class<?>[] {type}, (proxy, method, args) -> answer));
    }
}
