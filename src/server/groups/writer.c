#include "server/groups/writer.h"

#include "group/record_kinds.h"

enum { BATCH_BYTES = 512 << 10 }; /* Passed only by records that must stay together. */

void group_writer_add(group_writer *writer, const group_record *records, size_t count,
                      int64_t wall_ms) {
    for (size_t next = 0; next < count;) {
        wire_batch_builder builder;
        wire_batch_begin(&builder, &writer->queued, 0, WIRE_CODEC_NONE);
        do {
            wire_batch_add(&builder, &(wire_record){.timestamp = wall_ms,
                                                    .key = records[next].key,
                                                    .value = records[next].value});
        } while (++next < count && (!records[next].may_start_batch ||
                                    writer->queued.size - builder.start < BATCH_BYTES));
        wire_batch_finish(&builder);
    }
}

void group_writer_add_probe(group_writer *writer, int64_t wall_ms) {
    /* A tombstone for the classic group with an empty id, which nobody can join. */
    static const uint8_t key[] = {0, GROUP_RECORD_CLASSIC, 0, 0};
    group_writer_add(writer, &(group_record){.key = {key, sizeof key}}, 1, wall_ms);
}

wire_error group_writer_flush(group_writer *writer, node_partition *partition, int32_t leader_epoch,
                              tm_loop *loop) {
    tm_buf *queued = &writer->queued;
    size_t taken = 0;
    while (taken < queued->size) {
        wire_batch batch;
        uint8_t *bytes = queued->data + taken;
        TM_ASSERT(wire_batch_parse((tm_bytes){bytes, queued->size - taken}, &batch) ==
                  WIRE_BATCH_OK);
        /* The seat waits for the HW itself. That holds whatever quorum.required.acks says, and the
         * HW fits min.insync.replicas to the replication factor. */
        node_write_group group = {.loop = loop};
        node_write write = {.group = &group, .acks = 0, .leader_epoch = leader_epoch};
        if (!node_partition_write(partition, &write, bytes, &batch)) break;
        node_write_end(&write);
        if (write.error != WIRE_NONE) return write.error;
        writer->end = write.base_offset + batch.record_count;
        taken += batch.size;
    }
    if (taken == queued->size) {
        tm_buf_free(queued);
    } else if (taken > 0) {
        queued->size -= taken;
        memmove(queued->data, queued->data + taken, queued->size);
    }
    return WIRE_NONE;
}

void group_writer_reset(group_writer *writer) {
    tm_buf_free(&writer->queued);
    writer->end = 0;
}
