#include "admin/report.h"
#include "admin/text.h"
#include "admin/transactions.h"

enum { TRANSACTIONS_SHOWN = 1000 };

static json_t *transaction_json(const admin_transaction *transaction) {
    const wire_described_transaction *described = transaction->described;
    json_t *topics = json_array();
    TM_EACH (topic, described->topics, described->topics_count) {
        json_array_append_new(
            topics, json_pack("{so so}", "name", admin_json_text(topic->topic), "partitions",
                              admin_json_ids(topic->partitions, topic->partitions_count)));
    }
    /* clang-format off */
    return json_pack("{so so sI si si sI si so}",
        "id", admin_json_text(described->transactional_id),
        "state", admin_json_text(described->transaction_state),
        "producer_id", (json_int_t)described->producer_id,
        "producer_epoch", described->producer_epoch,
        "coordinator", transaction->coordinator,
        "age_ms", (json_int_t)transaction->age_ms,
        "timeout_ms", described->transaction_timeout_ms,
        "topics", topics);
    /* clang-format on */
}

tm_rc admin_report_transactions(admin_client *admin, json_t **out, tm_error *err) {
    admin_transactions open;
    TM_TRY(admin_transactions_read(admin, &open, err));
    json_t *list = json_array();
    TM_EACH (each, open.items, tm_min_size(open.count, TRANSACTIONS_SHOWN))
        json_array_append_new(list, transaction_json(each));
    *out = json_pack("{sI so so}", "count", (json_int_t)open.count, "transactions", list, "missing",
                     admin_json_text(tm_str_of(open.missing)));
    return TM_OK;
}
