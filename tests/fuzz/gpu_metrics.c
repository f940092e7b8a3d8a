#include "devices/gpu_metrics.h"
#include "fuzz.h"

void fuzz(const char *bytes, size_t size) {
    struct gpu_metrics metrics = gpu_metrics_parse(bytes, size);
    REQUIRE(!(metrics.power_w < 0) && !(metrics.filter_s < 0));
}
