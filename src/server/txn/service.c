#include "server/txn/service.h"

txn_service *txn_service_new(node *n, size_t data_loop_count, coord_service *groups) {
    txn_service *service = TM_NEW(txn_service);
    *service = (txn_service){
        .coordinators = coord_service_new(&coord_transactions, service, n, data_loop_count),
        .groups = groups,
        .lanes = tm_alloc(data_loop_count, sizeof *service->lanes),
        .lane_count = data_loop_count,
    };
    for (size_t i = 0; i < data_loop_count; i++) {
        node_lane *lane = node_get_lane(n, i);
        service->lanes[i] = (txn_lane){txn_courier_new(service, lane), {service, lane}};
    }
    return service;
}

void txn_service_free(txn_service *service) {
    TM_EACH (lane, service->lanes, service->lane_count) txn_desks_close(&lane->desks);
    coord_service_free(service->coordinators);
    TM_EACH (lane, service->lanes, service->lane_count) txn_courier_free(lane->courier);
    free(service->lanes);
    free(service);
}

txn_lane *txn_service_lane(const txn_service *service, const node_lane *lane) {
    txn_lane *found = service->lanes;
    while (found->desks.lane != lane) found++;
    return found;
}

bool txn_partition_exists(const meta_image *image, tm_str name, int32_t partition) {
    const meta_topic *topic = meta_image_topic(image, name);
    return meta_topic_partition(topic, partition) != NULL && !tm_str_is(name, TXN_STATE_TOPIC);
}
