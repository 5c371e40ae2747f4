#include "server/inflation.h"

#include <utlist.h>

#include "wire/compression.h"

enum { USUAL_RATIO_MAX = 32, BURST_US = 20 * 1000 };

bool server_inflation_has_turn(const server_inflation *inflation,
                               const server_inflation_place *place, int64_t now_us) {
    return now_us >= inflation->repaid_us - BURST_US &&
           (inflation->queue == NULL || inflation->queue == place);
}

void server_inflation_charge(server_inflation *inflation, tm_loop *loop, int64_t began_us) {
    int64_t spent_us = tm_loop_now_us(loop) - began_us;
    inflation->repaid_us = tm_max(inflation->repaid_us, began_us) + 2 * spent_us;
}

server_inflation_turn server_inflation_begin(const server_inflation *inflation,
                                             const server_inflation_place *place, tm_loop *loop,
                                             const wire_scratch *scratch, tm_bytes batch,
                                             size_t bytes_max) {
    wire_batch header;
    if (wire_batch_parse(batch, &header) != WIRE_BATCH_OK ||
        wire_batch_codec(&header) == WIRE_CODEC_NONE)
        return (server_inflation_turn){0};
    server_inflation_turn turn = {.usual_bytes = batch.size * USUAL_RATIO_MAX,
                                  .inflated_before = wire_inflate_total(scratch),
                                  .began_us = tm_loop_now_us(loop)};
    bool has_turn = server_inflation_has_turn(inflation, place, turn.began_us);
    turn.is_rationed = !has_turn && turn.usual_bytes < bytes_max;
    turn.bytes_max = turn.is_rationed ? turn.usual_bytes : bytes_max;
    return turn;
}

bool server_inflation_end(server_inflation *inflation, tm_loop *loop, const wire_scratch *scratch,
                          const server_inflation_turn *turn) {
    if (turn->bytes_max == 0) return false;
    if (!turn->is_rationed &&
        wire_inflate_total(scratch) - turn->inflated_before > turn->usual_bytes)
        server_inflation_charge(inflation, loop, turn->began_us);
    return wire_inflate_total(scratch) != turn->inflated_before && wire_inflate_hit_limit(scratch);
}

void server_inflation_queue(server_inflation *inflation, server_inflation_place *place,
                            bool waits) {
    if (waits == server_inflation_is_queued(place)) return;
    if (waits) {
        DL_APPEND(inflation->queue, place);
    } else {
        DL_DELETE(inflation->queue, place);
        *place = (server_inflation_place){0};
    }
}

int64_t server_inflation_due_ms(const server_inflation *inflation, tm_loop *loop) {
    return tm_max((inflation->repaid_us - BURST_US) / 1000, tm_loop_now_ms(loop)) + 1;
}
