#include "server/coord/writer.h"

enum { BATCH_BYTES = 512 << 10 }; /* Passed only by records that must stay together. */

static bool may_share_batch(const coord_record *a, const coord_record *b) {
    return a->is_transactional == b->is_transactional && a->producer.id == b->producer.id &&
           a->producer.epoch == b->producer.epoch;
}

void coord_writer_add(coord_writer *writer, const coord_record *records, size_t count,
                      int64_t wall_ms) {
    writer->queued_records += (int64_t)count;
    for (size_t next = 0; next < count;) {
        const coord_record *first = &records[next];
        wire_batch_builder builder;
        wire_batch_begin(&builder, &writer->queued, 0, WIRE_CODEC_NONE);
        if (first->is_transactional) {
            builder.batch.attributes |= WIRE_BATCH_TRANSACTIONAL;
            builder.batch.producer_id = first->producer.id;
            builder.batch.producer_epoch = first->producer.epoch;
        }
        do {
            wire_batch_add(&builder, &(wire_record){.timestamp = wall_ms,
                                                    .key = records[next].key,
                                                    .value = records[next].value});
        } while (
            ++next < count && may_share_batch(first, &records[next]) &&
            (!records[next].may_start_batch || writer->queued.size - builder.start < BATCH_BYTES));
        wire_batch_finish(&builder);
    }
}

wire_error coord_writer_flush(coord_writer *writer, node_partition *partition, int32_t leader_epoch,
                              tm_loop *loop) {
    tm_buf *queued = &writer->queued;
    size_t taken = 0;
    while (taken < queued->size && writer->error == WIRE_NONE) {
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
        writer->error = write.error;
        if (write.error != WIRE_NONE) break;
        writer->queued_records -= batch.record_count;
        writer->end = write.base_offset + batch.record_count;
        taken += batch.size;
    }
    if (taken == queued->size) {
        tm_buf_free(queued);
    } else if (taken > 0) {
        queued->size -= taken;
        memmove(queued->data, queued->data + taken, queued->size);
    }
    return writer->error;
}

void coord_writer_reset(coord_writer *writer) {
    tm_buf_free(&writer->queued);
    *writer = (coord_writer){0};
}
