#include "server/groups/host.h"

#include "meta/diff.h"
#include "server/groups/seat.h"

static bool view_topic(const meta_topic *topic, group_topic *out) {
    if (topic != NULL) *out = (group_topic){topic->name, topic->id, topic->partition_count};
    return topic != NULL;
}

static bool topic_by_name(void *context, tm_str name, group_topic *out) {
    return view_topic(meta_image_topic(((group_host *)context)->image, name), out);
}

static bool topic_by_id(void *context, tm_uuid id, group_topic *out) {
    return view_topic(meta_image_topic_by_id(((group_host *)context)->image, id), out);
}

static void each_topic(void *context, group_topic_visitor *visit, void *argument) {
    const meta_image *image = ((group_host *)context)->image;
    group_topic view;
    for (const meta_topic *t = NULL; view_topic(t = meta_image_next_topic(image, t), &view);) {
        visit(argument, &view);
    }
}

group_topics group_host_topics(group_host *host) {
    return (group_topics){host, topic_by_name, topic_by_id, each_topic};
}

static void note_topic(void *context, const meta_topic *before, const meta_topic *after) {
    group_topic_news *news = context;
    news->deleted |= after == NULL;
    news->changed |=
        before == NULL || after == NULL || before->partition_count != after->partition_count;
}

static void follow_metadata(void *context) {
    group_host *host = context;
    node_lane_hold(host->lane, &host->hold);
    group_topic_news news = {0};
    const meta_image *before = host->image;
    host->image = meta_image_ref(host->lane->image);
    if (host->seats.count > 0) {
        meta_diff(before, host->image, &(meta_visitor){.topic = note_topic}, &news);
    }
    meta_image_unref(before);

    const meta_topic *topic = group_offsets_topic(host->image);
    for (size_t next = host->seats.count * host->count + host->index;
         topic != NULL && next < (size_t)topic->partition_count; next += host->count) {
        TM_VEC_PUSH(&host->seats, group_seat_new(host, (int32_t)next));
    }
    TM_EACH (seat, host->seats.items, host->seats.count) group_seat_follow(*seat, topic, news);
}

void group_host_receive(group_host *host, group_visit *visit) {
    if (host->image != host->lane->image) {
        node_lane_release(host->lane, &host->hold);
        follow_metadata(host);
    }
    size_t place = (size_t)visit->partition / host->count;
    if (place < host->seats.count) {
        group_seat_receive(host->seats.items[place], visit);
    } else {
        group_visit_end(visit, WIRE_NOT_COORDINATOR);
    }
}

group_service *group_service_new(node *n, size_t data_loop_count) {
    group_service *service = TM_NEW(group_service);
    service->hosts = tm_alloc(data_loop_count, sizeof *service->hosts);
    service->host_count = data_loop_count;
    for (size_t i = 0; i < data_loop_count; i++) {
        group_host *host = &service->hosts[i];
        *host = (group_host){
            .lane = node_get_lane(n, i),
            .index = i,
            .count = data_loop_count,
            .image = meta_image_empty(),
            .hold.task = {.run = follow_metadata, .context = host},
        };
        node_lane_hold(host->lane, &host->hold);
    }
    return service;
}

void group_service_free(group_service *service) {
    TM_EACH (host, service->hosts, service->host_count) {
        TM_EACH (seat, host->seats.items, host->seats.count) group_seat_free(*seat);
        TM_VEC_FREE(&host->seats);
        while (host->visits != NULL) group_visit_free(host->visits);
        node_lane_release(host->lane, &host->hold);
        meta_image_unref(host->image);
    }
    free(service->hosts);
    free(service);
}
