// A stand-in for pdh.dll, with the counters that Wine lacks. The package follows the simulated
// load. A query holds one counter, and is its handle too.
#include <stdbool.h>
#include <windows.h>

#include <pdh.h>
#include <pdhmsg.h>

#include "load.h"

enum { ENERGY, TEMPERATURE, LIMIT, FREQUENCY, COUNTERS, MOST_INSTANCES = 4 };

static const struct {
    const wchar_t *path, *instances[MOST_INSTANCES + 1];
    double values[MOST_INSTANCES]; // shares of the load, for the energy; negative if invalid
} TABLE[COUNTERS] = {
    {L"\\Energy Meter(*)\\Energy",
     {L"RAPL_Package0_PP1", L"RAPL_Package0_PKG", L"RAPL_Package0_DRAM", L"_Total"},
     {0.5, 1, 0, 1.5}},
    {L"\\Thermal Zone Information(*)\\High Precision Temperature",
     {L"\\_TZ.TZ00", L"\\_TZ.TZ01"},
     {3347, -3500}},
    {L"\\Thermal Zone Information(*)\\% Passive Limit", {L"\\_TZ.TZ00"}, {100}},
    {L"\\Processor Information(*)\\Actual Frequency", {L"0,0", L"_Total"}, {1800, 3600}},
};

struct query {
    size_t counter;
    int collections;
    double scale;
};

PDH_FUNCTION PdhOpenQueryW(LPCWSTR source, DWORD_PTR context, PDH_HQUERY *query) {
    (void)source, (void)context;
    *query = calloc(1, sizeof(struct query));
    return ERROR_SUCCESS;
}

PDH_FUNCTION PdhCloseQuery(PDH_HQUERY query) {
    free(query);
    return ERROR_SUCCESS;
}

PDH_FUNCTION PdhAddEnglishCounterW(PDH_HQUERY handle, LPCWSTR path, DWORD_PTR context,
                                   PDH_HCOUNTER *counter) {
    (void)context;
    struct query *query = *counter = handle;
    while (query->counter < COUNTERS && wcscmp(path, TABLE[query->counter].path) != 0)
        query->counter++;
    return query->counter < COUNTERS ? ERROR_SUCCESS : (PDH_STATUS)PDH_CSTATUS_NO_OBJECT;
}

PDH_FUNCTION PdhCollectQueryData(PDH_HQUERY handle) {
    struct query *query = handle;
    query->collections++;
    query->scale = query->counter == ENERGY ? (1e6 + load_at(monotonic_s()).joules) / 3.6e-9 : 1;
    return ERROR_SUCCESS;
}

static bool fits(const struct query *query, size_t item_bytes, DWORD *size_bytes, DWORD *count) {
    for (*count = 0; TABLE[query->counter].instances[*count];)
        ++*count;
    bool has_room = *size_bytes >= *count * item_bytes;
    *size_bytes = (DWORD)(*count * item_bytes);
    return has_room;
}

PDH_FUNCTION PdhGetRawCounterArrayW(PDH_HCOUNTER handle, LPDWORD size_bytes, LPDWORD count,
                                    PPDH_RAW_COUNTER_ITEM_W items) {
    const struct query *query = handle;
    if (!fits(query, sizeof *items, size_bytes, count))
        return (PDH_STATUS)PDH_MORE_DATA;
    for (DWORD i = 0; i < *count; i++) {
        double value = TABLE[query->counter].values[i] * query->scale;
        // The raw value of a rate means nothing by itself.
        items[i] = (PDH_RAW_COUNTER_ITEM_W){
            (wchar_t *)TABLE[query->counter].instances[i],
            {.CStatus = value < 0 ? PDH_CSTATUS_INVALID_DATA : PDH_CSTATUS_NEW_DATA,
             .FirstValue = query->counter == FREQUENCY ? 987654321 : (LONGLONG)fabs(value)}};
    }
    return ERROR_SUCCESS;
}

PDH_FUNCTION PdhGetFormattedCounterArrayW(PDH_HCOUNTER handle, DWORD format, LPDWORD size_bytes,
                                          LPDWORD count, PPDH_FMT_COUNTERVALUE_ITEM_W items) {
    const struct query *query = handle;
    if (!(format & PDH_FMT_DOUBLE) || query->collections < 2)
        return (PDH_STATUS)PDH_INVALID_DATA;
    if (!fits(query, sizeof *items, size_bytes, count))
        return (PDH_STATUS)PDH_MORE_DATA;
    for (DWORD i = 0; i < *count; i++) {
        double value = TABLE[query->counter].values[i];
        items[i] = (PDH_FMT_COUNTERVALUE_ITEM_W){
            (wchar_t *)TABLE[query->counter].instances[i],
            {.doubleValue = format & PDH_FMT_NOCAP100 ? value : fmin(value, 100)}};
    }
    return ERROR_SUCCESS;
}
