/* Where the HTTP listener is, if there is one. */
#include "config/loader.h"

tm_rc config_load_http(config_loader *loader, bool has_file) {
    config_server *config = loader->config;
    if (config_given(loader, "http.login.required") == NULL)
        config->http.needs_login = config->is_secured || config->acls.enabled;
    config->http.is_default = !has_file && config_given(loader, "http.listener") == NULL;
    if (config->http.is_default) config->text.http_listener = "127.0.0.1:9292";
    tm_str text = tm_str_of(config->text.http_listener);
    if (text.data == NULL) return TM_OK;
    config_address address;
    const char *fault = config_address_parse(text, loader->arena, &address);
    if (fault != NULL) {
        config_reject(loader, "http.listener", "is %s, which %s", config_quote(loader->arena, text),
                      fault);
        return tm_hint(
            loader->err,
            "Write it as HOST:PORT, such as 127.0.0.1:9292, or leave it empty for none.");
    }
    config->http.host = address.host;
    config->http.port = address.port;
    return TM_OK;
}
