#include "controller/state.h"

#include "controller/elections.h"
#include "controller/liveness.h"
#include "controller/move.h"
#include "controller/placement.h"
#include "controller/rebalance.h"
#include "meta/diff.h"
#include "wire/protocol.h"

enum { LATE_TICK_MS_MAX = 100 };

static bool same_replicas(const meta_partition *a, const meta_partition *b) {
    bool same = a->replica_count == b->replica_count;
    for (int slot = 0; same && slot < a->replica_count; slot++)
        same = a->replicas[slot].broker == b->replicas[slot].broker;
    return same;
}

/* Every change to a partition passes here, which keeps the tables in step with the image. */
static void track(controller *c, controller_partition_id id, const meta_partition *before,
                  const meta_partition *after) {
    controller_elections_track(c, id, before, after);
    controller_rebalance_track(c, id, before, after);
    if (before != NULL && after != NULL && same_replicas(before, after)) return;
    if (before != NULL) controller_placement_count(c, before, -1);
    if (after != NULL) controller_placement_count(c, after, 1);
}

static void track_existing(controller *c, controller_partition_id id,
                           const meta_partition *partition, const void *argument TM_UNUSED) {
    track(c, id, NULL, partition);
}

static void start_draft(controller *c, const meta_image *committed) {
    meta_image_unref(c->image);
    c->image = meta_image_edit(committed);
    c->image->index++;
}

controller *controller_new(const config_server *config, const meta_image *committed,
                           tm_uuid cluster_id, int64_t now_ms) {
    controller *c = TM_NEW(controller);
    *c = (controller){.config = &c->live_config,
                      .file_config = config,
                      .live_config = meta_image_configure(committed, config),
                      .now_ms = now_ms,
                      .last_joined_ms = now_ms};
    TM_EACH (voter, config->voters, config->voter_count) c->voters[c->voter_count++] = voter->id;
    start_draft(c, committed);
    c->image->cluster_id = cluster_id;
    if (committed->index == 0) c->image->protocol_version = wire_protocol_spoken().min;
    controller_rebalance_start(c);
    for (int32_t at = 0; at < committed->broker_count; at++) {
        controller_liveness_start(c, committed->brokers[at]->id, false);
    }
    controller_each_partition(c, track_existing, NULL);
    return c;
}

void controller_free(controller *c) {
    if (c == NULL) return;
    controller_liveness_free(c);
    controller_elections_free(c);
    controller_rebalance_free(c);
    controller_placement_free(c);
    controller_notes_free(&c->notes);
    meta_image_unref(c->image);
    free(c);
}

void controller_advance(controller *c, int64_t now_ms) {
    c->running_ms += tm_min(now_ms - c->now_ms, LATE_TICK_MS_MAX);
    c->now_ms = now_ms;
}

void controller_committed(controller *c, const meta_image *committed, controller_journal *journal) {
    controller_journal_take(journal, &c->notes);
    start_draft(c, committed);
}

const meta_partition *controller_partition(const controller *c, controller_partition_id id) {
    const meta_topic *topic = meta_image_topic_by_id(c->image, id.topic);
    return meta_topic_partition(topic, id.index);
}

void controller_change_partition(controller *c, controller_partition_id id, meta_partition next) {
    meta_topic *topic = meta_topic_edit(meta_image_topic_by_id(c->image, id.topic));
    const meta_partition *before = meta_topic_partition(topic, id.index);
    controller_move_finish_if_done(c, topic, id.index, &next);
    if (next.leader_epoch != before->leader_epoch) next.shrunk = false;
    next.partition_epoch = before->partition_epoch + 1;
    TM_ASSERT(next.leader_epoch >= before->leader_epoch + (next.leader != before->leader));
    TM_ASSERT(meta_partition_is_sound(&next));
    track(c, id, before, &next);
    meta_topic_put_partition(topic, id.index, &next);
    meta_image_put_topic(c->image, topic);
}

void controller_put_settings(controller *c, int32_t broker, config_pairs pairs) {
    meta_image_put_settings(c->image, broker, pairs);
    c->live_config = meta_image_configure(c->image, c->file_config);
    c->elections_due_ms = c->now_ms; /* Unclean ones may now be allowed. */
}

void controller_put_topic(controller *c, meta_topic *topic) {
    const meta_topic *earlier = meta_image_topic_by_id(c->image, topic->id);
    if (earlier != NULL) c->elections_due_ms = c->now_ms; /* Unclean ones may now be allowed. */
    int32_t first_new = earlier != NULL ? earlier->partition_count : 0;
    for (int32_t index = first_new; index < topic->partition_count; index++) {
        track(c, (controller_partition_id){topic->id, index}, NULL,
              meta_topic_partition(topic, index));
    }
    meta_image_put_topic(c->image, topic);
}

void controller_remove_topic(controller *c, const meta_topic *topic) {
    for (int32_t index = 0; index < topic->partition_count; index++) {
        track(c, (controller_partition_id){topic->id, index}, meta_topic_partition(topic, index),
              NULL);
    }
    meta_image_remove_topic(c->image, topic);
}

typedef struct {
    controller *c;
    controller_visit *visit;
    const void *argument;
} walk;

static void visit_partition(void *context, const meta_topic *topic, int32_t index,
                            const meta_partition *before TM_UNUSED, const meta_partition *after) {
    const walk *w = context;
    w->visit(w->c, (controller_partition_id){topic->id, index}, after, w->argument);
}

void controller_each_partition(controller *c, controller_visit *visit, const void *argument) {
    meta_image *held = meta_image_edit(c->image);
    meta_diff(NULL, held, &(meta_visitor){.partition = visit_partition},
              &(walk){c, visit, argument});
    meta_image_unref(held);
}
