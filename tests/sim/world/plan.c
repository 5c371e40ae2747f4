#include "sim/world/plan.h"

#include <stdarg.h>
#include <stdio.h>

#include "sim/world/world.h"

/* One of the listed numbers. Repeating one makes it likelier. */
#define PICK(r, ...) pick(r, (const int64_t[]){__VA_ARGS__}, TM_COUNT(((int64_t[]){__VA_ARGS__})))

static int64_t pick(rng *r, const int64_t *choices, size_t count) {
    return choices[rng_range(r, 0, (int64_t)count - 1)];
}

void sim_plan_set(sim_plan *plan, sim_settings *settings, const char *format, ...) {
    char text[256];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    TM_ASSERT(settings->count < SIM_SETTINGS_MAX);
    settings->items[settings->count++] = tm_arena_str(&plan->text, tm_str_of(text)).data;
}

static void set_number(sim_plan *plan, sim_settings *settings, const char *name, int64_t value) {
    sim_plan_set(plan, settings, "%s=%" PRId64, name, value);
}

static void draw_nodes(sim_plan *plan, rng *r) {
    plan->broker_count = (int)PICK(r, 1, 2, 2, 3, 3, 3, 3, 3, 3, 3, 3, 3, 4, 4, 5, 5);
    if (rng_percent(r, 55)) {
        plan->voter_count = (int)PICK(r, 1, 1, 1, 3);
        plan->node_count = plan->broker_count + plan->voter_count;
    } else {
        plan->voter_count = (int)tm_min(plan->broker_count, PICK(r, 1, 3, 3, 3, 3, 5));
        plan->node_count = plan->broker_count;
    }
    int flush_percent = (int)PICK(r, 0, 0, 0, 0, 100, 100, 50);
    for (int id = 0; id < plan->broker_count; id++)
        plan->flushes_before_ack[id] = rng_percent(r, flush_percent);
}

static void draw_settings(sim_plan *plan, rng *r) {
    sim_settings *s = &plan->settings;
    int64_t session_ms = PICK(r, 300, 400, 700, 700);
    plan->session_us = session_ms * SIM_MS;
    set_number(plan, s, "broker.session.timeout.ms", session_ms);
    set_number(plan, s, "num.network.threads", PICK(r, 1, 1, 2, 3));
    set_number(plan, s, "replica.lag.time.max.ms", PICK(r, 100, 300, 1000, 10000));
    set_number(plan, s, "replica.fetch.max.bytes", PICK(r, 1, 1, 400, 1 << 20));
    set_number(plan, s, "replica.fetch.response.max.bytes", PICK(r, 1, 1000, 1 << 20, 1 << 20));
    set_number(plan, s, "replica.high.watermark.checkpoint.interval.ms", PICK(r, 500, 2000, 5000));
    set_number(plan, s, "leader.imbalance.check.interval.seconds", PICK(r, 1, 2, 5));
    set_number(plan, s, "log.disk.reserve.bytes", PICK(r, 16384, 65536));
    set_number(plan, s, "log.retention.check.interval.ms", PICK(r, 200, 1000));
    set_number(plan, s, "log.cleaner.backoff.ms", PICK(r, 200, 1000));
    set_number(plan, s, "log.cleaner.dedupe.buffer.size", 65536);
    if (rng_percent(r, 30)) sim_plan_set(plan, s, "auto.leader.rebalance.enable=false");
    if (rng_percent(r, 10)) sim_plan_set(plan, s, "controlled.shutdown.enable=false");
    sim_plan_set(plan, s, "log.dirs=%s", rng_percent(r, 15) ? "/one,/two" : "/data");
    sim_plan_set(plan, s, "auto.create.topics.enable=false");
}

static void draw_cleaning(sim_plan *plan, rng *r, sim_settings *s) {
    bool compacts = rng_percent(r, 15), expires = rng_percent(r, 20);
    if (compacts) {
        sim_plan_set(plan, s, "cleanup.policy=compact%s", expires ? ",delete" : "");
        sim_plan_set(plan, s, "min.cleanable.dirty.ratio=0.%d", (int)PICK(r, 0, 5));
        set_number(plan, s, "delete.retention.ms", PICK(r, 0, 1000, 86400000));
        if (rng_percent(r, 20)) set_number(plan, s, "max.compaction.lag.ms", 1000);
    }
    if (!expires) return;
    set_number(plan, s, "retention.ms", PICK(r, -1, -1, 200, 2000));
    set_number(plan, s, "retention.bytes", PICK(r, -1, 0, 1000, 3000));
    set_number(plan, s, "file.delete.delay.ms", PICK(r, 0, 0, 500));
}

static void draw_topic(sim_plan *plan, rng *r, const char *name) {
    sim_topic_plan *topic = &plan->topics[plan->topic_count++];
    sim_settings *s = &topic->settings;
    int32_t replicas = (int32_t)tm_min(plan->broker_count, PICK(r, 1, 2, 3, 3, 3, 3, 4, 5, 5, 5));
    topic->name = name;
    topic->partitions = (int32_t)PICK(r, 1, 1, 1, 1, 2);
    topic->replication_factor = replicas;
    topic->min_insync = (int32_t)tm_min(replicas, PICK(r, 1, 1, 2, 2, 2, 2, 3));
    set_number(plan, s, "min.insync.replicas", topic->min_insync);
    set_number(plan, s, "segment.bytes", PICK(r, 1024, 1024, 4096, 1 << 30));
    set_number(plan, s, "index.interval.bytes", PICK(r, 0, 256, 4096));
    if (replicas > 1 && rng_percent(r, 25))
        set_number(plan, s, "quorum.required.acks", rng_range(r, 2, replicas));
    if (rng_percent(r, 15)) sim_plan_set(plan, s, "unclean.leader.election.enable=true");
    if (rng_percent(r, 8)) set_number(plan, s, "flush.messages", PICK(r, 1, 5));
    if (rng_percent(r, 8)) set_number(plan, s, "flush.ms", PICK(r, 0, 100));
    if (rng_percent(r, 8)) set_number(plan, s, "segment.ms", 500);
    draw_cleaning(plan, r, s);
}

void sim_plan_draw(sim_plan *plan, uint64_t seed) {
    rng r = {seed * 0x2545f4914f6cdd1dULL};
    *plan = (sim_plan){.seed = seed};
    draw_nodes(plan, &r);
    draw_settings(plan, &r);
    draw_topic(plan, &r, "a");
    if (rng_percent(&r, 15)) draw_topic(plan, &r, "b");
    plan->network_us = PICK(&r, 100, 500, 2000, 8000);
    plan->disk_us = PICK(&r, 200, 2000, 15000);
    plan->turn_us = PICK(&r, 30, 30, 300);
    plan->hiccups_per_1024 = (int)PICK(&r, 0, 5, 20, 60);
    plan->hiccup_us_max = PICK(&r, 10, 50, 200) * SIM_MS;
    plan->window_bytes = (size_t)PICK(&r, 1, 500, 1 << 20, 1 << 20);
    plan->snapshot_entries = (int)PICK(&r, 2, 10, 1024);
    /* The longest outlast the timers that count in minutes. */
    int64_t length = rng_range(&r, 0, 999);
    int64_t seconds = length == 0 ? 330 : length < 15 ? 70 : rng_range(&r, 3, 8);
    plan->faults_us = seconds * SIM_SECOND;
}

static void trace_settings(const sim_settings *settings) {
    TM_EACH (setting, settings->items, settings->count) sim_trace(SIM_NO_HOST, "  %s", *setting);
}

void sim_plan_trace(const sim_plan *plan) {
    sim_trace(SIM_NO_HOST, "%s: network %" PRId64 " us, disk %" PRId64 " us, window %zu bytes",
              sim_label, plan->network_us, plan->disk_us, plan->window_bytes);
    for (int id = 0; id < plan->node_count; id++) {
        sim_trace(id, "is%s%s%s", id < plan->broker_count ? " broker" : "",
                  sim_plan_votes(plan, id) ? " controller" : "",
                  plan->flushes_before_ack[id] ? ", with log.flush.before.ack" : "");
    }
    trace_settings(&plan->settings);
    TM_EACH (topic, plan->topics, plan->topic_count) {
        sim_trace(SIM_NO_HOST, "topic %s: %d partitions of %d replicas", topic->name,
                  topic->partitions, topic->replication_factor);
        trace_settings(&topic->settings);
    }
}

void sim_plan_free(sim_plan *plan) {
    tm_arena_free(&plan->text);
}
