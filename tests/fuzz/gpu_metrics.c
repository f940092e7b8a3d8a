#include "devices/gpu_metrics.h"
#include "fuzz.h"

void fuzz(const char *bytes, size_t size) {
    struct gpu_metrics metrics = gpu_metrics_parse(bytes, size);
    REQUIRE(!(metrics.power_w < 0) && !(metrics.filter_s < 0));

    struct gpu_metrics next = gpu_metrics_parse(bytes + size / 2, size - size / 2);
    gpu_metrics_unwrap(&next, &metrics, 0.05);
    for (size_t i = 0; i < APU_PARTS; i++)
        REQUIRE(!(next.parts[i] < 0));
}
