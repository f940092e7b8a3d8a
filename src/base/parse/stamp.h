// Dates and times of day, as logs write them.
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum date_order { DATE_UNKNOWN, DATE_DAY_FIRST, DATE_MONTH_FIRST };

struct stamp {
    bool has_date, has_zone;
    int date[3];             // in the order written
    int64_t day_ns, zone_ns; // since midnight; ahead of UTC
};

// "2024-03-01T12:00:00.5+01:00", "01.03.2024 12:00", "3/1/2024 1:00:00 PM", "12:00:00:500",
// "20240301120000", "1 Mar 2024 12:00" or "Fri Mar  1 12:00:00 UTC 2024".
bool stamp_parse(const char *text, struct stamp *stamp);
// "Z", "UTC", "+02:00", "-0530" or "UTC+2".
bool stamp_parse_zone(const char *text, int64_t *zone_ns);

// Whether the order of day and month makes a difference to it.
bool stamp_needs_order(const struct stamp *stamp);
// The order that a day above 12 proves.
enum date_order stamp_order(const struct stamp *stamp);
// Since 1970, with a stamp that has no zone taken as UTC. False when there is no such date.
bool stamp_unix_ns(const struct stamp *stamp, enum date_order order, int64_t *unix_ns);
// Both steps, for ISO 8601 with a zone. `text` may be NULL.
bool stamp_parse_utc(const char *text, int64_t *unix_ns);
