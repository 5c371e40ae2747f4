/* Which connections the listener keeps. When every seat is taken, a newcomer gets that of the
 * connection that has gone longest without a request, so idlers cannot keep a health check out.
 * Safe on any thread. */
#pragma once

#include <stdbool.h>

typedef struct http_seats http_seats;
typedef struct http_seat http_seat;

http_seats *http_seats_new(void);
void http_seats_free(http_seats *seats);

/* For the one thread that accepts: it makes room, hands over a connection, and awaits its seating.
 * Each waits briefly at most. The first is false if the one that must leave has not left yet. */
bool http_seats_make_room(http_seats *seats);
void http_seats_await_newcomer(http_seats *seats);

/* The socket must stay open until the seat is left. */
http_seat *http_seat_take(http_seats *seats, int socket);
void http_seat_leave(http_seat *seat);

void http_seat_note_request(http_seat *seat);
/* A seat that is held is not given away. Fewer than all may be held at once. */
void http_seat_hold(http_seat *seat, bool is_held);
