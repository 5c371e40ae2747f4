#include "replica/round.h"

enum { CONFIDENCE_NEEDED = 2, CONFIDENCE_MAX = 4, WRITES_MAX = INT32_MAX / 2 };

void replica_round_add_write(replica_round *round, int64_t now_ms) {
    if (round->next_writes == 0) {
        round->due_ms = now_ms + REPLICA_ROUND_WAIT_MS_MAX;
        round->withholds = true;
    }
    round->next_writes += round->next_writes < WRITES_MAX;
}

bool replica_round_expire(replica_round *round, int64_t now_ms) {
    bool expires = round->withholds && now_ms >= round->due_ms;
    if (expires) round->withholds = false;
    return expires;
}

bool replica_round_may_begin(const replica_round *round) {
    bool more_are_coming =
        round->confidence >= CONFIDENCE_NEEDED && round->next_writes < round->window;
    return !round->withholds || !(round->unanswered || more_are_coming);
}

void replica_round_begin(replica_round *round, int64_t log_end) {
    round->end = log_end;
    round->writes = round->next_writes;
    round->next_writes = 0;
    round->withholds = false;
    round->unanswered = round->writes > 0;
}

void replica_round_answered(replica_round *round) {
    int32_t in_flight = round->writes + round->next_writes;
    round->unanswered = false;
    round->confidence += in_flight == round->window ? round->confidence < CONFIDENCE_MAX : -1;
    if (in_flight > round->window || round->confidence < 0) {
        round->window = in_flight;
        round->confidence = 0;
    }
}
