// Every kind of log that `import` reads, on to the report.
#include "import/import.h"

#include "fuzz.h"

void fuzz(const char *bytes, size_t size) {
    static const struct import_options options[] = {
        {0},
        {0},
        {.device_column = "2", .time_unit = "d"},
        {.interval_ns = 1000000, .zone = "UTC", .date_order = "dmy"}};
    struct import import;
    struct error error;
    if (import_read(fuzz_file("log", bytes, size), &options[size % 4], &import, &error)) {
        import.recording.run = json_object();
        import.recording.has_started = import.recording.has_exited = true;
        fuzz_report(&import.recording, size / 4);
    }
    import_free(&import);
}
