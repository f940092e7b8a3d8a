#include "os/pdh.h"

#include <math.h>
#include <stdlib.h>

#include "os/windows/native.h"

#include <pdh.h>
#include <pdhmsg.h>

// A query each, so that a slow counter delays no other.
struct pdh_counter {
    PDH_HQUERY query;
    PDH_HCOUNTER handle;
    bool is_rate;
    void *items;
    DWORD room_bytes;
};

static void close_counter(struct pdh_counter *counter) {
    if (counter->query)
        PdhCloseQuery(counter->query);
    free(counter->items);
    free(counter);
}

static struct pdh_counter *open_counter(const char *path, bool is_rate) {
    struct pdh_counter *counter = alloc_zeroed(1, sizeof *counter);
    wchar_t *wide = native_wide(path);
    counter->is_rate = is_rate;

    bool ok = PdhOpenQueryW(NULL, 0, &counter->query) == ERROR_SUCCESS &&
              PdhAddEnglishCounterW(counter->query, wide, 0, &counter->handle) == ERROR_SUCCESS;
    free(wide);
    if (ok)
        return counter;

    close_counter(counter);
    return NULL;
}

static DWORD get_items(struct pdh_counter *counter, DWORD *size_bytes, DWORD *count) {
    void *items = *size_bytes ? counter->items : NULL;
    const DWORD format = PDH_FMT_DOUBLE | PDH_FMT_NOCAP100 | PDH_FMT_NOSCALE;
    return (
        DWORD)(counter->is_rate
                   ? PdhGetFormattedCounterArrayW(counter->handle, format, size_bytes, count, items)
                   : PdhGetRawCounterArrayW(counter->handle, size_bytes, count, items));
}

// The size that comes back is to be trusted only after asking with none.
static DWORD fetch(struct pdh_counter *counter) {
    DWORD size_bytes = 0, count = 0;
    if (PdhCollectQueryData(counter->query) != ERROR_SUCCESS ||
        get_items(counter, &size_bytes, &count) != PDH_MORE_DATA)
        return 0;
    if (size_bytes > counter->room_bytes) {
        counter->items = alloc_resize(counter->items, size_bytes, 1);
        counter->room_bytes = size_bytes;
    }
    return get_items(counter, &size_bytes, &count) == ERROR_SUCCESS ? count : 0;
}

static void pass_on(const wchar_t *name, DWORD status, double value, pdh_visitor *visit,
                    void *context) {
    char instance[256];
    bool is_valid = status == PDH_CSTATUS_VALID_DATA || status == PDH_CSTATUS_NEW_DATA;
    if (name && WideCharToMultiByte(CP_UTF8, 0, name, -1, instance, sizeof instance, NULL, NULL))
        visit(context, instance, is_valid ? value : NAN);
}

static void read_counter(struct pdh_counter *counter, pdh_visitor *visit, void *context) {
    DWORD count = fetch(counter);
    const PDH_FMT_COUNTERVALUE_ITEM_W *rates = counter->items;
    const PDH_RAW_COUNTER_ITEM_W *raws = counter->items;
    for (DWORD i = 0; i < count; i++) {
        if (counter->is_rate)
            pass_on(rates[i].szName, rates[i].FmtValue.CStatus, rates[i].FmtValue.doubleValue,
                    visit, context);
        else
            pass_on(raws[i].szName, raws[i].RawValue.CStatus, (double)raws[i].RawValue.FirstValue,
                    visit, context);
    }
}

const struct pdh_api OS_PDH = {open_counter, read_counter, close_counter};
