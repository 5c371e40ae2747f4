/* UnregisterBroker. As in Kafka, replicas stay assigned to the id; should it register again, that
 * counts as a first start, so they are suspect. */
#include "wire/gen/unregister_broker.h"

#include "controller/liveness.h"
#include "controller/open_call.h"
#include "controller/placement.h"
#include "controller/registration.h"
#include "wire/wire.h"

static bool unregister(controller *c, controller_call *call, int32_t id) {
    wire_unregister_broker_response *response = call->response;
    const meta_broker *broker = meta_image_broker(c->image, id);
    if (broker == NULL) {
        return call->repeated_since >= 0 || /* The first attempt may have done it. */
               CONTROLLER_REFUSE(call, response, WIRE_BROKER_ID_NOT_REGISTERED,
                                 "Broker %d is not registered.", id);
    }
    if (!broker->fenced || controller_pulse_of(c, id)->starting) {
        return CONTROLLER_REFUSE(call, response, WIRE_INVALID_REQUEST,
                                 "Broker %d is running, and would register again. Stop it first.",
                                 id);
    }
    controller_note_broker(&c->notes, NOTE_UNREGISTERED, broker,
                           "an operator asked for it; %d replicas are still assigned to it",
                           controller_placement_replicas(c, id));
    meta_image_remove_broker(c->image, id);
    controller_put_settings(c, id, (config_pairs){0});
    controller_liveness_forget(c, id);
    controller_register_dedicated(c, id); /* If it is a voter, new topics no longer wait for it. */
    return true;
}

bool controller_unregister_broker_run(controller *c, controller_call *call) {
    ((wire_unregister_broker_response *)call->response)->error_message = (tm_str){0};
    (void)unregister(c, call, ((const wire_unregister_broker_request *)call->request)->broker_id);
    return true;
}

void controller_unregister_broker_refuse(controller_call *call, int16_t error_code,
                                         tm_str message) {
    wire_unregister_broker_response *response = call->response;
    response->error_code = error_code;
    response->error_message = message;
}
