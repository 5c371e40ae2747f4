#include "wire/gen/api_versions.h"

#include <ctype.h>

#include "server/api/table.h"

static bool is_software_name(tm_str text) {
    for (size_t i = 0; i < text.size; i++) {
        char c = text.data[i];
        bool inner = i > 0 && i + 1 < text.size;
        if (!isalnum((unsigned char)c) && !(inner && (c == '-' || c == '.'))) return false;
    }
    return text.size > 0;
}

static wire_api_versions_response_key describe(const api_spec *spec) {
    const wire_api *api = spec->wire;
    return (wire_api_versions_response_key){
        api->key, (int16_t)(spec->listed_from_zero ? 0 : api->version_min), api->version_max};
}

/* Every node serves both levels, so this only steers the clients that have a choice. */
static void add_features(server_request *request, wire_api_versions_response *response) {
    tm_str name = tm_str_of("transaction.version");
    int16_t level = (int16_t)request->lane->config->transactions.version;
    response->supported_features =
        WIRE_NEW(&request->arena, wire_api_versions_supported_feature, 1);
    response->supported_features[response->supported_features_count++] =
        (wire_api_versions_supported_feature){name, CONFIG_TRANSACTION_VERSION_MIN,
                                              CONFIG_TRANSACTION_VERSION_MAX};
    response->finalized_features =
        WIRE_NEW(&request->arena, wire_api_versions_finalized_feature, 1);
    response->finalized_features[response->finalized_features_count++] =
        (wire_api_versions_finalized_feature){name, level, level};
    response->finalized_features_epoch = request->lane->image->index;
}

void api_api_versions(server_request *request) {
    const wire_api_versions_request *body = request->body;
    wire_api_versions_response response = wire_api_versions_response_defaults;
    size_t count = 0;
    const api_spec *specs = api_all(&count);
    response.api_keys = WIRE_NEW(&request->arena, wire_api_versions_response_key, count);
    if (body == NULL) {
        /* A client that is newer than us can read only the oldest layout for certain. */
        request->header.version = 0;
        response.error_code = WIRE_UNSUPPORTED_VERSION;
        response.api_keys[response.api_keys_count++] = describe(request->api);
    } else if (request->header.version >= 3 && !(is_software_name(body->client_software_name) &&
                                                 is_software_name(body->client_software_version))) {
        response.error_code = WIRE_INVALID_REQUEST;
    } else {
        TM_EACH (spec, specs, count) {
            if (!spec->unlisted) response.api_keys[response.api_keys_count++] = describe(spec);
        }
        add_features(request, &response);
    }
    server_respond(request, &response);
}
