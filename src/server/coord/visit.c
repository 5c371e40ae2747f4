#include "server/coord/visit.h"

#include <utlist.h>

#include "server/coord/host.h"

/* For each loop. Only calls that outlive their connections can pile up this far. */
enum { VISITS_MAX = 100000, INHERITED_BYTES_MAX = 256 << 20 };

static void send_to(coord_visit *visit, coord_host *host, tm_callback *run) {
    visit->task = (tm_task){.run = run, .context = visit};
    visit->task_loop = host->lane->loop;
    tm_loop_post(visit->task_loop, &visit->task);
}

void coord_visit_free(coord_visit *visit) {
    coord_host *home = visit->home;
    tm_loop_cancel(visit->task_loop, &visit->task);
    DL_DELETE2(home->visits, visit, home_prev, home_next);
    home->visit_count--;
    home->inherited_bytes -= visit->inherited.allocated;
    tm_arena_free(&visit->inherited);
    tm_frame_free(&visit->response);
    free(visit);
}

static void come_home(void *context) {
    coord_visit *visit = context;
    if (!visit->is_abandoned) {
        visit->plan.done(visit->plan.context, visit->error, tm_buf_bytes(&visit->response.bytes));
    }
    coord_visit_free(visit);
}

void coord_visit_end(coord_visit *visit, wire_error error) {
    visit->error = error;
    send_to(visit, visit->home, come_home);
}

static void arrive(void *context) {
    coord_visit *visit = context;
    coord_host_receive(visit->destination, visit);
}

coord_visit *coord_visit_start(const coord_service *service, const node_lane *lane,
                               const coord_visit_plan *plan) {
    coord_host *home = service->hosts;
    while (home->lane != lane) home++;
    coord_visit *visit = TM_NEW(coord_visit);
    *visit = (coord_visit){
        .plan = *plan,
        .home = home,
        .destination = &service->hosts[(size_t)plan->partition % service->host_count],
    };
    visit->plan.caller.token = (uintptr_t)visit;
    visit->plan.caller.arrived_ms = tm_loop_now_ms(lane->loop);
    DL_APPEND2(home->visits, visit, home_prev, home_next);
    if (home->visit_count++ >= VISITS_MAX || home->inherited_bytes > INHERITED_BYTES_MAX) {
        coord_visit_end(visit, WIRE_COORDINATOR_NOT_AVAILABLE);
    } else {
        send_to(visit, visit->destination, arrive);
    }
    return visit;
}

void coord_visit_abandon(coord_visit *visit, tm_arena *memory) {
    visit->is_abandoned = true;
    visit->inherited = *memory;
    visit->home->inherited_bytes += memory->allocated;
    *memory = (tm_arena){0};
}
