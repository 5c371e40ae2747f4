/* A connection that carries length-prefixed frames, in order, real or simulated. It belongs to one
 * loop and is used only there. No handler is ever called from inside one of these functions. */
#pragma once

#include "base/frame.h"

typedef struct tm_link tm_link;

typedef enum {
    TM_LINK_REFUSED,   /* The host answered that nothing listens there: the process is gone. */
    TM_LINK_LOST,      /* Closed by the peer, reset, or never reached. */
    TM_LINK_BAD_FRAME, /* A length that is negative or above the limit. */
} tm_link_end;

typedef struct {
    /* An outgoing link has connected, or either kind has finished its TLS handshake. */
    void (*on_open)(void *context); /* Optional. */
    /* The bytes may be changed in place, and are gone after the call. */
    void (*on_frame)(void *context, uint8_t *frame, size_t size);
    void (*on_drain)(void *context);                  /* The backlog has reached zero. Optional. */
    void (*on_close)(void *context, tm_link_end why); /* The link is freed after this. */
    void (*on_input)(void *context); /* After a round of frames, or part of one. Optional. */
} tm_link_handler;

typedef struct {
    void (*send)(tm_link *link, tm_frame *frame);
    void (*pause)(tm_link *link, bool paused);
    void (*close)(tm_link *link);
    void (*pace)(tm_link *link, int64_t bytes_per_s); /* Optional. */
} tm_link_ops;

struct tm_link {
    const tm_link_ops *ops;
    /* The owner sets these four, and may change them at any time. */
    const tm_link_handler *handler;
    void *context;
    size_t frame_bytes_max;
    int64_t keeps_input_until_ms; /* While paused, even if the peer leaves. */
    size_t backlog;               /* Bytes queued and not yet taken by the kernel. */
    /* The memory held for frames that are not yet delivered, and not yet sent. */
    size_t input_bytes, output_bytes;
    const char *peer;   /* "host:port", for logs. */
    bool shaking_hands; /* TLS is not yet set up. */
    /* From the first frame on: the subject of an accepted peer's verified certificate, after
     * ssl.principal.mapping.rules, such as "CN=alice,O=Acme". NULL if it showed none. */
    const char *certificate_name;
    const char *own_certificate_name; /* Ours, likewise, where the listener asks for theirs. */
    /* In on_close: why the peer could not be trusted, or did not trust us, as a clause such as "has
     * a certificate that has expired". NULL for any other end. */
    const char *distrust;
    bool distrust_is_a_guess; /* The peer may only have been too busy, or starting. */
};

/* Queues the frame, even before the link opens, and leaves `frame` empty. Frames queued in one turn
 * of the loop leave together. */
static inline void tm_link_send(tm_link *link, tm_frame *frame) {
    link->ops->send(link, frame);
}
/* While paused, no frame is delivered. */
static inline void tm_link_pause(tm_link *link, bool paused) {
    link->ops->pause(link, paused);
}
/* Spreads what it sends from now on evenly, at no more than this rate. Zero lifts the limit. */
static inline void tm_link_pace(tm_link *link, int64_t bytes_per_s) {
    if (link->ops->pace != NULL) link->ops->pace(link, bytes_per_s);
}
/* Sends what the kernel will take at once, and frees the link. No handler is called afterwards. */
static inline void tm_link_close(tm_link *link) {
    link->ops->close(link);
}
