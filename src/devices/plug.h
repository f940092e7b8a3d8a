// Smart plugs by Shelly, and those that run Tasmota: their addresses and their replies.
#pragma once

#include "base/json.h"

// The password is kept here, and not in the URL, from the moment that the program starts.
#define PLUG_PASSWORD_VARIABLE "INFERMETER_METER_PASSWORD"

// Otherwise a meter is a shell command.
bool plug_is_url(const char *meter);
// Whether it is neither such a URL nor a command, but an address without its http:// or mistyped.
bool plug_is_bad_address(const char *meter);
// Cuts the password out of the URL in place, and returns it, or NULL. The caller frees it.
char *plug_take_password(char *url);

enum { PLUG_ONLY_OUTLET = -1 };

struct plug_address {
    char *root, *user;
    int outlet; // from 0
};

// Takes a URL without a password, which may be one of the plug's own queries. Free the address
// whatever this returns.
bool plug_address_parse(const char *url, struct plug_address *address, struct error *error);
void plug_address_free(struct plug_address *address);

// In the order of trying. Tasmota is last, because its password is sent unasked.
enum plug_kind { PLUG_SHELLY_SWITCH, PLUG_SHELLY_PM, PLUG_SHELLY_GEN1, PLUG_TASMOTA, PLUG_KINDS };

// What asks such a plug for its power. The caller frees it. `password` may be NULL.
char *plug_query(const struct plug_address *address, enum plug_kind kind, int outlet,
                 const char *password);
// NaN if the reply gives none for that outlet.
double plug_watts(const json_t *reply, enum plug_kind kind, int outlet);
