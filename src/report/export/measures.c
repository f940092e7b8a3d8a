#include "report/export/measures.h"

#define AT(name) #name, offsetof(struct figures, name)

const struct measure MEASURES[] = {
    {AT(duration_s), "duration_seconds", "seconds", "Time taken."},
    {AT(tokens), "tokens", NULL, "Tokens counted."},
    {AT(tokens_per_s), "tokens_per_second", NULL, "Total tokens over total time."},
    {AT(tokens_per_s_stddev), "tokens_per_second_stddev", NULL, "Of the spans' own rates."},
    {AT(energy_j), "energy_joules", "joules", "Energy of the rails in scope.", true},
    {AT(energy_error_j), "energy_error_joules", "joules", "Half the width of its 95% interval.",
     true},
    {AT(power_w), "power_watts", "watts", "Mean power of the rails in scope.", true},
    {AT(j_per_token), "joules_per_token", NULL, "Energy per token.", true},
    {AT(net_j_per_token), "net_joules_per_token", NULL, "Energy above idle per token.", true},
    {AT(peak_temperature_c), "peak_temperature_celsius", "celsius", "Of the hottest processor."},
    {AT(cpu_s), "cpu_seconds", "seconds", "CPU time of the command or its server."},
    {AT(major_faults)},
    {AT(read_bytes), "read_bytes", "bytes", "Read from storage by the command or its server."},
    {AT(rchar_bytes)},
    {AT(read_bytes_per_token)},
    {AT(peak_rss_bytes), "peak_rss_bytes", "bytes",
     "Resident memory of the command or its server."},
    {AT(peak_rss_anon_bytes)},
    {AT(peak_rss_file_bytes)},
    {AT(rss_high_water_bytes)},
    {AT(peak_gpu_memory_bytes), "peak_gpu_memory_bytes", "bytes", "Of the command or its server."},
    {AT(peak_cached_delta_bytes)},
    {AT(peak_model_resident_bytes), "peak_model_resident_bytes", "bytes", "In the page cache."},
    {AT(model_resident_bytes)},
    {0},
};

double measure_value(const struct measure *measure, const struct figures *figures) {
    return *(const double *)(const void *)((const char *)figures + measure->offset);
}
