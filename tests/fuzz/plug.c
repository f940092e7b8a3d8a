#include "devices/plug.h"

#include <stdlib.h>
#include <string.h>

#include "fuzz.h"

void fuzz(const char *bytes, size_t size) {
    json_t *reply = json_loadb(bytes, size, 0, NULL);
    for (enum plug_kind kind = 0; kind < PLUG_KINDS; kind++)
        plug_watts(reply, kind, (int)(size % 3));
    json_decref(reply);

    char *url = string_slice(bytes, size);
    REQUIRE(!plug_is_bad_address(url) || !plug_is_url(url));
    if (plug_is_url(url)) {
        struct plug_address address;
        char *password = plug_take_password(url);
        REQUIRE(plug_is_url(url));
        if (plug_address_parse(url, &address, &(struct error){""}))
            free(plug_query(&address, PLUG_TASMOTA, 0, password));
        plug_address_free(&address);
        free(password);
    }
    free(url);
}
