#include "server/coord/host.h"

#include "meta/diff.h"
#include "server/coord/seat.h"

static void note_topic(void *context, const meta_topic *before, const meta_topic *after) {
    coord_topic_news *news = context;
    news->deleted |= after == NULL;
    news->changed |=
        before == NULL || after == NULL || before->partition_count != after->partition_count;
}

static void follow_metadata(void *context) {
    coord_host *host = context;
    node_lane_hold(host->lane, &host->hold);
    coord_topic_news news = {0};
    const meta_image *before = host->image;
    host->image = meta_image_ref(host->lane->image);
    if (host->seats.count > 0 && host->machine->on_topics != NULL) {
        meta_diff(before, host->image, &(meta_visitor){.topic = note_topic}, &news);
        news.changed |= before->acls != host->image->acls;
    }
    meta_image_unref(before);

    const meta_topic *topic = coord_topic(host->machine, host->image);
    for (size_t next = host->seats.count * host->count + host->index;
         topic != NULL && next < (size_t)topic->partition_count; next += host->count) {
        TM_VEC_PUSH(&host->seats, coord_seat_new(host, (int32_t)next));
    }
    TM_EACH (seat, host->seats.items, host->seats.count) coord_seat_follow(*seat, topic, news);
}

void coord_host_receive(coord_host *host, coord_visit *visit) {
    if (host->image != host->lane->image) {
        node_lane_release(host->lane, &host->hold);
        follow_metadata(host);
    }
    size_t place = (size_t)visit->plan.partition / host->count;
    if (place < host->seats.count) {
        coord_seat_receive(host->seats.items[place], visit);
    } else {
        coord_visit_end(visit, WIRE_NOT_COORDINATOR);
    }
}

coord_service *coord_service_new(const coord_machine *machine, void *context, node *n,
                                 size_t data_loop_count) {
    coord_service *service = TM_NEW(coord_service);
    service->hosts = tm_alloc(data_loop_count, sizeof *service->hosts);
    service->host_count = data_loop_count;
    for (size_t i = 0; i < data_loop_count; i++) {
        coord_host *host = &service->hosts[i];
        *host = (coord_host){
            .machine = machine,
            .context = context,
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

void coord_service_free(coord_service *service) {
    TM_EACH (host, service->hosts, service->host_count) {
        TM_EACH (seat, host->seats.items, host->seats.count) coord_seat_free(*seat);
        TM_VEC_FREE(&host->seats);
        while (host->visits != NULL) coord_visit_free(host->visits);
        node_lane_release(host->lane, &host->hold);
        meta_image_unref(host->image);
    }
    free(service->hosts);
    free(service);
}
