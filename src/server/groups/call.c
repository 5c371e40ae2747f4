#include "server/groups/call.h"

#include <utlist.h>

#include "server/api/table.h"
#include "server/connection.h"
#include "server/groups/host.h"

/* For each loop. Only calls that outlive their connections can pile up this far. */
enum { VISITS_MAX = 100000, INHERITED_BYTES_MAX = 256 << 20 };

static void send_to(group_visit *visit, group_host *host, tm_callback *run) {
    visit->task = (tm_task){.run = run, .context = visit};
    visit->task_loop = host->lane->loop;
    tm_loop_post(visit->task_loop, &visit->task);
}

void group_visit_free(group_visit *visit) {
    group_host *home = visit->home;
    tm_loop_cancel(visit->task_loop, &visit->task);
    DL_DELETE2(home->visits, visit, home_prev, home_next);
    home->visit_count--;
    home->inherited_bytes -= visit->inherited.allocated;
    tm_arena_free(&visit->inherited);
    tm_frame_free(&visit->response);
    free(visit);
}

static void come_home(void *context) {
    group_visit *visit = context;
    server_request *request = visit->request;
    if (request != NULL) {
        request->release = NULL;
        request->visit = NULL;
        visit->done(request, visit->error, tm_buf_bytes(&visit->response.bytes));
    }
    group_visit_free(visit);
}

void group_visit_end(group_visit *visit, wire_error error) {
    visit->error = error;
    send_to(visit, visit->home, come_home);
}

static void arrive(void *context) {
    group_visit *visit = context;
    group_host_receive(visit->destination, visit);
}

static void abandon(server_request *request) {
    group_visit *visit = request->visit;
    visit->request = NULL;
    visit->inherited = request->arena;
    visit->home->inherited_bytes += visit->inherited.allocated;
    request->arena = (tm_arena){0};
}

/* As Java prints an address, which is how Kafka's tools expect it. */
static tm_str client_host(server_request *request) {
    const char *peer = request->connection->link->peer, *port = strrchr(peer, ':');
    tm_str host = {peer, port != NULL ? (size_t)(port - peer) : strlen(peer)};
    if (host.size >= 2 && peer[0] == '[') host = (tm_str){peer + 1, host.size - 2};
    return tm_arena_format(&request->arena, "/%.*s", TM_STR_ARGS(host));
}

void group_call_partition(server_request *request, int32_t partition, group_action *action,
                          const void *argument, group_call_done *done) {
    TM_ASSERT(request->visit == NULL);
    const group_service *service = request->connection->lane->shared->groups;
    group_host *home = service->hosts;
    while (home->lane != request->lane) home++;
    group_visit *visit = request->visit = TM_NEW(group_visit);
    *visit = (group_visit){
        .partition = partition,
        .action = action,
        .argument = argument,
        .response_type = request->api->wire->response,
        .caller = {(uintptr_t)visit, request->header.version, request->header.client_id,
                   client_host(request)},
        .home = home,
        .destination = &service->hosts[(size_t)partition % service->host_count],
        .request = request,
        .done = done,
    };
    request->release = abandon;
    DL_APPEND2(home->visits, visit, home_prev, home_next);
    if (home->visit_count++ >= VISITS_MAX || home->inherited_bytes > INHERITED_BYTES_MAX) {
        group_visit_end(visit, WIRE_COORDINATOR_NOT_AVAILABLE);
    } else {
        send_to(visit, visit->destination, arrive);
    }
}

void group_call(server_request *request, tm_str group_id, group_action *action,
                const void *argument, group_call_done *done) {
    const meta_topic *topic = group_offsets_topic(request->lane->image);
    /* Without the topic, a partition that no seat has. */
    int32_t partition =
        topic != NULL ? group_partition_for(group_id, topic->partition_count) : INT32_MAX;
    group_call_partition(request, partition, action, argument, done);
}
