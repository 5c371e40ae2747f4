#include "server/stats.h"

const int64_t server_latency_bounds_us[SERVER_LATENCY_BOUNDS] = {
    100,   250,    500,    1000,   2500,    5000,    10000,   25000,
    50000, 100000, 250000, 500000, 1000000, 2500000, 10000000};

void server_latency_note(server_latency *latency, int64_t us) {
    size_t bucket = 0;
    while (bucket < SERVER_LATENCY_BOUNDS && us > server_latency_bounds_us[bucket]) bucket++;
    server_count(&latency->counts[bucket], 1);
    server_count(&latency->total_us, us);
}
