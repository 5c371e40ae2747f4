#include "server/quota.h"

#include "server/connection.h"

static server_meter_id identify(const server_request *request, meta_rate rate) {
    tm_str user = auth_identity_user(request->identity), client_id = request->header.client_id;
    return (server_meter_id){
        meta_image_governing_quota(request->lane->image, rate, user, client_id), rate, user,
        client_id};
}

server_meter_verdict server_quota_charge(server_request *request, meta_rate rate, size_t bytes) {
    server_connection *connection = request->connection;
    server_meter_id id = identify(request, rate);
    if (id.quota == NULL || bytes == 0) return (server_meter_verdict){.counted = true};
    int64_t now_ms = server_now_ms(request);
    server_meter_verdict verdict = server_meters_note(
        connection->lane->shared->meters, &id,
        rate == META_PRODUCER_RATE ? METER_MOVED : METER_WISHED, (int64_t)bytes, now_ms);
    if (verdict.throttle_ms == 0) return verdict;
    server_throttles *stats = rate == META_PRODUCER_RATE ? &connection->lane->stats.produces
                                                         : &connection->lane->stats.fetches;
    server_count(&stats->count, 1);
    server_count(&stats->total_ms, verdict.throttle_ms);
    server_connection_mute(connection, now_ms + verdict.throttle_ms);
    return verdict;
}

int64_t server_quota_fetch_bytes_max(const server_request *request) {
    const meta_quota *quota = identify(request, META_CONSUMER_RATE).quota;
    if (quota == NULL) return INT64_MAX;
    return server_meters_burst_bytes(request->connection->lane->shared->meters,
                                     quota->rates[META_CONSUMER_RATE]);
}
