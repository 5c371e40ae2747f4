#include "server/coord/loader.h"

#include <inttypes.h>

#include "base/file.h"

enum { STRETCH_BYTES = 4 << 20 };

static tm_rc replay_batch(coord_loader *loader, wire_scratch *scratch, tm_bytes bytes) {
    wire_batch_reader reader;
    wire_record record;
    for (wire_batch_reader_open(&reader, scratch, bytes); wire_batch_next(&reader, &record);) {
        if (loader->machine->replay(loader->shard, &reader.batch, &record, &loader->error) !=
            TM_OK) {
            return tm_wrap(&loader->error, "could not read the record at offset %" PRId64,
                           record.offset);
        }
    }
    if (reader.rc == TM_OK) return TM_OK;
    return tm_fail(&loader->error, TM_CORRUPT, "could not read the batch at offset %" PRId64 ": %s",
                   reader.batch.base_offset, reader.problem);
}

static tm_rc replay_batches(coord_loader *loader, wire_scratch *scratch, tm_bytes bytes) {
    while (bytes.size > 0) {
        wire_batch batch;
        wire_batch_status status = wire_batch_check(bytes, &batch);
        if (status != WIRE_BATCH_OK) {
            loader->damaged_offset = loader->offset;
            return tm_fail(&loader->error, TM_CORRUPT, "at offset %" PRId64 ", %s", loader->offset,
                           wire_batch_status_text(status));
        }
        wire_txn_marker marker;
        if (!wire_batch_is_control(&batch)) {
            TM_TRY(replay_batch(loader, scratch, bytes));
        } else if (loader->machine->replay_marker != NULL &&
                   wire_txn_marker_parse(bytes, &marker)) {
            loader->machine->replay_marker(loader->shard, &marker);
        }
        loader->offset = wire_batch_end_offset(&batch);
        bytes = (tm_bytes){bytes.data + batch.size, bytes.size - batch.size};
    }
    return TM_OK;
}

static void replay_stretch(void *context) {
    coord_loader *loader = context;
    tm_region region = loader->region;
    tm_rc rc = TM_OK;
    if (region.size > 0) {
        tm_buf bytes = {0};
        wire_scratch *scratch = wire_scratch_new();
        rc = tm_file_read(region.file, region.position, tm_buf_extend(&bytes, region.size),
                          region.size, &loader->error);
        if (rc == TM_OK) rc = replay_batches(loader, scratch, tm_buf_bytes(&bytes));
        wire_scratch_free(scratch);
        tm_buf_free(&bytes);
    }
    loader->complete = rc == TM_OK && (region.size == 0 || loader->offset >= loader->end);
    if (loader->complete && loader->machine->end_replay != NULL) {
        loader->machine->end_replay(loader->shard);
    }
}

static void on_replayed(void *context) {
    coord_loader *loader = context;
    tm_file_unref(loader->region.file);
    loader->region = (tm_region){0};
    loader->busy = false;
    tm_loop_post(loader->loop, loader->wake);
}

void coord_loader_begin(coord_loader *loader, tm_loop *loop, tm_task *wake,
                        const coord_machine *machine, void *shard,
                        const node_partition_status *status) {
    *loader = (coord_loader){
        .loop = loop,
        .wake = wake,
        .machine = machine,
        .shard = shard,
        .offset = status->log_start_offset,
        .end = status->log_end_offset,
        .complete = status->log_start_offset == status->log_end_offset,
        .damaged_offset = -1,
    };
}

coord_load_status coord_loader_step(coord_loader *loader, node_partition *partition,
                                    int32_t leader_epoch) {
    if (loader->error.code != TM_OK) return COORD_LOAD_FAILED;
    if (loader->complete) return COORD_LOAD_DONE;
    node_read read;
    node_read_request request = {leader_epoch, NODE_ANY_EPOCH, loader->offset, STRETCH_BYTES, true};
    wire_error error = node_partition_read(partition, loader->loop, &request, &read);
    if (error == WIRE_OFFSET_NOT_AVAILABLE) return COORD_LOAD_WAITING;
    if (error != WIRE_NONE) {
        tm_fail(&loader->error, TM_IO, "could not read at offset %" PRId64 ": %s", loader->offset,
                wire_error_name(error));
        return COORD_LOAD_FAILED;
    }
    /* What lies above the HW may have been acknowledged by an earlier leader. */
    if (read.region.size == 0 && read.high_watermark < loader->end) return COORD_LOAD_WAITING;
    loader->region = read.region;
    loader->busy = true;
    loader->job =
        (tm_job){.work = replay_stretch, .done = on_replayed, .context = loader, .urgent = true};
    tm_loop_offload(loader->loop, &loader->job);
    return COORD_LOAD_WAITING;
}

void coord_loader_reset(coord_loader *loader) {
    if (loader->busy) tm_loop_cancel(loader->loop, &loader->job.completion);
    tm_file_unref(loader->region.file);
    if (loader->shard != NULL) loader->machine->free(loader->shard);
    *loader = (coord_loader){0};
}
