#include "http/seats.h"

#include <pthread.h>
#include <sys/socket.h>
#include <time.h>

#include "base/logger.h"
#include "base/memory.h"
#include "http/server.h"

enum { WAIT_SECONDS = 1 };

_Static_assert(HTTP_INQUIRIES_MAX < HTTP_CONNECTIONS_MAX, "some seat is never held");

struct http_seat {
    http_seats *seats;
    int socket;
    uint64_t turn; /* Of its arrival or its last request. */
    bool is_held, is_dismissed;
};

struct http_seats {
    pthread_mutex_t mutex;
    pthread_cond_t changed;
    TM_VEC(http_seat *) taken;
    uint64_t turns;
    bool expects_newcomer;
};

http_seats *http_seats_new(void) {
    http_seats *seats = TM_NEW(http_seats);
    pthread_mutex_init(&seats->mutex, NULL);
    pthread_cond_init(&seats->changed, NULL);
    return seats;
}

void http_seats_free(http_seats *seats) {
    TM_EACH (seat, seats->taken.items, seats->taken.count) free(*seat);
    TM_VEC_FREE(&seats->taken);
    pthread_cond_destroy(&seats->changed);
    pthread_mutex_destroy(&seats->mutex);
    free(seats);
}

static bool has_room(const http_seats *seats) {
    return seats->taken.count < HTTP_CONNECTIONS_MAX;
}

static bool has_seated_newcomer(const http_seats *seats) {
    return !seats->expects_newcomer;
}

static bool await(http_seats *seats, bool (*is_so)(const http_seats *seats)) {
    struct timespec end;
    clock_gettime(CLOCK_MONOTONIC, &end);
    end.tv_sec += WAIT_SECONDS;
    while (!is_so(seats)) {
        if (pthread_cond_clockwait(&seats->changed, &seats->mutex, CLOCK_MONOTONIC, &end) != 0)
            break;
    }
    return is_so(seats);
}

/* Its thread then finds the connection ended, and libmicrohttpd closes it. */
static void dismiss_idlest(http_seats *seats) {
    http_seat *idlest = NULL;
    TM_EACH (each, seats->taken.items, seats->taken.count) {
        http_seat *seat = *each;
        if (!seat->is_held && !seat->is_dismissed && (idlest == NULL || seat->turn < idlest->turn))
            idlest = seat;
    }
    if (idlest == NULL) return;
    idlest->is_dismissed = true;
    shutdown(idlest->socket, SHUT_RDWR);
    TM_LOG_WARN("closed the idlest HTTP connection to admit another",
                TM_I64("limit", HTTP_CONNECTIONS_MAX));
}

bool http_seats_make_room(http_seats *seats) {
    pthread_mutex_lock(&seats->mutex);
    if (!has_room(seats)) dismiss_idlest(seats);
    bool is_free = seats->expects_newcomer = await(seats, has_room);
    pthread_mutex_unlock(&seats->mutex);
    return is_free;
}

void http_seats_await_newcomer(http_seats *seats) {
    pthread_mutex_lock(&seats->mutex);
    await(seats, has_seated_newcomer);
    pthread_mutex_unlock(&seats->mutex);
}

http_seat *http_seat_take(http_seats *seats, int socket) {
    http_seat *seat = TM_NEW(http_seat);
    pthread_mutex_lock(&seats->mutex);
    *seat = (http_seat){seats, socket, seats->turns++};
    TM_VEC_PUSH(&seats->taken, seat);
    seats->expects_newcomer = false;
    pthread_cond_signal(&seats->changed);
    pthread_mutex_unlock(&seats->mutex);
    return seat;
}

void http_seat_leave(http_seat *seat) {
    http_seats *seats = seat->seats;
    pthread_mutex_lock(&seats->mutex);
    http_seat **place = seats->taken.items;
    while (*place != seat) place++;
    *place = seats->taken.items[--seats->taken.count];
    pthread_cond_signal(&seats->changed);
    pthread_mutex_unlock(&seats->mutex);
    free(seat);
}

void http_seat_note_request(http_seat *seat) {
    pthread_mutex_lock(&seat->seats->mutex);
    seat->turn = seat->seats->turns++;
    pthread_mutex_unlock(&seat->seats->mutex);
}

void http_seat_hold(http_seat *seat, bool is_held) {
    pthread_mutex_lock(&seat->seats->mutex);
    seat->is_held = is_held;
    pthread_mutex_unlock(&seat->seats->mutex);
}
