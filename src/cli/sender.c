#include "cli/sender.h"

#include <inttypes.h>

#include "admin/survey.h"
#include "cli/interrupt.h"
#include "cli/output.h"

enum { POLL_MS = 50, STALL_MS = 5000, BATCH_RECORDS_MAX = 10000, LINGER_MS_MAX = 900000 };

static bool is_purge(rd_kafka_resp_err_t code) {
    return code == RD_KAFKA_RESP_ERR__PURGE_QUEUE || code == RD_KAFKA_RESP_ERR__PURGE_INFLIGHT;
}

static void on_delivery(TM_UNUSED rd_kafka_t *client, const rd_kafka_message_t *message,
                        void *context) {
    cli_sender *sender = context;
    int64_t number = (intptr_t)message->_private;
    if (message->err == RD_KAFKA_RESP_ERR_NO_ERROR) {
        sender->acknowledged++;
        if (sender->on_acknowledged != NULL) sender->on_acknowledged(sender, number, message);
        if (sender->reports) {
            printf("%" PRId64 "\t%d\t%" PRId64 "\n", number, message->partition,
                   tm_max(message->offset, -1));
        }
        return;
    }
    if (sender->failed++ == 0 || number < sender->first_failed) sender->first_failed = number;
    /* librdkafka forgets that a purged record was sent before, and might have arrived then. */
    sender->in_doubt += is_purge(message->err) ||
                        rd_kafka_message_status(message) != RD_KAFKA_MSG_STATUS_NOT_PERSISTED;
    if (sender->cause == RD_KAFKA_RESP_ERR_NO_ERROR || is_purge(sender->cause)) {
        sender->cause = message->err;
        sender->cause_partition = message->partition;
    }
}

tm_rc cli_sender_open(cli_sender *sender, rd_kafka_conf_t *conf, tm_error *err) {
    /* A wave must not leave in parts, so it lingers until it is flushed. */
    int64_t never_ms = tm_min(sender->timeout_ms - 1, LINGER_MS_MAX);
    cli_client_set_number(conf, "linger.ms",
                          sender->wave_bytes_max > 0 ? never_ms : sender->linger_ms);
    cli_client_set_number(conf, "message.timeout.ms", sender->timeout_ms);
    cli_client_set_number(conf, "batch.num.messages", BATCH_RECORDS_MAX);
    rd_kafka_conf_set_opaque(conf, sender);
    rd_kafka_conf_set_dr_msg_cb(conf, on_delivery);
    TM_TRY(cli_client_new(sender->args, RD_KAFKA_PRODUCER, conf, &sender->client, err));
    sender->topic = rd_kafka_topic_new(sender->client, sender->topic_name, NULL);
    if (sender->topic != NULL) return TM_OK;
    return tm_fail(err, TM_INVALID, "librdkafka refuses these options: %s",
                   rd_kafka_err2str(rd_kafka_last_error()));
}

void cli_sender_close(cli_sender *sender) {
    if (sender->topic != NULL) rd_kafka_topic_destroy(sender->topic);
    if (sender->client != NULL) rd_kafka_destroy(sender->client);
    if (sender->headers != NULL) rd_kafka_headers_destroy(sender->headers);
}

static int64_t unsettled(const cli_sender *sender) {
    return sender->sent - sender->acknowledged - sender->failed;
}

static void attend(cli_sender *sender, int wait_ms, bool flushes) {
    int64_t before = unsettled(sender);
    if (flushes) {
        rd_kafka_flush(sender->client, wait_ms);
    } else {
        rd_kafka_poll(sender->client, wait_ms);
    }
    if (sender->on_attended != NULL) sender->on_attended(sender);
    if (sender->reports) (void)fflush(stdout);
    if (sender->failed > 0 && !sender->has_purged) {
        sender->has_purged = true;
        rd_kafka_purge(sender->client, RD_KAFKA_PURGE_F_QUEUE);
    }
    if (unsettled(sender) < before) {
        sender->progress_ms = admin_now_ms();
        sender->has_warned = false;
    } else if (before > 0 && !sender->has_warned &&
               admin_now_ms() > sender->progress_ms + sender->linger_ms + STALL_MS) {
        sender->has_warned = true;
        const char *trouble =
            admin_find_trouble(sender->admin, sender->topic_name, -1, sender->replicas_needed);
        if (trouble != NULL) cli_warn("still trying: %s", trouble);
    }
}

void cli_sender_wait(cli_sender *sender, int wait_ms) {
    attend(sender, wait_ms, false);
}

void cli_sender_idle(cli_sender *sender) {
    if (sender->wave_bytes > 0 && admin_now_ms() >= sender->progress_ms + sender->linger_ms)
        cli_sender_drain(sender);
    cli_sender_wait(sender, 0);
}

static rd_kafka_resp_err_t enqueue(cli_sender *sender, cli_outgoing record) {
    rd_kafka_headers_t *headers =
        sender->headers != NULL ? rd_kafka_headers_copy(sender->headers) : NULL;
    const rd_kafka_vu_t parts[] = {
        {RD_KAFKA_VTYPE_RKT, {.rkt = sender->topic}},
        {RD_KAFKA_VTYPE_PARTITION, {.i32 = record.partition}},
        {RD_KAFKA_VTYPE_MSGFLAGS, {.i = RD_KAFKA_MSG_F_COPY}},
        {RD_KAFKA_VTYPE_KEY, {.mem = {(void *)record.key.data, record.key.size}}},
        {RD_KAFKA_VTYPE_VALUE, {.mem = {(void *)record.value.data, record.value.size}}},
        {RD_KAFKA_VTYPE_OPAQUE, {.ptr = (void *)(intptr_t)record.number}},
        {RD_KAFKA_VTYPE_HEADERS, {.headers = headers}},
    };
    rd_kafka_error_t *error =
        rd_kafka_produceva(sender->client, parts, TM_COUNT(parts) - (headers == NULL));
    if (error == NULL) return RD_KAFKA_RESP_ERR_NO_ERROR;
    rd_kafka_resp_err_t code = rd_kafka_error_code(error);
    rd_kafka_error_destroy(error);
    if (headers != NULL) rd_kafka_headers_destroy(headers);
    return code;
}

static const char *describe(cli_sender *sender, rd_kafka_resp_err_t code) {
    char why[512];
    if (rd_kafka_fatal_error(sender->client, why, sizeof why) != RD_KAFKA_RESP_ERR_NO_ERROR)
        return admin_printable(sender->admin->arena, tm_str_of(why));
    if (is_purge(code)) return "interrupted";
    if (code == RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE)
        return "its batch is above the topic's max.message.bytes";
    if (code == RD_KAFKA_RESP_ERR_INVALID_RECORD)
        return "the broker refused it; a compacted topic needs a key for every record";
    return rd_kafka_err2str(code);
}

tm_rc cli_sender_send(cli_sender *sender, cli_outgoing record, tm_error *err) {
    bool in_waves = sender->wave_bytes_max > 0;
    size_t size = record.key.size + record.value.size + sender->framing_bytes;
    if (in_waves && (sender->wave_bytes + size > sender->wave_bytes_max ||
                     unsettled(sender) == BATCH_RECORDS_MAX))
        cli_sender_drain(sender);
    if (unsettled(sender) == 0) sender->progress_ms = admin_now_ms();
    while (sender->failed == 0 && cli_interrupts() == 0) {
        bool was_empty = unsettled(sender) == 0;
        rd_kafka_resp_err_t code = enqueue(sender, record);
        if (code == RD_KAFKA_RESP_ERR_NO_ERROR) {
            sender->sent++;
            if (in_waves) sender->wave_bytes += size;
            break;
        }
        if (code != RD_KAFKA_RESP_ERR__QUEUE_FULL || was_empty) {
            return tm_fail(err, TM_IO, "could not send %s %" PRId64 ": %s", sender->unit,
                           record.number,
                           code == RD_KAFKA_RESP_ERR__QUEUE_FULL ? "it is above --buffer-size"
                                                                 : describe(sender, code));
        }
        if (in_waves) {
            cli_sender_drain(sender);
        } else {
            cli_sender_wait(sender, POLL_MS);
        }
    }
    return TM_OK;
}

void cli_sender_drain(cli_sender *sender) {
    bool has_explained = false;
    for (int round = 0; rd_kafka_outq_len(sender->client) > 0 && unsettled(sender) > 0; round++) {
        if (cli_interrupts() > 1) {
            rd_kafka_purge(sender->client, RD_KAFKA_PURGE_F_QUEUE | RD_KAFKA_PURGE_F_INFLIGHT);
        } else if (cli_interrupts() == 1 && !has_explained && round >= 10) {
            has_explained = true;
            cli_warn("waiting for %" PRId64 " record%s; Ctrl-C again gives up", unsettled(sender),
                     admin_plural(unsettled(sender)));
        }
        attend(sender, POLL_MS, true);
    }
    sender->wave_bytes = 0;
}

tm_rc cli_sender_verdict(cli_sender *sender, tm_error *err) {
    if (sender->failed == 0) return TM_OK;
    const char *why = describe(sender, sender->cause);
    if (sender->cause == RD_KAFKA_RESP_ERR__MSG_TIMED_OUT) {
        const char *trouble = admin_find_trouble(sender->admin, sender->topic_name,
                                                 sender->cause_partition, sender->replicas_needed);
        why =
            tm_arena_format(sender->admin->arena, "timed out: %s",
                            trouble != NULL
                                ? trouble
                                : "the topic looks sound, so see `tidemark status` and the quotas")
                .data;
    }
    tm_fail(err, TM_IO, "%s %" PRId64 " was not acknowledged: %s", sender->unit,
            sender->first_failed, why);
    return tm_hint(err,
                   "Acknowledged: %" PRId64 ", with every %s before that one. Not acknowledged: "
                   "%" PRId64 "%s.",
                   sender->acknowledged, sender->unit, sender->failed,
                   sender->in_doubt > 0 ? ", which may or may not be in the log" : "");
}
