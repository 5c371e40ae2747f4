#include "server/groups/seat.h"

#include <utlist.h>

#include "base/logger.h"
#include "server/groups/loader.h"
#include "server/groups/writer.h"

enum {
    NOT_LED = -1,
    LOAD_WAIT_MS = 1000, /* Most loads end sooner, and spare the client its back-off. */
    RETRY_MS = 1000,
    QUEUED_BYTES_MAX = 64 << 20,
};
#define UNWRITTEN INT64_MAX

struct group_seat {
    group_host *host;
    tm_loop *loop;
    int32_t partition;
    tm_uuid topic_id;
    int32_t leader_epoch; /* By the host's image, or NOT_LED. */
    node_watcher watcher; /* Its task advances the seat. */
    node_watch watch;
    tm_timer timer;

    group_loader loader;
    bool loading; /* False while the loader finishes work that is no longer wanted. */
    int64_t load_start_ms, retry_ms;
    group_shard *shard; /* Once loaded. */
    group_writer writer;

    /* Visits, each oldest first, that wait for the load, for the shard's reply and for the HW. */
    group_visit *parked, *waiting, *held;
};

static group_time time_of(const group_seat *seat) {
    return (group_time){tm_loop_now_ms(seat->loop), tm_loop_wall_ms(seat->loop)};
}

static const config_groups *settings_of(const group_seat *seat) {
    return &seat->host->lane->config->groups;
}

static void end_first(group_visit **list, wire_error error) {
    group_visit *visit = *list;
    DL_DELETE(*list, visit);
    group_visit_end(visit, error);
}

static void drop_shard(group_seat *seat, wire_error error) {
    while (seat->waiting != NULL) end_first(&seat->waiting, error);
    while (seat->held != NULL) end_first(&seat->held, error);
    group_shard_free(seat->shard);
    seat->shard = NULL;
    seat->loading = false;
    group_writer_reset(&seat->writer);
}

static void give_up(group_seat *seat, const char *cause, int64_t pause_ms) {
    TM_LOG_WARN("a group coordinator is unavailable, and will load again",
                TM_I64("partition", seat->partition), TM_STR("cause", cause));
    drop_shard(seat, WIRE_COORDINATOR_NOT_AVAILABLE);
    seat->retry_ms = tm_loop_now_ms(seat->loop) + pause_ms;
}

/* ---- Serving ---- */

static void hold(group_seat *seat, group_visit *visit) {
    visit->commit_end = UNWRITTEN;
    visit->deadline_ms = tm_loop_now_ms(seat->loop) + settings_of(seat)->commit_timeout_ms;
    DL_APPEND(seat->held, visit);
}

static void run(group_seat *seat, group_visit *visit) {
    tm_arena arena = {0};
    visit->caller.time = time_of(seat);
    const void *response =
        visit->action(&(group_turn){seat->shard, visit->caller, visit->argument, &arena});
    if (response != NULL) {
        wire_encode(visit->response_type, visit->caller.version, response, &visit->response);
        hold(seat, visit);
    } else {
        DL_APPEND(seat->waiting, visit);
    }
    tm_arena_free(&arena);
}

static void take_output(group_seat *seat) {
    group_output output = group_shard_take_output(seat->shard);
    group_writer_add(&seat->writer, output.records.items, output.records.count,
                     tm_loop_wall_ms(seat->loop));
    TM_EACH (reply, output.replies.items, output.replies.count) {
        group_visit *visit = (group_visit *)(uintptr_t)reply->token;
        DL_DELETE(seat->waiting, visit);
        tm_buf_append(&visit->response.bytes, reply->body.data, reply->body.size);
        hold(seat, visit);
    }
    group_output_free(&output);
}

static bool has_unwritten(const group_seat *seat) {
    return seat->held != NULL && seat->held->prev->commit_end == UNWRITTEN;
}

static wire_error write_out(group_seat *seat) {
    group_writer *writer = &seat->writer;
    /* Out of touch with the controller, it may have a successor: then no answer may leave. */
    if (has_unwritten(seat) && writer->queued.size == 0 &&
        !node_lane_is_current(seat->host->lane)) {
        group_writer_add_probe(writer, tm_loop_wall_ms(seat->loop));
    }
    wire_error error =
        group_writer_flush(writer, seat->watch.partition, seat->leader_epoch, seat->loop);
    if (error != WIRE_NONE || writer->queued.size > 0 || seat->held == NULL) return error;
    for (group_visit *v = seat->held->prev; v->commit_end == UNWRITTEN; v = v->prev) {
        v->commit_end = writer->end;
    }
    return WIRE_NONE;
}

static bool leads(const group_seat *seat, node_partition_status *status) {
    return seat->watch.partition != NULL &&
           node_partition_describe(seat->watch.partition, status) && status->leads &&
           status->leader_epoch == seat->leader_epoch;
}

static void serve(group_seat *seat) {
    group_time time = time_of(seat);
    while (seat->parked != NULL) {
        group_visit *visit = seat->parked;
        DL_DELETE(seat->parked, visit);
        run(seat, visit);
    }
    group_shard_tick(seat->shard, time);
    take_output(seat);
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
    }
}

/* ---- Loading ---- */

static void start_shard(group_seat *seat) {
    group_loader *loader = &seat->loader;
    group_time time = time_of(seat);
    TM_LOG(loader->end > 0 ? TM_LEVEL_INFO : TM_LEVEL_DEBUG, "loaded groups",
           TM_I64("partition", seat->partition), TM_I64("end_offset", loader->end),
           TM_I64("ms", time.now_ms - seat->load_start_ms));
    seat->shard = loader->shard;
    loader->shard = NULL;
    group_loader_reset(loader);
    seat->loading = false;
    group_shard_start(seat->shard, time);
}

static void load(group_seat *seat) {
    group_loader *loader = &seat->loader;
    node_partition *partition = seat->watch.partition;
    node_partition_status status;
    int64_t now_ms = tm_loop_now_ms(seat->loop);
    if (!leads(seat, &status)) seat->loading = false;
    if (loader->busy) return;
    if (!seat->loading) {
        group_loader_reset(loader);
        if (now_ms < seat->retry_ms || !leads(seat, &status)) return;
        group_shard *shard = group_shard_new(settings_of(seat), group_host_topics(seat->host),
                                             tm_loop_random(seat->loop));
        group_loader_begin(loader, seat->loop, &seat->watcher.task, shard, &status);
        seat->loading = true;
        seat->load_start_ms = now_ms;
    }
    switch (group_loader_step(loader, partition, seat->leader_epoch)) {
    case GROUP_LOAD_WAITING: break;
    case GROUP_LOAD_DONE: start_shard(seat); break;
    case GROUP_LOAD_FAILED:
        if (loader->damaged_offset >= 0) {
            node_partition_suspect(partition, seat->loop, loader->damaged_offset);
        }
        give_up(seat, loader->error.message, RETRY_MS);
        break;
    }
}

/* ---- Events ---- */

static int64_t next_due_ms(const group_seat *seat, int64_t now_ms) {
    int64_t due_ms = seat->retry_ms > now_ms ? seat->retry_ms : TM_NEVER;
    if (seat->shard != NULL) due_ms = tm_min(due_ms, group_shard_next_due_ms(seat->shard));
    if (seat->parked != NULL) due_ms = tm_min(due_ms, seat->parked->deadline_ms);
    if (seat->held != NULL) due_ms = tm_min(due_ms, seat->held->deadline_ms);
    return due_ms;
}

static void advance(void *context) {
    group_seat *seat = context;
    int64_t now_ms = tm_loop_now_ms(seat->loop);
    node_watch_unfire(&seat->watch);
    if (seat->shard == NULL) load(seat);
    if (seat->shard != NULL) serve(seat);
    while (seat->parked != NULL && seat->parked->deadline_ms <= now_ms) {
        end_first(&seat->parked, WIRE_COORDINATOR_LOAD_IN_PROGRESS);
    }
    tm_loop_schedule(seat->loop, &seat->timer, next_due_ms(seat, now_ms));
}

void group_seat_follow(group_seat *seat, const meta_topic *offsets_topic, group_topic_news news) {
    node_lane *lane = seat->host->lane;
    const meta_partition *state =
        offsets_topic != NULL ? meta_topic_partition(offsets_topic, seat->partition) : NULL;
    bool is_led = state != NULL && state->leader == lane->config->node_id;
    if (!is_led && seat->leader_epoch == NOT_LED) return;
    if (!is_led || state->leader_epoch != seat->leader_epoch ||
        !tm_uuid_equal(offsets_topic->id, seat->topic_id)) {
        drop_shard(seat, WIRE_NOT_COORDINATOR);
        while (seat->parked != NULL) end_first(&seat->parked, WIRE_NOT_COORDINATOR);
        seat->leader_epoch = is_led ? state->leader_epoch : NOT_LED;
        seat->topic_id = is_led ? offsets_topic->id : (tm_uuid){0};
        seat->retry_ms = 0;
    }
    node_partition *partition =
        is_led ? node_lane_partition(lane, seat->topic_id, seat->partition) : NULL;
    if (partition != seat->watch.partition) {
        drop_shard(seat, WIRE_NOT_COORDINATOR);
        node_watch_detach(&seat->watch);
        if (partition != NULL) node_watch_attach(&seat->watch, partition);
    }
    if (seat->shard != NULL && news.changed) group_shard_topics_changed(seat->shard);
    if (seat->shard != NULL && news.deleted) group_shard_topics_deleted(seat->shard);
    if (seat->shard == NULL || news.deleted || seat->writer.queued.size > 0) {
        tm_loop_post(seat->loop, &seat->watcher.task);
    }
}

void group_seat_receive(group_seat *seat, group_visit *visit) {
    if (seat->leader_epoch == NOT_LED) {
        group_visit_end(visit, WIRE_NOT_COORDINATOR);
    } else if (seat->writer.queued.size > QUEUED_BYTES_MAX) {
        group_visit_end(visit, WIRE_COORDINATOR_NOT_AVAILABLE);
    } else {
        /* Those that arrive in one turn of the loop run together, and share a batch. */
        visit->deadline_ms = tm_loop_now_ms(seat->loop) + LOAD_WAIT_MS;
        DL_APPEND(seat->parked, visit);
        tm_loop_post(seat->loop, &seat->watcher.task);
    }
}

group_seat *group_seat_new(group_host *host, int32_t partition) {
    group_seat *seat = TM_NEW(group_seat);
    seat->host = host;
    seat->loop = host->lane->loop;
    seat->partition = partition;
    seat->leader_epoch = NOT_LED;
    seat->watch = (node_watch){.watcher = &seat->watcher, .events = NODE_HIGH_WATERMARK_MOVED};
    seat->timer = (tm_timer){.run = advance, .context = seat};
    node_watcher_init(&seat->watcher, seat->loop, advance, seat);
    return seat;
}

void group_seat_free(group_seat *seat) {
    node_watch_detach(&seat->watch);
    node_watcher_destroy(&seat->watcher);
    tm_loop_schedule(seat->loop, &seat->timer, TM_NEVER);
    group_loader_reset(&seat->loader);
    group_shard_free(seat->shard);
    group_writer_reset(&seat->writer);
    free(seat);
}
