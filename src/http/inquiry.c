/* A node knows only its own replicas, so it learns the rest as a client of the cluster. */
#include "http/site.h"

enum { INQUIRY_MS = 3000 };

admin_broker http_address_of(const meta_broker *broker) {
    const meta_listener *listener = &broker->listeners[broker->replication_listener];
    return (admin_broker){broker->id, listener->host, listener->port};
}

/* This node alone, while its own metadata can be trusted. */
static size_t choose_seeds(const http_request *request, admin_broker *seeds) {
    const meta_image *image = request->image;
    const meta_broker *self = meta_image_broker(image, request->site->node.config->node_id);
    if (meta_broker_eligible(self) && request->controller_id != META_NO_BROKER) {
        seeds[0] = http_address_of(self);
        return 1;
    }
    for (int32_t i = 0; i < image->broker_count; i++) seeds[i] = http_address_of(image->brokers[i]);
    return (size_t)image->broker_count;
}

tm_rc http_inquire(http_request *request, http_question *ask, void *context, tm_error *err) {
    admin_broker *seeds = TM_ARENA_NEW(&request->arena, admin_broker, request->image->broker_count);
    size_t seed_count = choose_seeds(request, seeds);
    if (seed_count == 0) return tm_fail(err, TM_IO, "this node knows of no broker yet");
    tm_rc rc = TM_OK;
    if (request->site->inquiries++ >= HTTP_INQUIRIES_MAX) {
        rc = tm_fail(err, TM_BUSY, "this node is already answering %d requests about the cluster",
                     HTTP_INQUIRIES_MAX);
    } else {
        admin_client admin;
        http_seat_hold(request->seat, true);
        rc = admin_open(&admin, &request->arena, seeds, seed_count, INQUIRY_MS, err);
        if (rc == TM_OK) admin_use_dialer(&admin, request->site->node.dialer);
        if (rc == TM_OK) rc = ask(request, &admin, context, err);
        admin_close(&admin);
        http_seat_hold(request->seat, false);
    }
    request->site->inquiries--;
    return rc;
}
