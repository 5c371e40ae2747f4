#include "server/coord/seat.h"

#include <utlist.h>

#include "base/logger.h"
#include "server/coord/loader.h"
#include "server/coord/writer.h"

enum {
    NOT_LED = -1,
    LOAD_WAIT_MS = 1000, /* Most loads end sooner, and spare the client its back-off. */
    RETRY_MS = 1000,
    QUEUED_BYTES_MAX = 64 << 20,
};
#define UNWRITTEN INT64_MAX

struct coord_seat {
    coord_host *host;
    const coord_machine *machine;
    tm_loop *loop;
    int32_t partition;
    tm_uuid topic_id;
    int32_t leader_epoch; /* By the host's image, or NOT_LED. */
    node_watcher watcher; /* Its task advances the seat. */
    node_watch watch;
    tm_timer timer;

    coord_loader loader;
    bool loading; /* False while the loader finishes work that is no longer wanted. */
    int64_t load_start_ms, retry_ms;
    void *shard; /* Once loaded. */
    coord_writer writer;

    /* Visits, each oldest first, that wait for the load, for the shard's reply and for the HW. */
    coord_visit *parked, *waiting, *held;
};

static coord_time time_of(const coord_seat *seat) {
    return (coord_time){tm_loop_now_ms(seat->loop), tm_loop_wall_ms(seat->loop)};
}

static void end_first(coord_visit **list, wire_error error) {
    coord_visit *visit = *list;
    DL_DELETE(*list, visit);
    coord_visit_end(visit, error);
}

static void drop_shard(coord_seat *seat, wire_error error) {
    while (seat->waiting != NULL) end_first(&seat->waiting, error);
    while (seat->held != NULL) end_first(&seat->held, error);
    if (seat->shard != NULL) seat->machine->free(seat->shard);
    seat->shard = NULL;
    seat->loading = false;
    coord_writer_reset(&seat->writer);
}

static void give_up(coord_seat *seat, const char *cause, int64_t pause_ms) {
    TM_LOG_WARN("a coordinator is unavailable, and will load again",
                TM_STR("topic", seat->machine->topic), TM_I64("partition", seat->partition),
                TM_STR("cause", cause));
    drop_shard(seat, WIRE_COORDINATOR_NOT_AVAILABLE);
    seat->retry_ms = tm_loop_now_ms(seat->loop) + pause_ms;
}

/* ---- Serving ---- */

static void hold(coord_seat *seat, coord_visit *visit) {
    visit->commit_end = UNWRITTEN;
    visit->deadline_ms =
        tm_loop_now_ms(seat->loop) + seat->host->lane->config->groups.commit_timeout_ms;
    DL_APPEND(seat->held, visit);
}

static void run(coord_seat *seat, coord_visit *visit) {
    tm_arena arena = {0};
    coord_visit_plan *plan = &visit->plan;
    plan->caller.time = time_of(seat);
    const void *response = plan->action(
        &(coord_turn){seat->shard, plan->caller, plan->argument, &arena, seat->host->image, seat});
    if (response != NULL) {
        wire_encode(plan->response_type, plan->caller.version, response, &visit->response);
        hold(seat, visit);
    } else {
        DL_APPEND(seat->waiting, visit);
    }
    tm_arena_free(&arena);
}

/* True if a visit has run again, and so may have left more output. */
static bool take_output(coord_seat *seat) {
    coord_writer *writer = &seat->writer;
    coord_time time = time_of(seat);
    coord_output output =
        seat->machine->take_output(seat->shard, time, writer->end + writer->queued_records);
    coord_writer_add(writer, output.records.items, output.records.count, time.wall_ms);
    bool has_run = false;
    TM_EACH (reply, output.replies.items, output.replies.count) {
        coord_visit *visit = (coord_visit *)(uintptr_t)reply->token;
        DL_DELETE(seat->waiting, visit);
        if (reply->body.data == NULL) {
            run(seat, visit);
            has_run = true;
            continue;
        }
        tm_buf_append(&visit->response.bytes, reply->body.data, reply->body.size);
        hold(seat, visit);
    }
    coord_output_free(&output);
    return has_run;
}

static bool has_unwritten(const coord_seat *seat) {
    return seat->held != NULL && seat->held->prev->commit_end == UNWRITTEN;
}

static wire_error write_out(coord_seat *seat) {
    coord_writer *writer = &seat->writer;
    /* Out of touch with the controller, it may have a successor: then no answer may leave
     * until a record, be it one that changes nothing, shows that it has led until now. */
    if (has_unwritten(seat) && writer->queued.size == 0 &&
        !node_lane_is_current(seat->host->lane)) {
        coord_writer_add(writer, &(coord_record){.key = seat->machine->unused_key}, 1,
                         tm_loop_wall_ms(seat->loop));
    }
    wire_error error =
        coord_writer_flush(writer, seat->watch.partition, seat->leader_epoch, seat->loop);
    if (error != WIRE_NONE || writer->queued.size > 0 || seat->held == NULL) return error;
    for (coord_visit *v = seat->held->prev; v->commit_end == UNWRITTEN; v = v->prev) {
        v->commit_end = writer->end;
    }
    return WIRE_NONE;
}

static bool leads(const coord_seat *seat, node_partition_status *status) {
    return seat->watch.partition != NULL &&
           node_partition_describe(seat->watch.partition, status) && status->leads &&
           status->leader_epoch == seat->leader_epoch;
}

static void serve(coord_seat *seat) {
    coord_time time = time_of(seat);
    while (seat->parked != NULL) {
        coord_visit *visit = seat->parked;
        DL_DELETE(seat->parked, visit);
        run(seat, visit);
    }
    while (take_output(seat)) continue;
    wire_error error = write_out(seat);
    node_partition_status status;
    if (error == WIRE_NOT_LEADER_OR_FOLLOWER || !leads(seat, &status)) {
        drop_shard(seat, WIRE_NOT_COORDINATOR);
        seat->retry_ms = time.now_ms + RETRY_MS; /* A new epoch does not wait for this. */
        return;
    }
    while (seat->held != NULL && seat->held->commit_end <= status.high_watermark) {
        end_first(&seat->held, WIRE_NONE);
    }
    if (error != WIRE_NONE) {
        give_up(seat, wire_error_name(error), RETRY_MS);
    } else if (seat->held != NULL && seat->held->deadline_ms <= time.now_ms) {
        give_up(seat, "its records were not replicated within offsets.commit.timeout.ms", 1);
    } else if (seat->machine->on_committed != NULL) {
        seat->machine->on_committed(seat->shard, status.high_watermark);
    }
}

node_partition *coord_seat_partition(const coord_seat *seat) {
    return seat->watch.partition;
}

wire_error coord_seat_append_marker(coord_seat *seat, int32_t leader_epoch,
                                    const node_marker *marker, bool *appended) {
    coord_writer *writer = &seat->writer;
    node_partition *partition = seat->watch.partition;
    node_write_group group = {.loop = seat->loop};
    node_write write = {.group = &group, .acks = 0, .leader_epoch = seat->leader_epoch};
    while (take_output(seat)) continue;
    if ((leader_epoch != NODE_ANY_EPOCH && leader_epoch != seat->leader_epoch) ||
        coord_writer_flush(writer, partition, seat->leader_epoch, seat->loop) != WIRE_NONE ||
        writer->queued.size > 0 || !node_partition_write_marker(partition, &write, marker)) {
        return WIRE_NOT_LEADER_OR_FOLLOWER;
    }
    node_write_end(&write);
    *appended = write.error == WIRE_NONE && write.base_offset >= 0;
    if (*appended) writer->end = write.base_offset + 1;
    return write.error;
}

/* ---- Loading ---- */

static void start_shard(coord_seat *seat) {
    coord_loader *loader = &seat->loader;
    coord_time time = time_of(seat);
    TM_LOG(loader->end > 0 ? TM_LEVEL_INFO : TM_LEVEL_DEBUG, "loaded a coordinator",
           TM_STR("topic", seat->machine->topic), TM_I64("partition", seat->partition),
           TM_I64("end_offset", loader->end), TM_I64("ms", time.now_ms - seat->load_start_ms));
    seat->shard = loader->shard;
    seat->writer.end = loader->end;
    loader->shard = NULL;
    coord_loader_reset(loader);
    seat->loading = false;
    seat->machine->start(seat->shard, time, seat->writer.end);
}

static void load(coord_seat *seat) {
    coord_loader *loader = &seat->loader;
    node_partition *partition = seat->watch.partition;
    node_partition_status status;
    int64_t now_ms = tm_loop_now_ms(seat->loop);
    if (!leads(seat, &status)) seat->loading = false;
    if (loader->busy) return;
    if (!seat->loading) {
        coord_loader_reset(loader);
        /* Sooner, a record that this log lacks could still be committed, and belie our answers. */
        if (now_ms < seat->retry_ms || !leads(seat, &status) || !status.settled) return;
        void *shard = seat->machine->open(seat->host, seat->leader_epoch, &seat->watcher.task);
        coord_loader_begin(loader, seat->loop, &seat->watcher.task, seat->machine, shard, &status);
        seat->loading = true;
        seat->load_start_ms = now_ms;
    }
    switch (coord_loader_step(loader, partition, seat->leader_epoch)) {
    case COORD_LOAD_WAITING: break;
    case COORD_LOAD_DONE: start_shard(seat); break;
    case COORD_LOAD_FAILED:
        if (loader->damaged_offset >= 0) {
            node_partition_suspect(partition, seat->loop, loader->damaged_offset);
        }
        give_up(seat, loader->error.message, RETRY_MS);
        break;
    }
}

/* ---- Events ---- */

static int64_t next_due_ms(const coord_seat *seat, int64_t now_ms) {
    int64_t due_ms = seat->retry_ms > now_ms ? seat->retry_ms : TM_NEVER;
    if (seat->shard != NULL) due_ms = tm_min(due_ms, seat->machine->next_due_ms(seat->shard));
    if (seat->parked != NULL) due_ms = tm_min(due_ms, seat->parked->deadline_ms);
    if (seat->held != NULL) due_ms = tm_min(due_ms, seat->held->deadline_ms);
    return due_ms;
}

static void advance(void *context) {
    coord_seat *seat = context;
    int64_t now_ms = tm_loop_now_ms(seat->loop);
    node_watch_unfire(&seat->watch);
    if (seat->shard == NULL) load(seat);
    if (seat->shard != NULL) serve(seat);
    while (seat->parked != NULL && seat->parked->deadline_ms <= now_ms) {
        end_first(&seat->parked, WIRE_COORDINATOR_LOAD_IN_PROGRESS);
    }
    tm_loop_schedule(seat->loop, &seat->timer, next_due_ms(seat, now_ms));
}

void coord_seat_follow(coord_seat *seat, const meta_topic *topic, coord_topic_news news) {
    node_lane *lane = seat->host->lane;
    const meta_partition *state = meta_topic_partition(topic, seat->partition);
    bool is_led = state != NULL && state->leader == lane->config->node_id;
    if (!is_led && seat->leader_epoch == NOT_LED) return;
    if (!is_led || state->leader_epoch != seat->leader_epoch ||
        !tm_uuid_equal(topic->id, seat->topic_id)) {
        drop_shard(seat, WIRE_NOT_COORDINATOR);
        while (seat->parked != NULL) end_first(&seat->parked, WIRE_NOT_COORDINATOR);
        seat->leader_epoch = is_led ? state->leader_epoch : NOT_LED;
        seat->topic_id = is_led ? topic->id : (tm_uuid){0};
        seat->retry_ms = 0;
    }
    node_partition *partition =
        is_led ? node_lane_partition(lane, seat->topic_id, seat->partition) : NULL;
    if (partition != seat->watch.partition) {
        drop_shard(seat, WIRE_NOT_COORDINATOR);
        node_watch_detach(&seat->watch);
        if (partition != NULL) node_watch_attach(&seat->watch, partition);
    }
    if (seat->shard != NULL && news.changed) seat->machine->on_topics(seat->shard, news);
    if (seat->shard == NULL || news.deleted || seat->writer.queued.size > 0) {
        tm_loop_post(seat->loop, &seat->watcher.task);
    }
}

void coord_seat_receive(coord_seat *seat, coord_visit *visit) {
    if (seat->leader_epoch == NOT_LED) {
        coord_visit_end(visit, WIRE_NOT_COORDINATOR);
    } else if (seat->writer.queued.size > QUEUED_BYTES_MAX) {
        coord_visit_end(visit, WIRE_COORDINATOR_NOT_AVAILABLE);
    } else {
        /* Those that arrive in one turn of the loop run together, and share a batch. */
        visit->deadline_ms = tm_loop_now_ms(seat->loop) + LOAD_WAIT_MS;
        DL_APPEND(seat->parked, visit);
        tm_loop_post(seat->loop, &seat->watcher.task);
    }
}

coord_seat *coord_seat_new(coord_host *host, int32_t partition) {
    coord_seat *seat = TM_NEW(coord_seat);
    seat->host = host;
    seat->machine = host->machine;
    seat->loop = host->lane->loop;
    seat->partition = partition;
    seat->leader_epoch = NOT_LED;
    seat->watch = (node_watch){.watcher = &seat->watcher, .events = NODE_HIGH_WATERMARK_MOVED};
    seat->timer = (tm_timer){.run = advance, .context = seat};
    node_watcher_init(&seat->watcher, seat->loop, advance, seat);
    return seat;
}

void coord_seat_free(coord_seat *seat) {
    node_watch_detach(&seat->watch);
    node_watcher_destroy(&seat->watcher);
    tm_loop_schedule(seat->loop, &seat->timer, TM_NEVER);
    coord_loader_reset(&seat->loader);
    if (seat->shard != NULL) seat->machine->free(seat->shard);
    coord_writer_reset(&seat->writer);
    free(seat);
}
